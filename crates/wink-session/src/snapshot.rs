//! Every slice at one moment.

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::untyped::Untyped;
use crate::{Result, SessionError, Slice, SliceKind, Stored, StoredEvent};

/// The slices of a session at one moment. It never changes, and cloning is O(1).
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Snapshot({:?})", self.0.keys())]
pub struct Snapshot(Arc<BTreeMap<Cow<'static, str>, Arc<dyn AnySlice>>>);

/// A [`Slice`] whose item type is erased.
pub(crate) trait AnySlice: Any + Send + Sync {
    fn kind(&self) -> SliceKind;
    fn to_json(&self) -> Result<Vec<Value>>;
    /// A copy with one more item.
    fn pushed(&self, item: &RawValue) -> Result<Arc<dyn AnySlice>>;
}

impl<T: Stored> AnySlice for Slice<T> {
    fn kind(&self) -> SliceKind {
        T::KIND
    }

    fn to_json(&self) -> Result<Vec<Value>> {
        let items: Result<_, _> = self.iter().map(serde_json::to_value).collect();
        items.map_err(SessionError::json(T::NAME))
    }

    fn pushed(&self, item: &RawValue) -> Result<Arc<dyn AnySlice>> {
        let mut slice = self.clone();
        slice.push(serde_json::from_str(item.get()).map_err(SessionError::json(T::NAME))?);
        Ok(Arc::new(slice))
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
        self.try_find()
            .inspect_err(|error| tracing::error!(event = "state.slice_unreadable", "{error}"))
            .ok()?
    }

    fn try_find<T: Stored>(&self) -> Result<Option<&Slice<T>>> {
        let Some(found) = self.0.get(T::NAME) else { return Ok(None) };
        let mut found: &dyn Any = found.as_ref();
        if let Some(untyped) = found.downcast_ref::<Untyped>() {
            found = untyped.as_slice_of::<T>()?;
        }
        found.downcast_ref().map(Some).ok_or(SessionError::NameClash { name: T::NAME })
    }

    pub(crate) fn slices(&self) -> impl Iterator<Item = (&str, &dyn AnySlice)> {
        self.0.iter().map(|(name, slice)| (name.as_ref(), slice.as_ref()))
    }

    /// Appends an event whose type is not registered to the slice of its own name.
    pub(crate) fn push_untyped(&mut self, event: &StoredEvent) -> Result<()> {
        let next = match self.0.get(event.name()) {
            Some(slice) => slice.pushed(event.data())?,
            None => Untyped::new(event.kind()).pushed(event.data())?,
        };
        Arc::make_mut(&mut self.0).insert(event.name().to_owned().into(), next);
        Ok(())
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Replaces the slice of `T` by what `change` makes of a copy, unless that fails.
    pub(crate) fn update<T: Stored>(
        &mut self,
        change: impl FnOnce(&mut Slice<T>) -> Result<()>,
    ) -> Result<()> {
        let mut slice = self.try_find()?.cloned().unwrap_or_default();
        change(&mut slice)?;
        Arc::make_mut(&mut self.0).insert(T::NAME.into(), Arc::new(slice));
        Ok(())
    }

    /// The state slices of `state` beside the log slices of `self`.
    pub(crate) fn with_state_of(&self, state: &Self) -> Self {
        let logs = self.0.iter().filter(|(_, slice)| slice.kind() == SliceKind::Log);
        let state = state.0.iter().filter(|(_, slice)| slice.kind() == SliceKind::State);
        Self(Arc::new(
            logs.chain(state).map(|(name, slice)| (name.clone(), Arc::clone(slice))).collect(),
        ))
    }
}
