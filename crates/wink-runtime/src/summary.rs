//! A run at a glance.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wink_core::{RunId, Timestamp, Usage};

use crate::{ErrorDetail, ErrorKind, Pending, RunError, RunKind, Status};

/// What a run's journal adds up to.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner) -> Result<(), Box<dyn std::error::Error>> {
/// let run = wink_runtime::find_run(runner.store(), &"review-1".parse()?).await?;
/// println!("{} after {} steps and {} tokens", run.status, run.steps, run.usage.total());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The run.
    pub id: RunId,
    /// Where it stands.
    pub status: Status,
    /// What drives it, or last did.
    #[serde(default)]
    pub kind: RunKind,
    /// The result, once it has completed: a string for text output.
    pub output: Option<Value>,
    /// The number of model replies.
    pub steps: u32,
    /// The steps of its children, and of theirs.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub child_steps: u32,
    /// Why its answer, or that of one of its stages, was forced: `Stalled` if the model only repeated
    /// itself or said nothing, and `Budget` or `Deadline` for a helper that reached its limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<ErrorKind>,
    /// Why it failed or stopped.
    pub error: Option<RunError>,
    /// When it first stopped for an outage or a quota, if no model has answered it since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unavailable_since: Option<Timestamp>,
    /// The calls that wait for a person.
    pub pending: Vec<Pending>,
    /// The tokens that the provider reported, for the run's tools, checks and children too.
    pub usage: Usage,
    /// A guess at the tokens of replies for which the server reported none. Limits count it too.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub estimated_usage: Usage,
    /// What those cost, in US dollars. `None` is unknown: a price or a reply's usage is missing.
    pub cost_usd: Option<f64>,
    /// The prompt's namespace and key, joined by `/`.
    pub agent: String,
    /// The agent whose spending the run [counts as](crate::Run::charge_to), if that is not its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charged_to: Option<String>,
    /// The model's name.
    pub model: String,
    /// The run that started it, or that it was forked from, which may have been deleted.
    pub parent: Option<RunId>,
    /// If its parent started it, the name that it has there: a stage's, or a tool's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub child: Option<String>,
    /// The child whose result it took, if it made several attempts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub winner: Option<RunId>,
    /// When it started.
    pub started_at: Timestamp,
    /// When it last did something.
    pub updated_at: Timestamp,
    /// How long it has worked, in milliseconds: not waited, and not lain stopped.
    pub working_ms: u64,
}

pub(crate) fn is_zero<T: Default + PartialEq>(count: &T) -> bool {
    *count == T::default()
}

impl Summary {
    /// Whether resuming it may get further. If not, only a new message or a fork does.
    pub fn is_resumable(&self) -> bool {
        use ErrorKind::{Auth, Blocked, ContextOverflow, Flow, Provider, Store};
        match self.status {
            Status::Completed => false,
            Status::Failed => {
                matches!(
                    self.cause(),
                    Some(Auth | Blocked | ContextOverflow | Flow | Provider | Store)
                )
            }
            Status::Running | Status::Stopped | Status::Waiting => true,
        }
    }

    /// Whether its model has had a turn at the task and given no result, although a resumption would
    /// give it another: it ran out of steps for one message, or said that it is blocked.
    pub fn has_used_turn(&self) -> bool {
        use ErrorDetail::{DefaultStepLimit, MessageStepLimit, WorkBlocked};
        matches!(self.error_detail(), Some(DefaultStepLimit | MessageStepLimit | WorkBlocked))
    }

    /// Whether it has completed, failed or been cancelled.
    pub fn is_finished(&self) -> bool {
        matches!(self.status, Status::Completed | Status::Failed) || self.is_cancelled()
    }

    /// Whether it was [cancelled](crate::cancel), or taken over by another process.
    pub fn is_cancelled(&self) -> bool {
        self.cause() == Some(ErrorKind::Cancelled)
    }

    /// More exactly why it stopped or failed, where that is known.
    pub fn error_detail(&self) -> Option<ErrorDetail> {
        self.error.as_ref()?.detail
    }

    /// Its parent, if it is a stage or a helper. A fork has a parent too, but is no child.
    pub fn child_of(&self) -> Option<&RunId> {
        self.child.as_ref().and(self.parent.as_ref())
    }

    pub(crate) fn cause(&self) -> Option<ErrorKind> {
        self.error.as_ref().map(|error| error.kind)
    }

    /// As it stands if no live process holds it: its journal cannot say that it was killed.
    pub(crate) fn unheld(self) -> Self {
        match self.status {
            Status::Running => {
                Self { status: Status::Stopped, error: Some(RunError::killed()), ..self }
            }
            _ => self,
        }
    }
}
