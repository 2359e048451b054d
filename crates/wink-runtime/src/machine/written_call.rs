//! Noticing a tool call that came as text, because the model or its server garbled the format.

use serde_json::{Deserializer, Value};
use wink_core::ToolSpec;

/// What the chat templates of common models put around a call.
const MARKS: [&str; 14] = [
    "[TOOL_REQUEST]",
    "functools[{",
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

const NAME_KEYS: [&str; 5] = ["name", "tool", "function", "tool_name", "action"];
const ARGUMENT_KEYS: [&str; 5] = ["arguments", "args", "parameters", "input", "action_input"];

/// Whether `text` tries to call one of `tools`. A call opens or ends its reply, so one in the middle
/// is only quoted, as is markup in inline code. JSON is no call where the output `is_json`.
pub(super) fn is_written_call(text: &str, tools: &[ToolSpec], is_json: bool) -> bool {
    if tools.is_empty() {
        return false;
    }
    let whole = unfenced(text);
    if let Ok(value) = whole.parse::<Value>() {
        return !is_json && is_call(&value, tools);
    }
    let text = text.trim();
    // The last block of code, the last object that starts a line, or the last line.
    let last = match text.strip_suffix("```") {
        Some(open) => open.rfind("```").map(|at| unfenced(&text[at..])),
        None => text
            .rfind("\n{")
            .or_else(|| text.rfind("\n["))
            .map(|at| &text[at..])
            .filter(|it| it.parse::<Value>().is_ok())
            .or_else(|| text.lines().last().filter(|line| line.ends_with(')'))),
    };
    let is_attempt = |code: &str| {
        let first = Deserializer::from_str(code).into_iter().next().and_then(Result::ok);
        let is_invoked = |tool: &ToolSpec| {
            let call = code.trim_matches(['[', ']']).trim_start_matches("functions.");
            let Some(rest) = call.strip_prefix(tool.name()) else { return false };
            let is_named = |list: &str| {
                list.split_once('=').map_or(list.is_empty() && code == whole, |(name, _)| {
                    tool.parameters()["properties"].get(name.trim()).is_some()
                })
            };
            let inner = rest.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
            inner.filter(|list| !ends_in_remark(list)).is_some_and(is_named)
                || inner.unwrap_or(rest).parse::<Value>().is_ok_and(|it| it.is_object())
        };
        MARKS.iter().any(|mark| code.starts_with(mark))
            || !is_json
                && (first.is_some_and(|it| is_call(&it, tools)) || tools.iter().any(is_invoked))
    };
    let has_mark = |prose: &str| MARKS.iter().any(|mark| prose.contains(mark));
    let is_marked = || {
        text.split('`').step_by(2).any(has_mark)
            || text.lines().any(|line| line.starts_with("```") && has_mark(line))
    };
    is_attempt(whole)
        || last.is_some_and(is_attempt)
        || !is_json && is_garbled(text, tools)
        || text.ends_with("</tool_call>")
        || tools.iter().any(|tool| text.contains(tool.name())) && is_marked()
}

/// Whether the bracket after `arguments` closes a remark, as in `a="b") found nothing (0 matches`.
fn ends_in_remark(arguments: &str) -> bool {
    arguments.rsplit_once(" (").is_some_and(|(_, remark)| !remark.contains(['"', '\'', '=', ')']))
}

/// Whether `text` opens or ends with a call that does not parse, or is in a form of the model's own.
fn is_garbled(text: &str, tools: &[ToolSpec]) -> bool {
    let dense = |text: &str| text.split_whitespace().collect::<String>();
    let mut lines = text.trim_end_matches("```").trim_end().lines().rev().map(dense);
    let whole = dense(unfenced(text));
    let last = lines.next().unwrap_or_default();
    let before = lines.next();
    tools.iter().filter(|tool| whole.contains(tool.name())).any(|tool| {
        let name = tool.name();
        let is_json = |key: &&str| {
            let start = format!(r#"{{"name":"{name}","{key}":{{"#);
            let in_tag = whole.strip_prefix('<').and_then(|rest| rest.split_once('>'));
            in_tag.map_or(&*whole, |(_, inner)| inner).starts_with(&start)
                || last.ends_with('}') && last.contains(&start)
        };
        let mut parameters = tool.parameters()["properties"].as_object().into_iter().flatten();
        ARGUMENT_KEYS.iter().any(is_json)
            || parameters.any(|(key, _)| whole.ends_with(&format!("</{key}></{name}>")))
            || last.starts_with("ActionInput:") && before == Some(format!("Action:{name}"))
    })
}

/// `text` without the fence that it starts with, if any.
fn unfenced(text: &str) -> &str {
    let code = text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n'));
    code.map_or(text, |(_, code)| code.trim_end_matches('`')).trim()
}

fn is_call(value: &Value, tools: &[ToolSpec]) -> bool {
    let call = value.get("tool_calls").unwrap_or(value);
    let call = call.get(0).unwrap_or(call);
    let call = call.get("function").filter(|it| it.is_object()).unwrap_or(call);
    let names = |tool: &ToolSpec| NAME_KEYS.iter().any(|key| call[key] == tool.name());
    let is_object =
        |it: &Value| it.is_object() || it.as_str().is_some_and(|it| it.starts_with('{'));
    tools.iter().any(names)
        && ARGUMENT_KEYS.iter().any(|key| is_object(&call[key]))
        && call.get("description").is_none()
}
