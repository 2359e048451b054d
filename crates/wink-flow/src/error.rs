//! Why a flow's function returns early.

use std::error::Error;

use wink_runtime::{ErrorKind, RunError, Status};

/// Ends a flow's function: a stage failed, or the flow must stop or wait. Pass it on with `?`. To
/// branch on a stage's failure, use [`Stage::attempt`](crate::Stage::attempt).
///
/// Any error or string converts to one, and fails the flow. For that reason it is not an [`Error`]
/// itself.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
pub struct FlowError(pub(crate) RunError);

impl FlowError {
    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// One error that names this failure and then `other`.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.0.message = format!("{self}; {other}");
        self.0.detail = self.0.detail.or(other.0.detail);
        self
    }

    /// As the flow ends with it: a failed flow can always be resumed, whatever its stage can.
    pub(crate) fn of_stage(name: &str, error: &RunError) -> Self {
        let is_failure =
            error.kind.status() == Status::Failed || error.kind == ErrorKind::Cancelled;
        let kind = if is_failure { ErrorKind::Flow } else { error.kind };
        let mut own = error.clone();
        (own.kind, own.message) = (kind, format!("stage `{name}`: {error}"));
        Self(own)
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for FlowError {
    fn from(error: E) -> Self {
        Self(RunError::new(ErrorKind::Flow, error.into().to_string()))
    }
}
