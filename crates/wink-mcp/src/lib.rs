//! The Model Context Protocol, both ways.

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
