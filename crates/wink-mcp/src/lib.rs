//! The Model Context Protocol, both ways.
//!
//! With the `client` feature, `McpClient` gives an agent the tools of an MCP server. With the
//! `server` feature, `McpServer` offers an agent's tools to the clients of an `Endpoint`.

#[cfg(feature = "client")]
mod client;
#[cfg(any(feature = "client", feature = "server"))]
mod digits;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub use client::{ConnectError, McpClient};
#[cfg(feature = "server")]
pub use server::{Endpoint, IncomingCall, McpServer};
