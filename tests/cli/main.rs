//! End-to-end tests of the `wink` binary, against a scripted server on loopback.
#![cfg(test)]

mod editing;
mod guardrails;
mod overrides;
mod project;
mod providers;
mod rendering;
mod running;
mod skills;
mod usage;
