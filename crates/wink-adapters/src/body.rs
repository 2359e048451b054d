//! A request body that is kept from one request to the next, so that each message is encoded once.
//!
//! The body is a prefix that only grows, holding the messages, and then a tail with whatever may
//! differ between requests. It lives in the [`History`] that it encodes.
//!
//! Cache markers move from request to request. They are put into the last turn of the prefix, and taken
//! out again before it grows.

use std::mem;

use bytes::Bytes;
use serde::Serialize;
use wink_core::{History, Message, ModelErrorKind, ReplyPart, ToolResult};

use crate::Result;
use crate::fault::{Cause, RequestError};

/// With an eighth of its length, the room that a body keeps for growing.
const SPARE_BYTES: usize = 256;

/// The field of a block at which a cached prefix ends.
pub(crate) const MARKER: &str = r#","cache_control":{"type":"ephemeral"}"#;

/// What a protocol left in a history. `K` holds every setting that the prefix depends on, and its
/// type tells the protocols apart.
struct EncodedPrefix<K, S> {
    key: K,
    /// What the protocol remembers of the messages in the prefix.
    state: S,
    body: Bytes,
    /// Where the prefix has its markers, counted without them.
    marks: Marks,
    prefix_bytes: usize,
    messages: usize,
}

/// The ends of this request and of the one before. A cache is searched for only 20 blocks before a
/// marker, and a turn with many calls has more.
type Marks = [Option<usize>; 2];

/// The body for `history`.
///
/// `extend` adds the messages from the given index on to the prefix, which is empty at first.
/// `close` adds the tail.
pub(crate) fn build<K: Clone + PartialEq + Send + 'static, S: Default + Send + 'static>(
    history: &History,
    key: &K,
    extend: impl FnOnce(&mut Json, &mut S, usize),
    close: impl FnOnce(&mut Json),
) -> Result<Bytes> {
    let kept = history.take_encoded::<EncodedPrefix<K, S>>().filter(|kept| kept.key == *key);
    let mut kept = kept.unwrap_or_else(|| {
        let (key, state, body) = (key.clone(), S::default(), Bytes::new());
        Box::new(EncodedPrefix {
            key,
            state,
            body,
            marks: Marks::default(),
            prefix_bytes: 0,
            messages: 0,
        })
    });
    check_pairs(&history.messages()[kept.messages..])?;
    // This copies only if the HTTP client still holds the last request.
    let mut json = Json(mem::take(&mut kept.body).into(), kept.marks);
    for at in kept.marks.into_iter().flatten() {
        json.0.drain(at..at + MARKER.len());
    }
    json.0.truncate(kept.prefix_bytes);
    extend(&mut json, &mut kept.state, kept.messages);
    (kept.prefix_bytes, kept.messages) = (json.0.len(), history.messages().len());
    kept.marks = json.1;
    for at in kept.marks.into_iter().flatten().rev() {
        json.0.splice(at..at, MARKER.bytes());
    }
    close(&mut json);

    // A buffer that has just doubled is half empty, for every run that waits for its model.
    let room = json.0.len() + json.0.len() / 8 + SPARE_BYTES;
    json.0.shrink_to(room);
    let body = Bytes::from(json.0);
    kept.body = body.clone();
    history.keep_encoded(kept);
    Ok(body)
}

/// Every call needs exactly one result, directly after its reply, or the server rejects this
/// request and every later one.
fn check_pairs(messages: &[Message]) -> Result<()> {
    let unpaired = |problem: String| {
        Err(RequestError::new(ModelErrorKind::BadRequest, Cause::Unsendable, problem))
    };
    let mut waiting = Vec::new();
    for message in messages {
        match message {
            Message::Tool(ToolResult { call_id, .. }) => {
                let Some(at) = waiting.iter().position(|id| *id == call_id) else {
                    return unpaired(format!("the result `{call_id}` follows no call of that id"));
                };
                waiting.swap_remove(at);
            }
            _ if !waiting.is_empty() => break,
            Message::Assistant(parts) => {
                waiting.extend(parts.iter().filter_map(ReplyPart::as_call).map(|call| &call.id));
            }
            _ => {}
        }
    }
    waiting
        .first()
        .map_or(Ok(()), |id| unpaired(format!("the call `{id}` needs a result directly after it")))
}

/// JSON that is written from left to right.
pub(crate) struct Json(Vec<u8>, Marks);

impl Json {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    pub(crate) fn value(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        let written = serde_json::to_writer(&mut self.0, value);
        debug_assert!(written.is_ok(), "wire types have string keys, and memory takes every write");
        self
    }

    pub(crate) fn at_list_start(&self) -> bool {
        self.0.ends_with(b"[")
    }

    /// Starts an item of the array that is open.
    pub(crate) fn start(&mut self, json: &str) -> &mut Self {
        let separator = if self.at_list_start() { "" } else { "," };
        self.raw(separator).raw(json)
    }

    /// Adds `value` to the array that is open.
    pub(crate) fn item(&mut self, value: &impl Serialize) -> &mut Self {
        self.start("").value(value)
    }

    /// Has a request end with the message that was just written, whose last field is a list of blocks.
    pub(crate) fn mark_cache(&mut self) {
        const END: &[u8] = b"}]}";
        if self.0.ends_with(END) {
            self.1 = [self.1[1], Some(self.0.len() - END.len())];
        }
    }
}

/// Whether the message before `next` is the last of a request: a reply follows it, or nothing does.
pub(crate) fn ends_request(messages: &[Message], next: usize) -> bool {
    let is_reply = |message: &Message| matches!(message, Message::Assistant(_));
    messages.get(next).is_none_or(is_reply) && !messages[..next].last().is_none_or(is_reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_message_is_encoded_once_into_the_same_buffer() {
        let mut history = History::new("");
        let mut starts = Vec::new();
        let mut addresses = Vec::new();
        for key in ["a", "a", "a", "b"] {
            history.push(Message::user("hi"));
            let extend = |json: &mut Json, (): &mut (), from| {
                json.0.reserve(if from == 0 { 100 } else { 0 });
                json.raw("m");
                starts.push(from);
            };
            let body = build(&history, &key, extend, |json| _ = json.raw("tail")).ok().unwrap();
            addresses.push((body.as_ptr(), body.len()));
        }
        let first = addresses[0].0;
        assert_eq!(starts, [0, 1, 2, 0]);
        assert_eq!(addresses[..3], [(first, 5), (first, 6), (first, 7)]);
    }
}
