//! What went wrong with a request.

use std::time::Duration;

use serde_json::json;
use wink_core::ModelErrorKind::{self, Auth, BadReply, BadRequest, Unavailable};
use wink_core::Usage;
use wink_internal::http::root_cause;

use crate::report::Report;

/// A failed request. It has no `Debug`, because `detail` may hold a secret that the server echoed.
pub(crate) struct RequestError {
    pub(crate) kind: ModelErrorKind,
    pub(crate) cause: Cause,
    pub(crate) detail: String,
    pub(crate) retry_after: Option<Duration>,
    /// False if the server asks that the request not be sent again.
    pub(crate) may_retry: bool,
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
    /// Nothing came within the idle timeout.
    Silent,
    /// The reply breaks the protocol or a limit.
    Malformed,
    /// The answer is not from a model API at all.
    Foreign,
    /// The server answered only a part of the prompt.
    CutPrompt,
    /// The server would answer only a part of the prompt, so it was not sent.
    WouldCut,
    /// The provider's policy forbids the request, however it is put.
    Blocked,
    /// The model wrote a call that the server could not read.
    BadCall,
    /// The model called a tool after it was asked for its answer.
    UnwantedCall,
    /// The cloud's sign-in gave no credential.
    Unsigned,
}

impl RequestError {
    pub(crate) fn new(kind: ModelErrorKind, cause: Cause, detail: impl Into<String>) -> Self {
        Self {
            kind,
            cause,
            detail: detail.into(),
            retry_after: None,
            may_retry: true,
            billed: None,
        }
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

    pub(crate) fn bad_call(detail: impl Into<String>) -> Self {
        Self::new(BadReply, Cause::BadCall, detail)
    }

    pub(crate) fn unsigned(detail: impl Into<String>, is_outage: bool) -> Self {
        Self::new(if is_outage { Unavailable } else { Auth }, Cause::Unsigned, detail)
    }

    pub(crate) fn foreign(body: &[u8]) -> Self {
        let detail = format!("it is not a model's reply: {}", Report::read(body).message);
        Self::new(BadReply, Cause::Foreign, detail)
    }

    /// An error `body` under a `status` other than success.
    pub(crate) fn status(status: u16, body: &[u8]) -> Self {
        Self::of(Report::read(body), Some(status.into()), Cause::Status(status))
    }

    /// A reply that stopped for a `reason` which leaves nothing to use.
    pub(crate) fn stopped(reason: &str) -> Self {
        let error = json!({"code": reason, "message": format!("it stopped with `{reason}`")});
        Self::reported(error.to_string().as_bytes())
    }

    /// An error `body` under status 200.
    pub(crate) fn reported(body: &[u8]) -> Self {
        let report = Report::read(body);
        let status = report.status();
        Self::of(report, status, Cause::Reported)
    }

    fn of(report: Report, status: Option<u64>, cause: Cause) -> Self {
        if report.is_bad_call() {
            return Self::bad_call(report.message);
        }
        if report.is_blocked() {
            return Self::new(BadRequest, Cause::Blocked, report.message);
        }
        let (kind, retry_after) = (report.kind(status), report.wait());
        Self { retry_after, ..Self::new(kind, cause, report.message) }
    }
}

impl From<reqwest::Error> for RequestError {
    fn from(error: reqwest::Error) -> Self {
        let cause = if error.is_connect() { Cause::Unreachable } else { Cause::Broken };
        Self::new(Unavailable, cause, root_cause(&error.without_url()))
    }
}
