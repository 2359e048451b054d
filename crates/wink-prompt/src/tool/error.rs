//! How a call fails.

use std::error::Error;

/// A failed call. Its changes are dropped, and the model is told why, unless it is
/// [fatal](Self::fatal).
///
/// Any error or string converts to one, so handlers can use `?`. For that reason it is not an
/// [`Error`] itself.
///
/// ```
/// use wink_prompt::{ToolError, tool};
///
/// let deploy = tool("deploy", "Deploy the site.", async |(), _| {
///     Err::<String, _>(ToolError::new("The build is red: fix the tests first."))
/// });
/// ```
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{message}")]
pub struct ToolError {
    message: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Plain,
    Fatal,
    Postponed,
}

impl ToolError {
    /// A failure that the model is told of, and may work around.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: Kind::Plain }
    }

    /// A failure that ends the run.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: Kind::Fatal }
    }

    /// Whether this ends the run.
    pub fn is_fatal(&self) -> bool {
        self.kind == Kind::Fatal
    }

    /// For a call whose child run has halted. It gets no result, and is made again on resumption.
    pub fn postponed() -> Self {
        Self { message: "The call was postponed.".to_owned(), kind: Kind::Postponed }
    }

    /// Whether it is [postponed](Self::postponed).
    pub fn is_postponed(&self) -> bool {
        self.kind == Kind::Postponed
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error.into().to_string())
    }
}
