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
    /// The storage itself failed. The message names it and the cause.
    #[error("{0}")]
    Backend(String),
}
