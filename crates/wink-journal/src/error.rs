//! How a store refuses or fails.

use wink_core::RunId;

/// A store operation that did nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A run with this id is already stored.
    #[error("a run with the id `{0}` already exists: choose another id")]
    Exists(RunId),
    /// No run with this id is stored.
    #[error("there is no run `{0}` in this store")]
    NotFound(RunId),
    /// The append has a stale epoch or the wrong sequence number.
    #[error("another writer has taken over run `{0}`")]
    Fenced(RunId),
    /// A live writer holds the run.
    #[error("run `{0}` is running elsewhere: wait for it, or cancel it")]
    Held(RunId),
    /// A fork asks for more records than its parent has. This gives the parent, and how many it has.
    #[error("run `{0}` has only {1} records: fork it at an earlier point")]
    TooShort(RunId, u32),
    /// The store's address, login or settings are wrong. The message names it and the remedy.
    #[error("{0}")]
    Misconfigured(String),
    /// What is stored is not what was written. The message names the run or the file, and the remedy.
    #[error("{0}")]
    Damaged(String),
    /// The storage itself failed. The message names it and the cause.
    #[error("{0}")]
    Backend(String),
}

impl StoreError {
    /// Whether the same work may succeed later, with nothing mended meanwhile.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Backend(_) | Self::Fenced(_) | Self::Held(_))
    }
}
