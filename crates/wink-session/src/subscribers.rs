//! Callbacks that watch a session without changing it.
use std::any::{Any, TypeId};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::Stored;

type Callback = Arc<dyn Fn(&dyn Any) + Send + Sync>;

/// A type that is published to subscribers. Every [`Stored`] type is one.
///
/// A subscription to any other type could never fire, so it does not compile:
///
/// ```compile_fail,E0277
/// wink_session::Subscribers::new().on(|text: &String| println!("{text}"));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is never published, so this callback would not be called",
    note = "subscribe to one of `wink_session::events`, or to a `Stored` type that a tool dispatches"
)]
pub trait Event: Any {}

#[diagnostic::do_not_recommend]
impl<T: Stored> Event for T {}

/// Callbacks by event type. Cloning is cheap.
///
/// They run in order on the thread that publishes, so they should be quick. One that panics is
/// logged, and harms neither the session nor the other subscribers.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Subscribers({:?})", self.0.len())]
#[must_use]
pub struct Subscribers(Arc<Vec<(TypeId, Callback)>>);

impl Subscribers {
    /// No subscribers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `callback` with every event of type `E`.
    pub fn on<E: Event>(mut self, callback: impl Fn(&E) + Send + Sync + 'static) -> Self {
        let callback: Callback = Arc::new(move |event| {
            if let Some(event) = event.downcast_ref() {
                callback(event);
            }
        });
        Arc::make_mut(&mut self.0).push((TypeId::of::<E>(), callback));
        self
    }

    /// Adds the callbacks of `other` after these.
    pub fn and(mut self, other: &Self) -> Self {
        if !other.0.is_empty() {
            Arc::make_mut(&mut self.0).extend(other.0.iter().cloned());
        }
        self
    }

    /// Whether any callback wants events of type `E`.
    pub fn wants<E: Any>(&self) -> bool {
        self.0.iter().any(|(wanted, _)| *wanted == TypeId::of::<E>())
    }

    /// Calls the callbacks that want `event`.
    pub fn publish(&self, event: &dyn Any) {
        for (_, callback) in self.0.iter().filter(|(wanted, _)| *wanted == event.type_id()) {
            if catch_unwind(AssertUnwindSafe(|| callback(event))).is_err() {
                tracing::error!(event = "state.subscriber_panicked", "a subscriber panicked");
            }
        }
    }
}
