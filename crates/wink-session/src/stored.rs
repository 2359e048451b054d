//! The one trait that events and slice items implement, and an event's stored form.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::{Result, SessionError};

/// A value that can be dispatched as an event or kept in a slice.
///
/// ```
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Note(String);
///
/// impl wink_session::Stored for Note {
///     const NAME: &'static str = "review.note";
/// }
/// ```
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

/// An event as a journal keeps it: `{"name": …, "data": …}`, with `"log": true` for a log event.
/// [`Session::replay`](crate::Session::replay) applies one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredEvent {
    name: Cow<'static, str>,
    data: Box<RawValue>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    log: bool,
}

impl StoredEvent {
    /// The stored form of `event`.
    ///
    /// # Errors
    ///
    /// Fails if it does not serialize.
    pub fn of<E: Stored>(event: &E) -> Result<Self> {
        let data = to_raw_value(event).map_err(SessionError::json(E::NAME))?;
        Ok(Self { name: E::NAME.into(), data, log: E::KIND == SliceKind::Log })
    }

    /// The [name](Stored::NAME) of its type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its JSON.
    pub fn data(&self) -> &RawValue {
        &self.data
    }

    pub(crate) fn kind(&self) -> SliceKind {
        if self.log { SliceKind::Log } else { SliceKind::State }
    }
}
