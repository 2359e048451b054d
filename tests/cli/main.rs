//! End-to-end tests of the `wink` binary, against a scripted server on loopback.
#![cfg(test)]

mod approving;
mod chatting;
mod crashing;
mod editing;
mod forking;
mod guardrails;
mod live;
mod overrides;
mod project;
mod providers;
mod rendering;
mod resuming;
mod running;
mod skills;
mod storing;
mod usage;
