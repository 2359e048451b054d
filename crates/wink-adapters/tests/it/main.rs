//! Models, tested at the wire against a server on this machine.
#![cfg(test)]

mod aftermath;
mod captures;
mod catalogue;
mod clouds;
mod config;
mod cut_prompts;
mod errors;
mod events;
mod history;
mod messages;
mod options;
mod overflow;
mod properties;
mod reasoning;
mod replies;
mod requests;
mod responses;
mod retries;
mod schemas;
mod scripted;
mod secrets;
mod streams;
mod support;
mod windows;
mod wordings;
mod workarounds;
