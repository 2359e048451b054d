//! What Claude Code writes, as far as wink reads it.

use serde::Deserialize;
use serde_json::Value;
use wink_core::Usage;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Message {
    ControlResponse {
        response: ControlResponse,
    },
    ControlRequest {
        request_id: String,
        request: ControlRequest,
    },
    StreamEvent {
        event: StreamEvent,
    },
    User {
        message: UserMessage,
    },
    System(System),
    Result(TurnResult),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum ControlResponse {
    Success,
    Error { error: String },
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum ControlRequest {
    HookCallback {
        tool_use_id: String,
        input: ToolUse,
    },
    CanUseTool {
        tool_name: String,
        input: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct ToolUse {
    pub(super) tool_name: String,
    pub(super) tool_input: Value,
}

/// An event of the provider's stream, passed on as it came.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum StreamEvent {
    MessageStart {
        message: MessageStart,
    },
    MessageDelta {
        delta: MessageDelta,
        usage: Option<Tokens>,
    },
    ContentBlockDelta {
        delta: BlockDelta,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct MessageStart {
    pub(super) usage: Option<Tokens>,
}

#[derive(Deserialize)]
pub(super) struct MessageDelta {
    pub(super) stop_reason: Option<Stop>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum BlockDelta {
    TextDelta {
        text: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stop {
    MaxTokens,
    Refusal,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Tokens {
    #[serde(rename = "input_tokens")]
    input: Option<u64>,
    #[serde(rename = "output_tokens")]
    output: Option<u64>,
    #[serde(rename = "cache_read_input_tokens")]
    cache_read: Option<u64>,
    #[serde(rename = "cache_creation_input_tokens")]
    cache_write: Option<u64>,
}

impl From<Tokens> for Usage {
    fn from(Tokens { input, output, cache_read, cache_write }: Tokens) -> Self {
        crate::protocol::usage(input.unwrap_or(0), output.unwrap_or(0), cache_read, cache_write)
    }
}

#[derive(Deserialize)]
pub(super) struct UserMessage {
    pub(super) content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Content {
    pub(super) fn into_blocks(self) -> Vec<Block> {
        match self {
            Self::Text(text) => vec![Block::Text { text }],
            Self::Blocks(blocks) => blocks,
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text {
        text: String,
    },
    ToolResult {
        tool_use_id: String,
        content: Option<Content>,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum System {
    Init {
        mcp_servers: Vec<McpServer>,
    },
    ApiRetry {
        attempt: u32,
        retry_delay_ms: f64,
        error_status: Option<u64>,
        error: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct McpServer {
    pub(super) status: String,
}

#[derive(Deserialize)]
pub(super) struct TurnResult {
    pub(super) is_error: bool,
    pub(super) result: Option<String>,
    pub(super) stop_reason: Option<Stop>,
    #[serde(default)]
    pub(super) errors: Vec<String>,
    pub(super) api_error_status: Option<u64>,
    pub(super) usage: Tokens,
}
