//! A reply's reasoning, which must go back under the name that it came with.

use serde_json::{Value, json};

use super::chunk::Delta;

/// The fields of a detail that arrive in pieces.
const STREAMED: [&str; 3] = ["text", "summary", "thinking"];

#[derive(Default)]
pub(super) struct Reasoning {
    /// DeepSeek demands its field back even if it was empty.
    content: Option<String>,
    plain: String,
    /// Mistral's, which is a part of the content.
    pub(super) thinking: String,
    details: Vec<Value>,
    blocks: Vec<Value>,
}

impl Reasoning {
    pub(super) fn add(&mut self, delta: &mut Delta<'_>) {
        if let Some(more) = delta.reasoning_content.sent() {
            self.content.get_or_insert_default().push_str(more);
        }
        self.plain.push_str(delta.reasoning.get());
        for detail in delta.reasoning_details.take().into_iter().flatten() {
            join(&mut self.details, detail);
        }
        for block in delta.thinking_blocks.take().into_iter().flatten() {
            join(&mut self.blocks, block);
        }
    }

    /// An object for each field that goes back. Where a server sent its text twice, one copy does.
    pub(super) fn into_fields(self) -> impl Iterator<Item = Value> {
        let Self { content, plain, thinking, details, blocks } = self;
        let is_copy = !details.is_empty() || content.as_ref() == Some(&plain);
        let fields = [
            content.map(|text| json!({"reasoning_content": text})),
            (!plain.is_empty() && !is_copy).then(|| json!({"reasoning": plain})),
            (!thinking.is_empty()).then(|| json!({"thinking": thinking})),
            (!details.is_empty()).then(|| json!({"reasoning_details": details})),
            (!blocks.is_empty()).then(|| json!({"thinking_blocks": blocks})),
        ];
        fields.into_iter().flatten()
    }
}

/// A gateway streams a block as pieces of one type and index, with the signature in the last.
fn join(blocks: &mut Vec<Value>, piece: Value) {
    let continues = |known: &&mut Value| {
        let is_same = ["type", "index"].iter().all(|key| known[key] == piece[key]);
        is_same && !is_signed(known) && known["data"].is_null()
    };
    let Some((Value::Object(known), Value::Object(fields))) =
        blocks.last_mut().filter(continues).zip(Some(&piece))
    else {
        return blocks.push(piece);
    };
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match (known.get_mut(key), value) {
            // Some releases of LiteLLM repeat the whole text beside the signature.
            (Some(Value::String(text)), Value::String(more))
                if STREAMED.contains(&key.as_str()) && !(is_signed(&piece) && text == more) =>
            {
                text.push_str(more);
            }
            _ => _ = known.insert(key.clone(), value.clone()),
        }
    }
}

fn is_signed(block: &Value) -> bool {
    block["signature"].as_str().is_some_and(|it| !it.is_empty())
}
