//! Why a run did not complete. The serde forms are part of the journal format.

use serde::{Deserialize, Serialize};
use wink_core::{Exhausted, ModelError, ModelErrorKind};
use wink_journal::StoreError;
use wink_session::SessionError;

use crate::{Pending, Status};

/// Why a run did not complete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct RunError {
    /// The cause, for programs.
    pub kind: ErrorKind,
    /// The cause and the remedy, for people.
    pub message: String,
    /// A finer cause, where a caller may want to act on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<ErrorDetail>,
    /// How long the provider asked to be left alone, or how long a quota or a daily limit takes to reset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

/// The finer causes of a [`RunError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorDetail {
    /// The run has no limits, and took the steps that such a run may take for one message.
    DefaultStepLimit,
    /// The run took its `max_steps_per_message`.
    MessageStepLimit,
    /// The model said that its work is blocked, as by marking a step of its plan so. A resumption has
    /// it try again.
    WorkBlocked,
    /// The run's `deadline_at` has passed.
    DeadlineAt,
    /// A child was cancelled by its own id, so it stays cancelled when its parent is resumed.
    ChildCancelled,
    /// A child's definition or files have changed. The run goes on if
    /// [changes are accepted](crate::Run::accept_changes).
    Changed,
    /// The run made several attempts, and none of them passed.
    NoAttemptPassed,
    /// The run's agent, or one above it, has too little left of its `max_cost_usd_per_day`. The run can
    /// go on after [`retry_after_ms`](RunError::retry_after_ms).
    DailyLimit,
    /// A cause that only a later release knows.
    #[serde(other)]
    Unknown,
}

impl RunError {
    /// An error of `kind`, explained by `message`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), detail: None, retry_after_ms: None }
    }

    /// Sets its [finer cause](Self::detail).
    #[must_use]
    pub fn with_detail(self, detail: impl Into<Option<ErrorDetail>>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// Whether a [daily limit](ErrorDetail::DailyLimit) stopped the run, which says nothing of its own work.
    pub fn is_daily_limit(&self) -> bool {
        self.detail == Some(ErrorDetail::DailyLimit)
    }

    pub(crate) fn killed() -> Self {
        Self::new(ErrorKind::Interrupted, "the run's process ended before the run did")
    }

    pub(crate) fn late(allowed: std::time::Duration) -> Self {
        Self::new(ErrorKind::Deadline, format!("the run passed its deadline of {allowed:?}"))
    }

    pub(crate) fn overdue(moment: wink_core::Timestamp) -> Self {
        Self::new(ErrorKind::Deadline, format!("the run passed its `deadline_at` of {moment}"))
            .with_detail(ErrorDetail::DeadlineAt)
    }

    pub(crate) fn superseded() -> Self {
        Self::new(ErrorKind::Cancelled, "the run was cancelled, or another process took it over")
    }

    pub(crate) fn waiting(pending: &[Pending]) -> Self {
        let needs = pending.iter().map(|Pending { tool, question, .. }| match question {
            Some(question) => format!("an answer to {:?}", question.text),
            None => format!("approval of `{tool}`"),
        });
        let needs = needs.collect::<Vec<_>>().join(" and ");
        Self::new(ErrorKind::Waiting, format!("the run is waiting for {needs}"))
    }
}

/// The causes of a [`RunError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The model gave no valid output, even after repairs.
    InvalidOutput,
    /// A completion check still failed after the model was sent back to work.
    Incomplete,
    /// A completion check could not be made, as when it needs a person, or the model said that its
    /// [work is blocked](ErrorDetail::WorkBlocked).
    Blocked,
    /// The model or its provider declined.
    Refused,
    /// The provider did not accept the key.
    Auth,
    /// The conversation does not fit the model's window.
    ContextOverflow,
    /// The provider rejected the request, or answered with nonsense.
    Provider,
    /// A tool failed fatally.
    Tool,
    /// A flow's function gave up, as when one of its stages failed.
    Flow,
    /// A reducer refused one of the run's own events.
    State,
    /// The journal could not be written.
    Store,
    /// The provider's quota or credit ran out.
    Quota,
    /// The provider could not be reached.
    Unavailable,
    /// A limit on steps, tokens or cost was reached.
    Budget,
    /// The deadline passed.
    Deadline,
    /// The model kept repeating its calls.
    Stalled,
    /// The run was told to stop, as by a signal, or its process was killed.
    Interrupted,
    /// The run was [cancelled](crate::cancel), or taken over by another process.
    Cancelled,
    /// A call needs a person: see [`Summary::pending`](crate::Summary::pending).
    Waiting,
    /// A cause that only a later release knows.
    #[serde(other)]
    Unknown,
}

impl ErrorKind {
    /// The status of a run that ends for this cause.
    pub fn status(self) -> Status {
        match self {
            Self::Quota
            | Self::Unavailable
            | Self::Budget
            | Self::Deadline
            | Self::Stalled
            | Self::Interrupted
            | Self::Cancelled => Status::Stopped,
            Self::Waiting => Status::Waiting,
            _ => Status::Failed,
        }
    }
}

impl From<ModelError> for RunError {
    fn from(error: ModelError) -> Self {
        let kind = match error.kind() {
            ModelErrorKind::Auth => ErrorKind::Auth,
            ModelErrorKind::ContextOverflow => ErrorKind::ContextOverflow,
            ModelErrorKind::Quota => ErrorKind::Quota,
            ModelErrorKind::Unavailable => ErrorKind::Unavailable,
            _ => ErrorKind::Provider,
        };
        let retry_after_ms = error.retry_after().map(crate::journal::millis);
        Self { retry_after_ms, ..Self::new(kind, error.to_string()) }
    }
}

impl From<StoreError> for RunError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Fenced(_) => Self::superseded(),
            _ => Self::new(ErrorKind::Store, error.to_string()),
        }
    }
}

impl From<crate::ReadError> for RunError {
    fn from(error: crate::ReadError) -> Self {
        match error {
            crate::ReadError::Store(error) => error.into(),
            other => Self::new(ErrorKind::Store, other.to_string()),
        }
    }
}

impl From<SessionError> for RunError {
    fn from(error: SessionError) -> Self {
        Self::new(ErrorKind::State, format!("a reducer refused an event of the run: {error}"))
    }
}

impl From<Exhausted> for RunError {
    fn from(exhausted: Exhausted) -> Self {
        Self::new(ErrorKind::Budget, exhausted.to_string())
    }
}
