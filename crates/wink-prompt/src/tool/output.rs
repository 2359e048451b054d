//! What a successful call shows the model.

use serde::Serialize;
use serde_json::Value;
use wink_core::Content;

use crate::ToolError;

/// The result of a call, as the model sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolOutput {
    content: Content,
}

impl ToolOutput {
    /// A result of text, or of text and images.
    pub fn new(content: impl Into<Content>) -> Self {
        Self { content: content.into() }
    }

    /// What the model sees.
    pub fn content(&self) -> &Content {
        &self.content
    }
}

/// What a handler may return: a [`ToolOutput`], or anything that serializes. A string is shown as
/// it is, `()` as `Done.`, and the rest as JSON.
pub trait ToolValue: Send + Sync + 'static {
    /// The value as the model sees it.
    ///
    /// # Errors
    ///
    /// Fails if the value does not serialize.
    fn to_output(&self) -> Result<ToolOutput, ToolError>;
}

impl ToolValue for ToolOutput {
    fn to_output(&self) -> Result<ToolOutput, ToolError> {
        Ok(self.clone())
    }
}

impl<T: Serialize + Send + Sync + 'static> ToolValue for T {
    fn to_output(&self) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::new(match serde_json::to_value(self)? {
            Value::String(text) => text,
            Value::Null if size_of::<T>() == 0 => "Done.".to_owned(),
            other => other.to_string(),
        }))
    }
}
