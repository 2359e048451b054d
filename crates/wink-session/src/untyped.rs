//! A slice that was replayed without knowing its type.
//!
//! An event with no reducer is never registered, so a replay has only its name and JSON. The type
//! turns up when someone asks for the slice.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::snapshot::AnySlice;
use crate::{Result, SessionError, Slice, SliceKind, Stored};

pub(crate) struct Untyped {
    kind: SliceKind,
    items: Slice<Box<RawValue>>,
    typed: OnceLock<Arc<dyn AnySlice>>,
}

impl Untyped {
    pub(crate) fn new(kind: SliceKind) -> Self {
        Self { kind, items: Slice::default(), typed: OnceLock::new() }
    }

    /// The items as a `Slice<T>`, unless another type asked first.
    pub(crate) fn as_slice_of<T: Stored>(&self) -> Result<&dyn Any> {
        if let Some(typed) = self.typed.get() {
            return Ok(typed.as_ref());
        }
        let slice: Slice<T> = self.decode(T::NAME)?;
        Ok(self.typed.get_or_init(|| Arc::new(slice)).as_ref())
    }

    fn decode<T: DeserializeOwned, C: FromIterator<T>>(&self, name: &'static str) -> Result<C> {
        let items = self.items.iter().map(|item| serde_json::from_str(item.get()));
        items.collect::<Result<_, _>>().map_err(SessionError::json(name))
    }
}

impl AnySlice for Untyped {
    fn kind(&self) -> SliceKind {
        self.kind
    }

    fn to_json(&self) -> Result<Vec<Value>> {
        self.decode("a replayed event")
    }

    fn pushed(&self, item: &RawValue) -> Result<Arc<dyn AnySlice>> {
        if let Some(typed) = self.typed.get() {
            return typed.pushed(item);
        }
        let mut items = self.items.clone();
        items.push(item.to_owned());
        Ok(Arc::new(Self { items, ..Self::new(self.kind) }))
    }
}
