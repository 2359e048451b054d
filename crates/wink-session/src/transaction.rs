//! Events staged on a private copy of the state.

use std::any::Any;
use std::sync::Arc;

use crate::reducers::Reach;
use crate::{Reducers, Result, Snapshot, Stored, StoredEvent};

/// Events that take effect together or not at all.
///
/// Begin one with [`Session::begin`](crate::Session::begin). It sees its own events at once;
/// the session and its subscribers see them on [`commit`](crate::Session::commit).
#[derive(Clone, derive_more::Debug)]
#[debug("{:?}", self.events().collect::<Vec<_>>())]
pub struct Transaction {
    reducers: Reducers,
    /// The state that `events` were reduced on.
    base: Snapshot,
    pub(crate) state: Snapshot,
    pub(crate) events: Vec<Arc<Staged<dyn AnyEvent>>>,
    reach: Reach,
}

pub(crate) struct Staged<E: ?Sized> {
    stored: StoredEvent,
    pub(crate) event: E,
}

/// An event whose type is erased.
pub(crate) trait AnyEvent: Any + Send + Sync {
    fn reduce(&self, reducers: &Reducers, state: &Snapshot, reach: Reach) -> Result<Snapshot>;
}

impl<E: Stored> AnyEvent for E {
    fn reduce(&self, reducers: &Reducers, state: &Snapshot, reach: Reach) -> Result<Snapshot> {
        reducers.reduce(state, self, reach)
    }
}

impl Transaction {
    pub(crate) fn new(reducers: Reducers, state: Snapshot) -> Self {
        Self { reducers, base: state.clone(), state, events: Vec::new(), reach: Reach::All }
    }

    /// The state with the staged events applied.
    pub fn state(&self) -> &Snapshot {
        &self.state
    }

    /// Stages `event`.
    ///
    /// # Errors
    ///
    /// Fails, staging nothing, if a reducer refuses the event or it does not serialize.
    pub fn dispatch<E: Stored>(&mut self, event: E) -> Result<()> {
        let stored = StoredEvent::of(&event)?;
        self.state = self.reducers.reduce(&self.state, &event, self.reach)?;
        self.events.push(Arc::new(Staged { stored, event }));
        Ok(())
    }

    /// The staged events, in order.
    pub fn events(&self) -> impl ExactSizeIterator<Item = &StoredEvent> {
        self.events.iter().map(|staged| &staged.stored)
    }

    /// Undoes every change to state slices. Committing now writes only to log slices, and only
    /// the events that do so are kept.
    pub fn roll_back(&mut self) {
        self.reach = Reach::LogsOnly;
        self.state = self.base.clone();
        self.events.retain(|staged| {
            match staged.event.reduce(&self.reducers, &self.state, Reach::LogsOnly) {
                Ok(next) if !next.is(&self.state) => {
                    self.state = next;
                    true
                }
                _ => false,
            }
        });
    }

    /// Reduces the staged events again on `state`, as when another transaction committed first.
    /// It costs nothing if they were staged on `state`.
    ///
    /// # Errors
    ///
    /// Fails if a reducer now refuses one. The transaction is then rolled back, on `state`.
    pub fn rebase(&mut self, state: &Snapshot) -> Result<()> {
        if self.base.is(state) {
            return Ok(());
        }
        self.base = state.clone();
        let reduced = self.events.iter().try_fold(state.clone(), |state, staged| {
            staged.event.reduce(&self.reducers, &state, self.reach)
        });
        self.state = reduced.inspect_err(|_| self.roll_back())?;
        Ok(())
    }
}
