//! A request body that is kept from one request to the next, so that each message is encoded once.
//!
//! The body is a prefix that only grows, holding the messages, and then a tail with whatever may
//! differ between requests. It lives in the [`History`] that it encodes.

use std::mem;

use bytes::Bytes;
use serde::Serialize;
use wink_core::History;

/// What a protocol left in a history. `K` holds every setting that the prefix depends on, and its
/// type tells the protocols apart.
struct Kept<K> {
    key: K,
    body: Bytes,
    prefix_bytes: usize,
    messages: usize,
}

/// The body for `history`.
///
/// `extend` adds the messages from the given index on to the prefix, which is empty at first.
/// `close` adds the tail.
pub(crate) fn build<K: Clone + PartialEq + Send + 'static>(
    history: &History,
    key: &K,
    extend: impl FnOnce(&mut Json, usize),
    close: impl FnOnce(&mut Json),
) -> Bytes {
    let kept = history.take_encoded::<Kept<K>>().filter(|kept| kept.key == *key);
    let mut kept = kept.unwrap_or_else(|| {
        Box::new(Kept { key: key.clone(), body: Bytes::new(), prefix_bytes: 0, messages: 0 })
    });
    // This copies only if the HTTP client still holds the last request.
    let mut json = Json(mem::take(&mut kept.body).into());
    json.0.truncate(kept.prefix_bytes);
    extend(&mut json, kept.messages);
    (kept.prefix_bytes, kept.messages) = (json.0.len(), history.messages().len());
    close(&mut json);

    let body = Bytes::from(json.0);
    kept.body = body.clone();
    history.keep_encoded(kept);
    body
}

/// JSON that is written from left to right.
pub(crate) struct Json(Vec<u8>);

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

    /// Adds `value` to the array that is open.
    pub(crate) fn item(&mut self, value: &impl Serialize) -> &mut Self {
        if !self.0.ends_with(b"[") {
            self.0.push(b',');
        }
        self.value(value)
    }
}

#[cfg(test)]
mod tests {
    use wink_core::Message;

    use super::*;

    #[test]
    fn each_message_is_encoded_once_into_the_same_buffer() {
        let (mut history, mut starts, mut addresses) = (History::new(""), Vec::new(), Vec::new());
        for key in ["a", "a", "a", "b"] {
            history.push(Message::user("hi"));
            let extend = |json: &mut Json, from| {
                json.0.reserve(if from == 0 { 100 } else { 0 });
                json.raw("m");
                starts.push(from);
            };
            let body = build(&history, &key, extend, |json| _ = json.raw("tail"));
            addresses.push((body.as_ptr(), body.len()));
        }
        let first = addresses[0].0;
        assert_eq!(starts, [0, 1, 2, 0]);
        assert_eq!(addresses[..3], [(first, 5), (first, 6), (first, 7)]);
    }
}
