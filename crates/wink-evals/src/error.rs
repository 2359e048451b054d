//! Why an eval or an optimizer gave no result.

use wink_core::RunId;
use wink_fs::FsError;
use wink_journal::StoreError;
use wink_prompt::overrides::OverrideError;
use wink_runtime::{RunError, StartError};

use crate::DatasetError;

/// Why an eval or an optimizer gave no result. A sample that goes wrong is in the report instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// A sample does not fit the agent or the scorer.
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    /// Overrides are missing or malformed, or cannot be written.
    #[error(transparent)]
    Overrides(#[from] OverrideError),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// An optimizer's run did not start.
    #[error(transparent)]
    Start(#[from] StartError),
    /// An optimizer's run did not complete.
    #[error("run `{run}` did not complete: {error}")]
    #[non_exhaustive]
    Run {
        /// The run.
        run: RunId,
        /// Why not.
        error: RunError,
    },
    /// The workspace cannot be read.
    #[error(transparent)]
    Workspace(#[from] FsError),
    /// Something else is wrong, as the message says.
    #[error("{0}")]
    Invalid(String),
}

impl EvalError {
    pub(crate) fn invalid(cause: impl std::fmt::Display) -> Self {
        Self::Invalid(cause.to_string())
    }
}
