//! A conversation as one message, for a program that was not there for it.

use serde_json::{Value, json};
use wink_core::{Content, Message, Part, ReplyPart};

use crate::wording;

/// The size of a record when the model's window is not known: about 50,000 tokens.
const DEFAULT_BYTES: usize = 200_000;

/// No older text is cut below this.
const SHORT_BYTES: usize = 200;

pub(super) fn since_last_reply(messages: &[Message]) -> &[Message] {
    messages.rsplit(|message| matches!(message, Message::Assistant(_))).next().unwrap_or_default()
}

/// The user's latest messages, after a record of whatever came before them.
pub(super) fn first_message(messages: &[Message], context_tokens: Option<u64>) -> Content {
    let at = messages.iter().rposition(|message| !matches!(message, Message::User(_)));
    let (earlier, latest) = messages.split_at(at.map_or(0, |at| at + 1));
    let latest = latest.iter().flat_map(|message| match message {
        Message::User(content) => content.parts(),
        _ => &[],
    });
    let mut parts = Vec::from_iter(at.map(|_| Part::Text(record(earlier, context_tokens))));
    if earlier.len() == messages.len() {
        parts.push(Part::Text(wording::GO_ON.to_owned()));
    }
    parts.into_iter().chain(latest.cloned()).collect()
}

/// The newest messages whole, older ones shortened, and the oldest but the first left out, so that
/// it takes about half of the window.
pub(super) fn record(messages: &[Message], context_tokens: Option<u64>) -> String {
    let bytes = context_tokens.and_then(|tokens| usize::try_from(tokens.saturating_mul(2)).ok());
    let limit = bytes.unwrap_or(DEFAULT_BYTES);
    let mut used = 0;
    let (first, rest) = messages.split_at(messages.len().min(1));
    let mut lines = Vec::new();
    for (at, message) in rest.iter().enumerate().rev() {
        if used > limit {
            lines.push(json!({"messages_left_out": at + 1}).to_string());
            break;
        }
        let room = (limit / 4 * 3).saturating_sub(used).max(SHORT_BYTES);
        let line = line(message, room).to_string();
        used += line.len();
        lines.push(line);
    }
    lines.extend(first.iter().map(|message| line(message, usize::MAX).to_string()));
    lines.push(wording::RECORD.to_owned());
    lines.reverse();
    lines.join("\n")
}

fn line(message: &Message, room: usize) -> Value {
    let fit = |text: &str| match text.floor_char_boundary(room) {
        end if end < text.len() => format!("{} {}", &text[..end], wording::CLEARED),
        _ => text.to_owned(),
    };
    match message {
        Message::User(content) => json!({"user": content.text()}),
        Message::Tool(result) if result.is_error => json!({"failed": fit(&result.content.text())}),
        Message::Tool(result) => json!({"result": fit(&result.content.text())}),
        Message::Assistant(parts) => {
            let parts = parts.iter().filter_map(|part| match part {
                ReplyPart::Text(text) => Some(json!({"said": fit(text)})),
                ReplyPart::Call(call) => {
                    let arguments = fit(&call.arguments);
                    let arguments = arguments.parse().unwrap_or(Value::String(arguments));
                    Some(json!({"called": call.name, "arguments": arguments}))
                }
                _ => None,
            });
            json!({"you": parts.collect::<Value>()})
        }
        _ => Value::Null,
    }
}
