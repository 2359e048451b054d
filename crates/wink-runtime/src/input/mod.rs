//! Approvals and questions: what a run asks of a person, and what it is told.

mod decide;
mod denied;
mod fold;
mod log;
mod pending;
mod request;

use wink_core::BoxFuture;

pub use self::decide::{DecideError, decide, decide_as};
pub(crate) use self::denied::DeniedTools;
pub(crate) use self::fold::Inputs;
pub(crate) use self::log::DecisionLog;
pub use self::log::RecordedDecision;
pub use self::pending::{Decision, Pending, PendingKind};

/// Puts approvals and questions to a person while the run's process waits. An async closure is one.
///
/// The time that it takes is no working time, so only a run's `deadline_at` ends the wait.
///
/// ```
/// use wink_runtime::{Decision, InputHandler, Pending};
///
/// fn cautious() -> impl InputHandler {
///     async |request: Pending| match request.tool.as_str() {
///         "ask_user" => Some(Decision::Answer("Use your judgement.".into())),
///         "deploy" => Some(Decision::Deny("Not on a Friday.".into())),
///         _ => None,
///     }
/// }
/// ```
pub trait InputHandler: Send + Sync + 'static {
    /// Decides `request`. With `None` the run ends as [waiting](crate::Status::Waiting), for
    /// [`decide()`] to settle later.
    fn decide(&self, request: Pending) -> BoxFuture<'_, Option<Decision>>;

    /// Who decides, for the journal.
    fn name(&self) -> Option<String> {
        None
    }

    /// Hears why its decision does not fit, and says whether to be asked again. By default the
    /// fault is logged, and the run waits.
    fn reconsiders(&self, fault: &str) -> bool {
        tracing::warn!(
            event = "input.decision_invalid",
            fault,
            "the input handler's decision does not fit"
        );
        false
    }
}

impl<F, R> InputHandler for F
where
    F: FnOnce(Pending) -> R + Clone + Send + Sync + 'static,
    R: Future<Output = Option<Decision>> + Send + 'static,
{
    fn decide(&self, request: Pending) -> BoxFuture<'_, Option<Decision>> {
        Box::pin(self.clone()(request))
    }
}
