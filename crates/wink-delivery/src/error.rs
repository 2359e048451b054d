//! Why a delivery could not be finished.

use std::time::Duration;

use wink_core::RunId;
use wink_forge::ForgeError;
use wink_runtime::ReadError;
use wink_verify::VerifyError;

/// Why a delivery could not be finished. It is always safe to try again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeliveryError {
    /// The forge refused a request, or could not be reached.
    #[error(transparent)]
    Forge(#[from] ForgeError),
    /// The run cannot be read or written. It may be running, or another process may be delivering it.
    #[error(transparent)]
    Run(#[from] ReadError),
    /// The run's record of its checks is damaged.
    #[error(transparent)]
    Evidence(#[from] VerifyError),
    /// git failed.
    #[error("cannot {action}: {reason}")]
    #[non_exhaustive]
    Git {
        /// What it was to do.
        action: String,
        /// What it said, without secrets.
        reason: String,
        /// Whether the cause may pass by itself.
        is_transient: bool,
    },
    /// The forge lacks a commit that is needed.
    #[error("the forge does not have the commit {0}: push it, or run again from one that it has")]
    MissingCommit(String),
    /// A commit was not given by its full hash.
    #[error("{0:?} is not a full commit hash: get one with `git rev-parse`")]
    NotACommit(String),
    /// The target's branch cannot take the run's changes.
    #[error("cannot deliver to the branch {branch:?}: {reason}")]
    #[non_exhaustive]
    Branch {
        /// Its name.
        branch: String,
        /// Why not, and the remedy.
        reason: String,
    },
    /// A glob of the [allowed paths](crate::Deliverer::with_allowed_paths) is malformed.
    #[error("the allowed paths: {0}; write a glob such as `.github/workflows/*.yml`")]
    Glob(String),
    /// The run's output is no [`Review`](crate::Review).
    #[error("the output of run `{run}` is not a review: {reason}")]
    #[non_exhaustive]
    NotAReview {
        /// The run.
        run: RunId,
        /// What does not fit.
        reason: String,
    },
}

impl DeliveryError {
    /// Whether the same call may succeed later, with nothing mended meanwhile.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Forge(error) => error.is_transient(),
            Self::Run(error) => matches!(error, ReadError::Store(error) if error.is_transient()),
            Self::Git { is_transient, .. } => *is_transient,
            _ => false,
        }
    }

    /// How long the forge has asked us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Forge(error) => error.retry_after(),
            _ => None,
        }
    }

    /// A failure of git, or of its temporary folder, on this machine.
    pub(crate) fn local(action: &str, cause: impl std::fmt::Display) -> Self {
        Self::Git { action: action.to_owned(), reason: cause.to_string(), is_transient: false }
    }
}
