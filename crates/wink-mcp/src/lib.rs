//! The Model Context Protocol, both ways.

mod client;
mod digits;
mod server;

pub use client::{ConnectError, McpClient};
pub use server::{Endpoint, IncomingCall, McpServer};
