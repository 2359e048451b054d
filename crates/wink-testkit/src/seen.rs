//! The copy of a request that a test inspects.

use serde_json::Value;
use wink_core::{Message, Request, ToolChoice, ToolResult, ToolSpec};

/// A request that a [`ScriptedModel`](crate::ScriptedModel) received.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SeenRequest {
    /// The system instructions.
    pub instructions: String,
    /// The conversation, oldest first.
    pub messages: Vec<Message>,
    /// The tools of the run.
    pub tools: Vec<ToolSpec>,
    /// Whether the model could call them.
    pub tool_choice: ToolChoice,
    /// The schema asked of the reply's text.
    pub output_schema: Option<Value>,
    /// The cap on the reply's tokens.
    pub max_output_tokens: Option<u64>,
}

impl SeenRequest {
    pub(crate) fn copy(request: Request<'_>) -> Self {
        Self {
            instructions: request.history.instructions().to_owned(),
            messages: request.history.messages().to_vec(),
            tools: request.tools.to_vec(),
            tool_choice: request.tool_choice,
            output_schema: request.output_schema.cloned(),
            max_output_tokens: request.max_output_tokens,
        }
    }

    /// The tool results in the conversation, oldest first.
    pub fn tool_results(&self) -> Vec<&ToolResult> {
        let results = self.messages.iter().filter_map(|message| match message {
            Message::Tool(result) => Some(result),
            _ => None,
        });
        results.collect()
    }

    /// The names of the tools, in order.
    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(ToolSpec::name).collect()
    }
}
