//! Shorthand for the replies that a script is made of.

use serde_json::Value;
use wink_core::{Reply, ReplyPart, StopReason, ToolCall};

/// A finished reply that says `text`.
pub fn text_reply(text: impl Into<String>) -> Reply {
    Reply::new(vec![ReplyPart::Text(text.into())], StopReason::Finished)
}

/// A finished reply that calls each tool with its arguments. The calls' ids are `call_1`,
/// `call_2` and so on.
pub fn calls_reply<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    numbered_calls(1, calls)
}

pub(crate) fn numbered_calls<'a>(
    first: usize,
    calls: impl IntoIterator<Item = (&'a str, Value)>,
) -> Reply {
    let parts = calls.into_iter().zip(first..).map(|((name, arguments), number)| {
        ReplyPart::Call(ToolCall::new(format!("call_{number}"), name, arguments.to_string()))
    });
    Reply::new(parts.collect(), StopReason::Finished)
}

/// Cuts `text` into at most three pieces, as a stream would deliver it.
pub(crate) fn deltas(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(chars.len().div_ceil(3).max(1)).map(String::from_iter).collect()
}
