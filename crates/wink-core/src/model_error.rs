//! Why a model gave no reply.

use std::time::Duration;

use crate::Usage;

/// A request that got no usable reply. The message says what to change, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[must_use]
pub struct ModelError {
    kind: ModelErrorKind,
    message: String,
    remedy: Option<Box<str>>,
    retry_after: Option<Duration>,
    usage: Usage,
}

impl ModelError {
    /// An error of `kind`, explained by `message`.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            remedy: None,
            retry_after: None,
            usage: Usage::default(),
        }
    }

    /// Adds what a person can do about it, as a sentence that ends the message.
    pub fn with_remedy(self, remedy: &str) -> Self {
        Self { message: format!("{} {remedy}", self.message), remedy: Some(remedy.into()), ..self }
    }

    /// What a person can do about it, if that is known.
    pub fn remedy(&self) -> Option<&str> {
        self.remedy.as_deref()
    }

    /// Notes that the server asked for a wait.
    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// The wait that the server asked for.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// Notes what the server billed, though it gave no usable reply.
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// What the server reported for all attempts at the request so far.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// What went wrong.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }
}

/// The kinds of [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The key is missing, wrong or not allowed to do this.
    Auth,
    /// The server will never take this request, as with an unknown model.
    BadRequest,
    /// The conversation does not fit the model's window.
    ContextOverflow,
    /// The account has run out of credit or quota.
    Quota,
    /// The server is unreachable, overloaded or rate limiting, or the stream broke off. The same
    /// request may work later.
    Unavailable,
    /// The server's answer breaks the protocol or a size limit.
    BadReply,
}

/// A request failed, and is about to be sent again. Any text that it streamed is void.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retry {
    /// The attempt that comes next, from 2.
    pub attempt: u32,
    /// The time until then.
    pub wait: Duration,
    /// Why the last one failed.
    pub error: ModelError,
}

impl Retry {
    /// `attempt` follows after `wait`, because of `error`.
    pub fn new(attempt: u32, wait: Duration, error: ModelError) -> Self {
        Self { attempt, wait, error }
    }
}
