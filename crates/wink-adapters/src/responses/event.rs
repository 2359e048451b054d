//! What a server sends, borrowed from the bytes.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use wink_core::ToolCall;

use crate::Result;
use crate::wire::{self, InclusiveUsage, Tagged, Text};

#[derive(Deserialize)]
pub(super) struct Delta<'a> {
    #[serde(borrow)]
    pub(super) delta: std::borrow::Cow<'a, str>,
    #[serde(borrow, default)]
    pub(super) item_id: Text<'a>,
}

#[derive(Deserialize)]
pub(super) struct ItemEvent<T> {
    pub(super) item: T,
}

#[derive(Deserialize)]
pub(super) struct EndEvent<'a> {
    #[serde(borrow)]
    pub(super) response: Response<'a>,
}

#[derive(Deserialize)]
pub(super) struct Response<'a> {
    #[serde(borrow, default)]
    pub(super) status: Text<'a>,
    #[serde(borrow)]
    pub(super) output: Option<Vec<&'a RawValue>>,
    pub(super) usage: Option<InclusiveUsage>,
    #[serde(default)]
    pub(super) incomplete_details: Value,
    #[serde(borrow)]
    pub(super) error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Item<'a> {
    #[serde(borrow, rename = "type")]
    pub(super) kind: Text<'a>,
    #[serde(borrow)]
    pub(super) id: Text<'a>,
    #[serde(borrow)]
    pub(super) status: Text<'a>,
    #[serde(borrow)]
    pub(super) call_id: Text<'a>,
    #[serde(borrow)]
    pub(super) name: Text<'a>,
    #[serde(borrow)]
    pub(super) arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) phase: Text<'a>,
    #[serde(borrow)]
    pub(super) content: Option<Vec<Piece<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Piece<'a> {
    #[serde(borrow)]
    pub(super) text: Text<'a>,
    #[serde(borrow)]
    pub(super) refusal: Text<'a>,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    wire::parse("Responses", json)
}

/// The text of an event's item.
pub(super) fn item_json(event: &[u8]) -> Result<&[u8]> {
    parse::<ItemEvent<&RawValue>>(event).map(|event| event.item.get().as_bytes())
}

/// The type of an event that begins with it and reports no error, which saves a pass over the event.
/// The first two of a reply, of which nothing is needed, repeat the instructions and every tool.
pub(super) fn leading_type(event: &[u8]) -> Option<&str> {
    static ERROR: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#"error""#));
    let rest = event.strip_prefix(br#"{"type":"response."#).filter(|_| event.ends_with(b"}"))?;
    let (kind, rest) = rest.split_at(memchr::memchr2(b'"', b'\\', rest)?);
    let is_null = |at: usize| rest[at + ERROR.needle().len()..].starts_with(b":null");
    str::from_utf8(kind)
        .ok()
        .filter(|_| rest.starts_with(b"\"") && ERROR.find_iter(rest).all(is_null))
}

impl<'a> Item<'a> {
    /// The item of an event, as [`of`](Self::of) reads it. Nearly every item needs only one pass.
    pub(super) fn of_event(event: &'a [u8], kinds: &[&str]) -> Result<Self> {
        let whole = parse::<ItemEvent<Self>>(event).map(|event| event.item);
        whole.or_else(|_| Self::of(item_json(event)?, kinds))
    }

    /// Only an item of one of these `kinds` must have this shape. Of any other, the type is enough.
    pub(super) fn of(json: &'a [u8], kinds: &[&str]) -> Result<Self> {
        parse(json).or_else(|fault| {
            let Tagged { kind, .. } = parse(json)?;
            if kinds.contains(&kind.get()) {
                Err(fault)
            } else {
                Ok(Self { kind, ..Self::default() })
            }
        })
    }

    pub(super) fn call(&self) -> Result<ToolCall> {
        Ok(ToolCall::new(self.call_id.get(), self.name.get(), wire::arguments(self.arguments)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_parsed_for_its_type_unless_that_is_plain_to_see() {
        let kind = |event: &'static str| leading_type(event.as_bytes());
        assert_eq!(
            kind(r#"{"type":"response.created","response":{"error":null}}"#),
            Some("created")
        );
        assert_eq!(kind(r#"{"type":"response.created","error":{"code":1}}"#), None);
        assert_eq!(kind(r#"{"type":"response.cre\u0061ted"}"#), None);
        assert_eq!(kind(r#"{"type":"response.created","respon"#), None);
        assert_eq!(kind(r#"{"item":{"type":"response.created"}}"#), None);
    }
}
