//! Finds the JSON in a model's text, in one pass.
//!
//! Values are found by decoding, never by matching fences, so a fence inside a string is harmless.

use std::cmp::Reverse;

use serde_json::{Deserializer, Value};

/// The most candidates that are tried.
const MAX_CANDIDATES: usize = 32;

pub(super) struct Found {
    /// The likeliest first: fenced values in order, then the rest by length.
    pub(super) values: Vec<Value>,
    /// What is wrong with the longest stretch of JSON, if that stretch is broken.
    pub(super) syntax_error: Option<String>,
}

/// The values in `reply`. With `or_text`, a reply that is not JSON is also a string.
pub(super) fn candidates(reply: &str, or_text: bool) -> Found {
    let text = without_reasoning(reply).trim();
    if let Ok(whole) = serde_json::from_str(text) {
        return Found { values: vec![whole], syntax_error: None };
    }
    let mut ranked = Vec::new();
    let (mut longest, mut syntax_error) = (0, None);
    let mut at = 0;
    while let Some(start) = text[at..].find(['{', '[']).map(|found| at + found) {
        let (before, rest) = text.split_at(start);
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let (length, fault) = match values.next() {
            Some(Ok(value)) => {
                let length = values.byte_offset();
                if is_answer(before, &value) {
                    let fenced = is_fenced(before);
                    ranked.push((!fenced, Reverse(if fenced { 0 } else { length }), value));
                }
                (length, None)
            }
            Some(Err(error)) => (decoded_length(rest, &error), Some(error)),
            None => break,
        };
        // Brackets in prose fail at once; only what got as far as a string looks like an attempt.
        if length > longest && rest[..length].contains('"') {
            longest = length;
            syntax_error = fault.map(|error| format!("the JSON is not well formed: {error}"));
        }
        at = start + length;
    }
    ranked.sort_by_key(|(unfenced, length, _)| (*unfenced, *length));
    let values = ranked.into_iter().take(MAX_CANDIDATES).map(|(_, _, value)| value);
    Found { values: values.chain(or_text.then(|| text.into())).collect(), syntax_error }
}

/// Some open models think aloud first, and draft their answer there.
fn without_reasoning(reply: &str) -> &str {
    let thought = reply.trim_start().strip_prefix("<think>");
    thought.and_then(|rest| rest.split_once("</think>")).map_or(reply, |(_, answer)| answer)
}

fn is_fenced(before: &str) -> bool {
    let lead = before.trim_end();
    let fence = lead.get(lead.len().saturating_sub("```json".len())..);
    fence.is_some_and(|fence| fence.eq_ignore_ascii_case("```json"))
}

/// Tells an answer from the `[1]`, `[]` or `{}` that prose and code are full of. Those count only
/// when they start a line or follow a colon.
fn is_answer(before: &str, value: &Value) -> bool {
    let has_fields = |value: &Value| value.as_object().is_some_and(|fields| !fields.is_empty());
    let lead = before.trim_end_matches([' ', '\t']);
    has_fields(value)
        || value.as_array().is_some_and(|items| items.iter().any(has_fields))
        || is_fenced(before)
        || lead.is_empty()
        || lead.ends_with('\n')
        || lead.ends_with(':') && !lead.ends_with("\":")
}

/// How much of `text` was good JSON before `error`. It is at least the opening bracket.
fn decoded_length(text: &str, error: &serde_json::Error) -> usize {
    let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    text.floor_char_boundary(offset).max(1)
}
