//! The flags of `wink mcp`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::Args;
use wink_agents::RunId;

use super::{AgentArgs, AllowToolArgs};

#[derive(Debug, Args)]
pub(crate) struct McpArgs {
    #[command(flatten)]
    pub(crate) agent: AgentArgs,
    /// Serve HTTP on this port of 127.0.0.1 (0 picks one). Clients must send $WINK_MCP_TOKEN
    #[arg(long, value_name = "N")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    pub(crate) port: Option<u16>,
    /// Serve HTTP with no token, so that every user of this machine can call the tools
    #[arg(long, requires = "port")]
    pub(crate) no_token: bool,
    /// Name the run, or continue the stored run of this name [default: a random id]
    #[arg(long)]
    pub(crate) id: Option<RunId>,
    /// Go on even if the agent has changed since the run began
    #[arg(long)]
    pub(crate) accept_changes: bool,
    /// Mount this folder at the root of the workspace
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) tools: AllowToolArgs,
    /// The most tool calls in the whole run [default: the agent's]
    #[arg(long, value_name = "N")]
    pub(crate) max_steps: Option<NonZeroU32>,
}
