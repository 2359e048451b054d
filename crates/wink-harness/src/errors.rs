//! Classifying the errors that a vendor reports. Most give little more than a sentence.

use wink_core::{ModelError, ModelErrorKind};

/// In order: a spent quota often comes with the status of a rate limit.
const KEYWORDS: [(ModelErrorKind, &[&str]); 4] = [
    (ModelErrorKind::Quota, &["quota", "credit balance", "usagelimit", "spendlimit", "billing"]),
    (
        ModelErrorKind::Auth,
        &["authenticat", "unauthorized", "api key", "api-key", "not logged in", "/login"],
    ),
    (
        ModelErrorKind::ContextOverflow,
        &["context length", "context_length", "contextwindow", "contextoverflow", "too long"],
    ),
    (
        ModelErrorKind::Unavailable,
        &["overloaded", "rate limit", "ratelimit", "connect", "timed out", "unavailable"],
    ),
];

/// The error for `message`. `detail` is any code or data that came with it.
pub(crate) fn classify(message: &str, status: Option<u64>, detail: &str) -> ModelError {
    let text = format!("{message} {detail}").to_lowercase();
    let matched =
        KEYWORDS.iter().find(|(_, keywords)| keywords.iter().any(|keyword| text.contains(keyword)));
    let kind = match (matched, status) {
        (Some((kind @ ModelErrorKind::Quota, _)), _) => *kind,
        (_, Some(401 | 403)) => ModelErrorKind::Auth,
        (_, Some(408 | 429 | 500..)) => ModelErrorKind::Unavailable,
        (Some((kind, _)), _) => *kind,
        _ => ModelErrorKind::BadRequest,
    };
    ModelError::new(kind, message)
}

pub(crate) fn bad_reply(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::BadReply, message)
}

/// An error that another attempt may not have.
pub(crate) fn unavailable(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Unavailable, message)
}
