//! The stock reducers, each for events that are their own slice's items.

use std::hash::Hash;
use std::sync::Arc;

use crate::slice::{KeyFn, Placement};
use crate::{BoxError, Slice, Stored};

/// Keeps every event. An event with no reducer is treated this way.
pub fn append_all<T: Stored>() -> impl Fn(&mut Slice<T>, &T) -> Result<(), BoxError> {
    |slice, event| {
        slice.push(event.clone());
        Ok(())
    }
}

/// Keeps only the newest event.
pub fn replace_latest<T: Stored>() -> impl Fn(&mut Slice<T>, &T) -> Result<(), BoxError> {
    |slice, event| {
        slice.set(event.clone());
        Ok(())
    }
}

/// Keeps the newest event of each key, where the first one with that key stood.
pub fn upsert_by<T: Stored, K: Eq + Hash + Clone + Send + Sync + 'static>(
    key: impl Fn(&T) -> K + Send + Sync + 'static,
) -> impl Fn(&mut Slice<T>, &T) -> Result<(), BoxError> {
    keyed(Arc::new(key), Placement::InPlace)
}

/// Keeps the newest event of each key, in the order of those newest events.
pub fn replace_latest_by<T: Stored, K: Eq + Hash + Clone + Send + Sync + 'static>(
    key: impl Fn(&T) -> K + Send + Sync + 'static,
) -> impl Fn(&mut Slice<T>, &T) -> Result<(), BoxError> {
    keyed(Arc::new(key), Placement::Last)
}

fn keyed<T: Stored, K: Eq + Hash + Clone + Send + Sync + 'static>(
    key: KeyFn<T, K>,
    placement: Placement,
) -> impl Fn(&mut Slice<T>, &T) -> Result<(), BoxError> {
    move |slice, event| {
        slice.put(event.clone(), &key, placement);
        Ok(())
    }
}
