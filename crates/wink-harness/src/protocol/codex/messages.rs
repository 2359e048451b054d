//! What Codex's app server writes, as far as wink reads it.

use serde::Deserialize;
use serde_json::Value;

/// The result of `thread/start`.
#[derive(Deserialize)]
pub(super) struct ThreadStarted {
    pub(super) thread: Thread,
}

#[derive(Deserialize)]
pub(super) struct Thread {
    pub(super) id: String,
}

/// The params of `item/tool/call`.
#[derive(Deserialize)]
pub(super) struct DynamicCall {
    pub(super) tool: String,
    pub(super) arguments: Value,
}

/// The params of `item/agentMessage/delta`.
#[derive(Deserialize)]
pub(super) struct Delta {
    pub(super) delta: String,
}

/// The params of `item/started`, `item/completed` and `rawResponseItem/completed`.
#[derive(Deserialize)]
pub(super) struct ItemUpdate<T> {
    pub(super) item: T,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(super) enum Item {
    AgentMessage {
        text: String,
    },
    CommandExecution(Execution),
    FileChange(Execution),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Execution {
    pub(super) id: String,
    pub(super) status: String,
    pub(super) exit_code: Option<i64>,
    pub(super) aggregated_output: Option<String>,
}

/// An item in the provider's own format.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum RawItem {
    FunctionCall {
        call_id: String,
        name: String,
        arguments: String,
    },
    FunctionCallOutput {
        call_id: String,
    },
    #[serde(other)]
    Other,
}

/// The params of `thread/tokenUsage/updated`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UsageUpdate {
    pub(super) token_usage: ThreadUsage,
}

#[derive(Deserialize)]
pub(super) struct ThreadUsage {
    pub(super) total: Tokens,
}

#[derive(Deserialize)]
pub(super) struct Tokens {
    #[serde(rename = "inputTokens")]
    pub(super) input: u64,
    #[serde(rename = "outputTokens")]
    pub(super) output: u64,
    #[serde(rename = "cachedInputTokens")]
    pub(super) cache_read: Option<u64>,
    #[serde(rename = "cacheWriteInputTokens")]
    pub(super) cache_write: Option<u64>,
}

/// The params of `error`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ErrorUpdate {
    pub(super) error: TurnError,
    pub(super) will_retry: bool,
}

/// The params of `turn/completed`.
#[derive(Deserialize)]
pub(super) struct TurnUpdate {
    pub(super) turn: Turn,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "camelCase")]
pub(super) enum Turn {
    Completed,
    Interrupted,
    Failed { error: TurnError },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TurnError {
    pub(super) message: String,
    pub(super) additional_details: Option<String>,
    /// The name of a cause, alone or as the key of its details.
    #[serde(default)]
    pub(super) codex_error_info: Value,
}

/// The input that our hooks are configured to send.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Hook {
    After { id: String, output: Value },
    Before { id: String, tool: String, input: Value },
}

/// The input of both of its own tools: a shell command, or a patch.
#[derive(Deserialize)]
pub(super) struct ToolInput {
    pub(super) command: String,
}
