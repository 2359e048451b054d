//! End-to-end tests of the `wink` binary, against a scripted server on loopback.
#![cfg(test)]

mod approving;
mod chatting;
mod crashing;
mod digesting;
mod editing;
mod evaluate;
mod evaluating;
mod fixer;
mod fleet;
mod flows;
mod forking;
mod guardrails;
mod harness;
mod live;
mod mcp_client;
mod mcp_peers;
mod mcp_server;
mod mcp_sessions;
mod overrides;
mod project;
mod providers;
mod redis;
mod rendering;
mod resuming;
mod running;
mod serving;
mod shell;
mod skills;
mod storing;
mod submitting;
mod telemetry;
mod usage;
mod viewing;
