//! Every slice at one moment.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::{SessionError, Slice, SliceKind, Stored};

/// The slices of a session at one moment. It never changes, and cloning is O(1).
#[derive(Clone, Default)]
pub struct Snapshot(Arc<BTreeMap<&'static str, Arc<dyn AnySlice>>>);

/// A [`Slice`] whose item type is erased.
pub(crate) trait AnySlice: Any + Send + Sync {
    fn kind(&self) -> SliceKind;
    fn to_json(&self) -> Result<Vec<Value>, SessionError>;
}

impl<T: Stored> AnySlice for Slice<T> {
    fn kind(&self) -> SliceKind {
        T::KIND
    }

    fn to_json(&self) -> Result<Vec<Value>, SessionError> {
        let items: Result<_, _> = self.iter().map(serde_json::to_value).collect();
        items.map_err(SessionError::json(T::NAME))
    }
}

impl Snapshot {
    /// The slice of `T`, which is empty if nothing has been put in it.
    pub fn slice<T: Stored>(&self) -> Slice<T> {
        self.find().cloned().unwrap_or_default()
    }

    /// The newest item in the slice of `T`.
    pub fn latest<T: Stored>(&self) -> Option<&T> {
        self.find()?.latest()
    }

    fn find<T: Stored>(&self) -> Option<&Slice<T>> {
        (self.0.get(T::NAME)?.as_ref() as &dyn Any).downcast_ref()
    }

    pub(crate) fn slices(&self) -> impl Iterator<Item = (&'static str, &dyn AnySlice)> {
        self.0.iter().map(|(name, slice)| (*name, slice.as_ref()))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Replaces the slice of `T` by what `change` makes of a copy, unless that fails.
    pub(crate) fn update<T: Stored>(
        &mut self,
        change: impl FnOnce(&mut Slice<T>) -> Result<(), SessionError>,
    ) -> Result<(), SessionError> {
        let mut slice = match self.find::<T>() {
            Some(slice) => slice.clone(),
            None if self.0.contains_key(T::NAME) => {
                return Err(SessionError::NameClash { name: T::NAME });
            }
            None => Slice::default(),
        };
        change(&mut slice)?;
        Arc::make_mut(&mut self.0).insert(T::NAME, Arc::new(slice));
        Ok(())
    }

    /// The state slices of `state` beside the log slices of `self`.
    pub(crate) fn with_state_of(&self, state: &Self) -> Self {
        let logs = self.0.iter().filter(|(_, slice)| slice.kind() == SliceKind::Log);
        let state = state.0.iter().filter(|(_, slice)| slice.kind() == SliceKind::State);
        Self(Arc::new(logs.chain(state).map(|(name, slice)| (*name, Arc::clone(slice))).collect()))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Snapshot").field(&self.0.keys()).finish()
    }
}
