//! What came of a delivery. Its serde form is part of the journal format.

use serde::{Deserialize, Serialize};
use wink_runtime::StoredRun;

use crate::record::Record;

/// What came of delivering one turn of a run. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivered {
    /// The changes are in a pull request.
    #[display("pull request {url}")]
    #[non_exhaustive]
    PullRequest {
        /// Its number.
        number: u64,
        /// Its page.
        url: String,
        /// The branch that has the changes.
        branch: String,
        /// The commit of this turn.
        commit: String,
    },
    /// The findings are in a review.
    #[display("review of {url}")]
    #[non_exhaustive]
    Review {
        /// The number of the pull request that was reviewed.
        number: u64,
        /// The page of that pull request.
        url: String,
        /// How many findings it has.
        findings: usize,
    },
    /// There is neither a pull request nor a review.
    #[display("nothing was delivered: {reason}")]
    #[non_exhaustive]
    Nothing {
        /// Why not, in plain words.
        reason: String,
    },
    /// The branch has a commit that the run was not checked on, so nothing was pushed. To go on,
    /// [catch up](crate::Deliverer::catch_up) and give the run another turn on that commit.
    #[display(
        "nothing was pushed: the branch has moved to {commit}, which the run was not checked on"
    )]
    #[non_exhaustive]
    BranchMoved {
        /// The tip of the branch.
        commit: String,
    },
}

impl Delivered {
    /// What was delivered for the current turn of `run`. There is none for a turn that was resumed
    /// afterwards and now has another status.
    pub fn of(run: &StoredRun) -> Option<Self> {
        Record::current(run).map(|record| record.delivered)
    }

    /// The latest [`PullRequest`](Self::PullRequest) of `run`, from any of its turns.
    pub fn pull_request_of(run: &StoredRun) -> Option<Self> {
        Some(Record::latest(run)?.pull_request?.delivered())
    }
}
