//! The one trait that events and slice items implement.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A value that can be dispatched as an event or kept in a slice.
pub trait Stored: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Identifies the type in journals and exports, such as `review.finding`. Once data has been
    /// stored under a name, keep it, whatever the Rust type is called. Names that start with
    /// `wink.` are reserved.
    const NAME: &'static str;

    /// Whether the slice of this type rolls back.
    const KIND: SliceKind = SliceKind::State;
}

/// Whether a slice rolls back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SliceKind {
    /// What is true now. A restore or a failed tool call undoes changes to it.
    State,
    /// What happened. Nothing undoes it.
    Log,
}
