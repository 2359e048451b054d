//! Noticing a tool call that came as text, because the model or its server garbled the format.

use serde_json::Value;
use wink_core::ToolSpec;

/// What the chat templates of common models put around a call.
const MARKS: [&str; 12] = [
    "<function=",
    "<function_call",
    "<tool_call",
    "</tool_call>",
    "<tool_use>",
    "invoke name=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
    "to=functions.",
    "```tool_c",
];

/// Whether `text` tries to call one of `tools`. Markup that is quoted as code is not a call, and
/// neither is JSON where the output `is_json`.
pub(super) fn is_written_call(text: &str, tools: &[ToolSpec], is_json: bool) -> bool {
    if !tools.iter().any(|tool| text.contains(tool.name())) {
        return false;
    }
    let is_call = |value: &Value| {
        let call = value.get(0).unwrap_or(value);
        let call = call.get("function").unwrap_or(call);
        tools.iter().any(|tool| call["name"] == tool.name())
            && ["arguments", "parameters", "input"].iter().any(|key| call.get(key).is_some())
            && call.get("description").is_none()
    };
    let body = text.trim().trim_start_matches("```json").trim_matches('`').trim();
    if let Ok(value) = body.parse::<Value>() {
        return !is_json && is_call(&value);
    }
    let last_line = text.trim().lines().next_back().and_then(|line| line.parse().ok());
    let has_mark = |prose: &str| MARKS.iter().any(|mark| prose.contains(mark));
    !is_json && last_line.as_ref().is_some_and(is_call)
        || text.split('`').step_by(2).any(has_mark)
        || text.lines().any(|line| line.starts_with("```") && has_mark(line))
}
