//! Tests of the MCP client and server.
#![cfg(test)]

mod client_everything;
mod client_faults;
mod client_rig;
mod client_tools;
mod client_versions;
mod endpoint;
