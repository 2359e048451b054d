//! Why a model gave no reply.

/// A request that got no usable reply. The message says what to change, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    kind: ModelErrorKind,
    message: String,
}

impl ModelError {
    /// An error of `kind`, explained by `message`.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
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
