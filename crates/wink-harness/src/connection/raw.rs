//! A program's own messages, which are kept beside each step.

use serde_json::Value;

const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct RawMessages {
    pub(super) messages: Vec<Value>,
    bytes: usize,
}

impl RawMessages {
    /// Pieces of one text are joined, as ACP sends a message for every few characters.
    pub(super) fn keep(&mut self, message: Value, bytes: usize) {
        const KIND: &str = "/params/update/sessionUpdate";
        const TEXT: &str = "/params/update/content/text";
        if self.bytes + bytes > MAX_BYTES {
            return;
        }
        let last =
            self.messages.last_mut().filter(|last| last.pointer(KIND) == message.pointer(KIND));
        if let Some(Value::String(earlier)) = last.and_then(|last| last.pointer_mut(TEXT))
            && let Some(Value::String(more)) = message.pointer(TEXT)
        {
            earlier.push_str(more);
            self.bytes += more.len();
        } else {
            self.messages.push(message);
            self.bytes += bytes;
        }
    }
}
