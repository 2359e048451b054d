//! The provider-neutral messages of a conversation.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Document, Image};

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// From the user, or from the runtime on the user's behalf.
    User(Content),
    /// From the model, in the order in which it wrote the parts.
    Assistant(Vec<ReplyPart>),
    /// The result of one call of the latest assistant message.
    Tool(ToolResult),
}

impl Message {
    /// A message from the user.
    pub fn user(content: impl Into<Content>) -> Self {
        Self::User(content.into())
    }
}

/// Text, images and documents, for a model to read. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Content(Arc<[Part]>);

impl Content {
    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The text parts, with a blank line between them.
    pub fn text(&self) -> Cow<'_, str> {
        let texts = self.0.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        });
        join(texts, "\n\n")
    }
}

impl FromIterator<Part> for Content {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        Self(parts.into_iter().collect())
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self(Arc::new([Part::Text(text)]))
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// One piece of [`Content`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text.
    Text(String),
    /// An image.
    Image(Image),
    /// A PDF.
    Document(Document),
}

/// One piece of a model's reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReplyPart {
    /// Text for the user.
    Text(String),
    /// A request to run a tool.
    Call(ToolCall),
    /// Reasoning, or anything else that the provider needs back unchanged.
    Opaque(Opaque),
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result. It is unique within one reply only.
    pub id: String,
    /// The tool, which may not exist.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// A call of `name` with `arguments`.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
}

/// Data that only the provider that sent it understands, and that goes to no other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Opaque {
    /// The [name](crate::Model::name) of the model that sent it.
    pub model: String,
    /// The data, exactly as received.
    pub data: Value,
}

impl Opaque {
    /// `data` from the model named `model`.
    pub fn new(model: impl Into<String>, data: Value) -> Self {
        Self { model: model.into(), data }
    }
}

/// What a model is told about one of its calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The [`ToolCall::id`] that this answers.
    pub call_id: String,
    /// The result, or why there is none.
    pub content: Content,
    /// Whether the call failed.
    pub is_error: bool,
    /// Whether the tool was never entered, as when the call was refused. The runtime sets it from the
    /// journal, and no model is sent it.
    #[serde(skip)]
    pub was_not_run: bool,
}

impl ToolResult {
    /// The result of a call that succeeded.
    pub fn ok(call_id: impl Into<String>, content: impl Into<Content>) -> Self {
        Self {
            call_id: call_id.into(),
            content: content.into(),
            is_error: false,
            was_not_run: false,
        }
    }

    /// The result of a call that failed.
    pub fn error(call_id: impl Into<String>, content: impl Into<Content>) -> Self {
        Self { is_error: true, ..Self::ok(call_id, content) }
    }
}

/// Joins `texts`, without copying when there is only one.
pub(crate) fn join<'a>(mut texts: impl Iterator<Item = &'a str>, between: &str) -> Cow<'a, str> {
    let mut joined = Cow::Borrowed(texts.next().unwrap_or_default());
    for text in texts {
        joined.to_mut().extend([between, text]);
    }
    joined
}

impl Message {
    /// The result, if it is a tool's.
    pub fn as_result(&self) -> Option<&ToolResult> {
        if let Self::Tool(result) = self { Some(result) } else { None }
    }
}

impl ReplyPart {
    /// The call, if it is one.
    pub fn as_call(&self) -> Option<&ToolCall> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}
