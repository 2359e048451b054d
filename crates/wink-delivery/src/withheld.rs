//! Why a run gives no pull request.

use wink_core::RunId;
use wink_runtime::Status;

/// How many paths one reason names.
const MAX_NAMED: usize = 10;

/// Why a run gives no pull request. It displays as a clause in plain words.
///
/// Paths are from the top of the repository, except those of uncommitted work.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Withheld {
    /// The run has this status instead of `completed`.
    #[display("the run did not complete: its status is {_0}")]
    NotCompleted(Status),
    /// The run is a stage, an attempt or a helper of this one, whose checks are the ones that count.
    #[display("the run is only a part of run {_0}: deliver that one")]
    Child(RunId),
    /// The run has no contract, or one with no required check, or one that did not pass.
    #[display("no contract has passed on the run's work")]
    Unverified,
    /// A stage of a flow used outside context whose check no contract has passed.
    #[display("nobody has inspected a stage's outside context: give the flow a contract")]
    UninspectedContext,
    /// The run changed no file.
    #[display("the run changed no file")]
    NoChange,
    /// The branch has all that the run changed.
    #[display("the run has changed no file since its last delivery")]
    NoNewChange,
    /// The changed files are outside a repository, in several, or in a submodule.
    #[display("the changed files are not all in one git repository that has a commit")]
    NoRepository,
    /// These files are [protected](crate::PROTECTED_PATHS).
    #[display("the change touches files that only a person may change: {}", listed(_0))]
    Protected(Vec<String>),
    /// The change is past the [limits](crate::Deliverer::with_limits).
    #[display(
        "the change has {files} files and {bytes} bytes, and the limits are {max_files} files and {max_bytes} bytes"
    )]
    #[non_exhaustive]
    TooLarge {
        /// How many files it adds, changes or deletes.
        files: usize,
        /// The size of the new versions of those files.
        bytes: usize,
        /// The limit on files.
        max_files: usize,
        /// The limit on bytes.
        max_bytes: usize,
    },
    /// These files gain the forge's token, or something that looks like a key or a password.
    #[display("the change seems to add a secret to {}", listed(_0))]
    Secret(Vec<String>),
    /// The run was checked with these uncommitted files, which a pull request would lack or publish.
    #[display("the run began from uncommitted work, which must be committed first: {}", listed(_0))]
    Uncommitted(Vec<String>),
    /// The run's commit does not have the files that the run found, as when it changed an `AGENTS.md`
    /// that had been replaced.
    #[display("the files that the run changed are not those of the commit that it began from")]
    OtherFiles,
    /// This file needs a git filter, which only a work tree has.
    #[display("{_0:?} needs a git filter, such as that of Git LFS, which is not run")]
    Filtered(String),
    /// This pull request was closed or merged.
    #[display("pull request {_0} has been closed or merged")]
    Closed(u64),
    /// This branch of a pull request was deleted.
    #[display("the branch {_0:?} has been deleted")]
    BranchDeleted(String),
}

impl Withheld {
    /// Whether it shows names that the model may have chosen.
    pub(crate) fn names_files(&self) -> bool {
        matches!(
            self,
            Self::Protected(_) | Self::Secret(_) | Self::Uncommitted(_) | Self::Filtered(_)
        )
    }
}

fn listed(paths: &[String]) -> String {
    let mut named: Vec<_> = paths.iter().take(MAX_NAMED).map(|path| format!("{path:?}")).collect();
    if paths.len() > MAX_NAMED {
        named.push(format!("and {} more", paths.len() - MAX_NAMED));
    }
    named.join(", ")
}
