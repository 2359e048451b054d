//! Models, tested at the wire against a server on this machine.
#![cfg(test)]

mod captures;
mod config;
mod errors;
mod replies;
mod requests;
mod scripted;
mod secrets;
mod support;
