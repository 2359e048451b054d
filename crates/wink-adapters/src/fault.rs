//! What went wrong with a request, and which [`ModelErrorKind`] that is.
//!
//! Gateways pass on the errors of whichever provider is behind them, so one classification
//! serves every protocol.

use std::time::Duration;

use serde_json::Value;
use wink_core::ModelErrorKind::Unavailable;
use wink_core::ModelErrorKind::{self, Auth, BadReply, BadRequest, ContextOverflow, Quota};
use wink_core::Usage;
use wink_internal::http::root_cause;

/// Codes and types that decide the kind whatever the status.
const LABELS: [(&str, ModelErrorKind); 11] = [
    ("insufficient_quota", Quota),
    ("credit_balance_exhausted", Quota),
    ("project_spend_limit_exceeded", Quota),
    ("enforced_spend_limit_reached", Quota),
    ("budget_exceeded", Quota),
    ("context_length_exceeded", ContextOverflow),
    ("model_context_window_exceeded", ContextOverflow),
    ("exceed_context_size_error", ContextOverflow),
    ("invalid_api_key", Auth),
    ("authentication_error", Auth),
    ("permission_error", Auth),
];

/// The same, for servers that say it only in words.
const PHRASES: &[(&str, ModelErrorKind)] = &[
    ("your specified api usage limits", Quota),
    ("exceeds the maximum number of tokens", ContextOverflow),
    ("exceed context limit", ContextOverflow),
    ("exceeds the context window", ContextOverflow),
    ("credit balance is too low", Quota),
    ("prompt is too long", ContextOverflow),
    ("maximum context length", ContextOverflow),
    ("exceeds the available context size", ContextOverflow),
    ("api key not valid", Auth),
];

/// Labels of errors within a stream that no retry will cure.
const PERMANENT: &[&str] = &[
    "image_content_policy_violation",
    "invalid_request_error",
    "not_found_error",
    "invalid_prompt",
    "request_too_large",
    "invalid_image",
];

/// A failed request. It has no `Debug`, because `detail` may hold a secret that the server echoed.
pub(crate) struct RequestError {
    pub(crate) kind: ModelErrorKind,
    pub(crate) cause: Cause,
    pub(crate) detail: String,
    pub(crate) retry_after: Option<Duration>,
    /// The tokens of a reply that the server finished, charged for, and declared unusable.
    pub(crate) billed: Option<Usage>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// The request would be rejected, so it was not sent.
    Unsendable,
    /// No connection was made.
    Unreachable,
    /// The server answered with this status.
    Status(u16),
    /// The server sent an error under status 200.
    Reported,
    /// The reply stopped before its end.
    Broken,
    /// The reply breaks the protocol or a limit.
    Malformed,
    /// The answer is not from a model API at all.
    Foreign,
    /// The server answered only a part of the prompt.
    CutPrompt,
}

impl RequestError {
    pub(crate) fn new(kind: ModelErrorKind, cause: Cause, detail: impl Into<String>) -> Self {
        Self { kind, cause, detail: detail.into(), retry_after: None, billed: None }
    }

    /// Whether the server has too much to do, so that other requests should hold back too.
    pub(crate) fn is_overload(&self) -> bool {
        self.retry_after.is_some()
            || matches!(self.cause, Cause::Status(429 | 503 | 529) | Cause::Reported if self.billed.is_none())
    }

    pub(crate) fn broken(detail: impl Into<String>) -> Self {
        Self::new(Unavailable, Cause::Broken, detail)
    }

    pub(crate) fn malformed(detail: impl Into<String>) -> Self {
        Self::new(BadReply, Cause::Malformed, detail)
    }

    pub(crate) fn foreign(body: &[u8]) -> Self {
        let detail = format!("it is not a model's reply: {}", Report::read(body).message);
        Self::new(BadReply, Cause::Foreign, detail)
    }

    /// An error `body` under a `status` other than success.
    pub(crate) fn status(status: u16, may_retry: bool, body: &[u8]) -> Self {
        let report = Report::read(body);
        let kind = match report.kind(Some(status.into())) {
            Unavailable if !may_retry => BadRequest,
            kind => kind,
        };
        Self::new(kind, Cause::Status(status), report.message)
    }

    /// An error `body` under status 200.
    pub(crate) fn reported(body: &[u8]) -> Self {
        let report = Report::read(body);
        let code = &report.error["code"];
        let status = code.as_u64().or_else(|| code.as_str()?.parse().ok());
        let status = status.filter(|code| (400..600).contains(code));
        Self::new(report.kind(status), Cause::Reported, report.message)
    }
}

impl From<reqwest::Error> for RequestError {
    fn from(error: reqwest::Error) -> Self {
        let cause = if error.is_connect() { Cause::Unreachable } else { Cause::Broken };
        Self::new(Unavailable, cause, root_cause(&error.without_url()))
    }
}

/// An error body, which may be an object, a string or an array in JSON, or any other text.
struct Report {
    error: Value,
    message: String,
}

impl Report {
    fn read(body: &[u8]) -> Self {
        let text = || Value::from(String::from_utf8_lossy(body));
        let body: Value = serde_json::from_slice(body).unwrap_or_else(|_| text());
        let first = body.get(0).unwrap_or(&body);
        let error = first.get("error").unwrap_or(first);
        let message =
            [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
        let message = message.map_or_else(|| error.to_string(), str::to_owned);
        Self { error: error.clone(), message }
    }

    fn kind(&self, status: Option<u64>) -> ModelErrorKind {
        let labels =
            [&self.error["code"], &self.error["type"], &self.error["details"]["error_code"]];
        let has = |label: &str| labels.iter().any(|value| *value == label);
        let message = self.message.to_lowercase();
        let named = (LABELS.iter().find(|(label, _)| has(label)))
            .or_else(|| PHRASES.iter().find(|(phrase, _)| message.contains(phrase)));
        match (named, status) {
            (Some((_, kind)), _) => *kind,
            (_, Some(401 | 403)) => Auth,
            (_, Some(402)) => Quota,
            (_, None) if PERMANENT.iter().copied().any(has) => BadRequest,
            (_, None | Some(408 | 409 | 429 | 500..)) => Unavailable,
            (_, Some(_)) => BadRequest,
        }
    }
}
