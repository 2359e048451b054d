//! Instructions and messages in the JSON of OpenTelemetry's conventions, cut to size.
//!
//! Every model call repeats the conversation, so without limits a trace would grow as its square.

use serde_json::{Value, json};
use wink_core::{History, Message, Part, Reply, ReplyPart};

const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_HISTORY_BYTES: usize = 64 << 10;

pub(super) fn cut(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    if head.len() == text.len() { head.to_owned() } else { format!("{head}…") }
}

pub(super) fn instructions(history: &History) -> String {
    json!([text(history.instructions())]).to_string()
}

/// The last message, and as many before it as fit.
pub(super) fn input(history: &History) -> String {
    let mut kept = Vec::new();
    let mut bytes = 0;
    for json in history.messages().iter().rev().filter_map(message).map(|json| json.to_string()) {
        bytes += json.len();
        if bytes > MAX_HISTORY_BYTES && !kept.is_empty() {
            break;
        }
        kept.push(json);
    }
    kept.reverse();
    format!("[{}]", kept.join(","))
}

pub(super) fn output(reply: &Reply, finish_reason: &str) -> String {
    let parts = reply_parts(&reply.parts);
    json!([{"role": "assistant", "parts": parts, "finish_reason": finish_reason}]).to_string()
}

fn message(message: &Message) -> Option<Value> {
    let (role, parts) = match message {
        Message::User(content) => ("user", content.parts().iter().filter_map(part).collect()),
        Message::Assistant(parts) => ("assistant", reply_parts(parts)),
        Message::Tool(result) => {
            let id = &result.call_id;
            let response = cut(&result.content.text());
            ("tool", json!([{"type": "tool_call_response", "id": id, "response": response}]))
        }
        _ => return None,
    };
    Some(json!({"role": role, "parts": parts}))
}

fn part(part: &Part) -> Option<Value> {
    match part {
        Part::Text(content) => Some(text(content)),
        Part::Image(image) => Some(json!({"type": "image", "mime_type": image.media_type})),
        Part::Document(file) => Some(json!({"type": "document", "mime_type": file.media_type})),
        _ => None,
    }
}

/// Leaves out what only the provider can read, such as signed reasoning.
fn reply_parts(parts: &[ReplyPart]) -> Value {
    let parts = parts.iter().filter_map(|part| match part {
        ReplyPart::Text(content) => Some(text(content)),
        ReplyPart::Call(call) => {
            let id = &call.id;
            let name = &call.name;
            let arguments = cut(&call.arguments);
            let arguments = arguments.parse().unwrap_or(Value::String(arguments));
            Some(json!({"type": "tool_call", "id": id, "name": name, "arguments": arguments}))
        }
        _ => None,
    });
    parts.collect()
}

fn text(content: &str) -> Value {
    json!({"type": "text", "content": cut(content)})
}
