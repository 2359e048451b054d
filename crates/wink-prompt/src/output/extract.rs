//! Finds the JSON in a model's text, in one pass.
//!
//! Values are found by decoding, never by matching fences, so a fence inside a string is harmless.

use serde_json::{Deserializer, Value};

/// The most candidates that are tried: the last ones.
const MAX_CANDIDATES: usize = 32;

pub(super) struct Found<'a> {
    /// What may be the answer, in the order written, each with its JSON.
    pub(super) values: Vec<(&'a str, Value)>,
    /// What is wrong with the last stretch of broken JSON, if there is one.
    pub(super) syntax_error: Option<String>,
}

/// The whole of `reply` if it is JSON. Otherwise the fenced values in it that pass `is_attempt`,
/// or failing those, the bare ones.
pub(super) fn candidates(reply: &str, is_attempt: impl Fn(&Value) -> bool) -> Found<'_> {
    if let Ok(whole) = serde_json::from_str(reply) {
        return Found { values: vec![(reply, whole)], syntax_error: None };
    }
    let mut fenced = Vec::new();
    let mut bare = Vec::new();
    let mut syntax_error = None;
    let mut at = 0;
    while let Some(start) = reply[at..].find(['{', '[']).map(|found| at + found) {
        let (before, rest) = reply.split_at(start);
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(value)) => {
                let json = &rest[..values.byte_offset()];
                if is_fenced(before) && is_attempt(&value) {
                    fenced.push((json, value));
                } else if stands_out(before, rest, &value) && is_attempt(&value) {
                    bare.push((json, value));
                }
                json.len()
            }
            Some(Err(error)) => {
                let length = decoded_length(rest, &error);
                // Brackets in prose fail at once; only what got as far as a string is an attempt.
                if rest[..length].contains('"') {
                    syntax_error = Some(format!("the JSON is not well formed: {error}"));
                }
                length
            }
            None => break,
        };
        at = start + length;
    }
    let mut values = if fenced.is_empty() { bare } else { fenced };
    values.drain(..values.len().saturating_sub(MAX_CANDIDATES));
    Found { values, syntax_error }
}

/// Some open models think aloud first, and draft their answer there. The opening tag may be part
/// of their prompt, and so missing here.
pub(super) fn without_reasoning(reply: &str) -> &str {
    let reply = reply.trim();
    match reply.split_once("</think>") {
        Some((thought, answer))
            if thought.starts_with("<think>")
                || !thought.contains("```") && !thought.starts_with(['{', '[']) =>
        {
            answer.trim()
        }
        _ => reply,
    }
}

fn is_fenced(before: &str) -> bool {
    let lead = before.trim_end();
    let fence = lead.get(lead.len().saturating_sub("```json".len())..);
    fence.is_some_and(|fence| fence.eq_ignore_ascii_case("```json"))
}

/// Tells an answer from the `[1]`, `[]` or `{}` that prose and code are full of. Those count only
/// when they start a line or follow a colon, and a check box never does.
fn stands_out(before: &str, rest: &str, value: &Value) -> bool {
    let has_fields = |value: &Value| value.as_object().is_some_and(|fields| !fields.is_empty());
    if has_fields(value) || value.as_array().is_some_and(|items| items.iter().any(has_fields)) {
        return true;
    }
    let lead = before.trim_end_matches([' ', '\t']);
    let is_set_off = lead.is_empty() || lead.ends_with(['\n', ':']) && !lead.ends_with("\":");
    is_set_off && !rest.starts_with("[ ]")
}

/// How much of `text` was good JSON before `error`. It is at least the opening bracket.
fn decoded_length(text: &str, error: &serde_json::Error) -> usize {
    let earlier_lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    text.floor_char_boundary(offset).max(1)
}
