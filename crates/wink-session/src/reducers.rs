//! Which reducers run for which events.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde_json::Value;

use crate::{BoxError, Result, SessionError, Slice, SliceKind, Snapshot, Stored, StoredEvent};

/// The rules by which events change slices. Cloning is cheap, so many sessions share one set.
///
/// The reducers of an event run in the order in which they were added. An event with none is
/// appended to the slice of its own type. So is a [log](SliceKind::Log) event, unless one of
/// its reducers writes that slice.
///
/// ```
/// # #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// # struct Note(String);
/// # impl wink_session::Stored for Note { const NAME: &'static str = "note"; }
/// use wink_session::{Reducers, Session, upsert_by};
///
/// let mut session = Session::new(Reducers::new().on(upsert_by(|note: &Note| note.0.clone())));
/// session.dispatch(Note("same".into()))?;
/// session.dispatch(Note("same".into()))?;
/// assert_eq!(session.slice::<Note>().len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Reducers({:?})", self.0.by_event.keys())]
#[must_use]
pub struct Reducers(Arc<Rules>);

#[derive(Clone, Default)]
struct Rules {
    by_event: BTreeMap<&'static str, Vec<Arc<Rule>>>,
    types: BTreeMap<&'static str, Registered>,
}

type Reduce = dyn Fn(&mut Snapshot, &dyn Any) -> Result<()> + Send + Sync;
pub(crate) type Importer = fn(&mut Snapshot, &[Value]) -> Result<()>;

/// How to read a type from JSON, given only its name.
#[derive(Clone, Copy)]
struct Registered {
    import: Importer,
    replay: fn(&Reducers, &Snapshot, &StoredEvent, Reach) -> Result<Snapshot>,
}

struct Rule {
    slice: &'static str,
    kind: SliceKind,
    reduce: Box<Reduce>,
}

/// Which slices an event may change.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    All,
    LogsOnly,
}

impl Reach {
    fn covers(self, kind: SliceKind) -> bool {
        self == Self::All || kind == SliceKind::Log
    }
}

impl Reducers {
    /// No reducers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `reducer` on the slice of `T` for every event of type `E`.
    ///
    /// The reducer changes a private copy, which is dropped if it, or a later reducer of the same
    /// event, returns an error or panics. It must be pure, since an event may be reduced more than once.
    pub fn on<T: Stored, E: Stored>(
        mut self,
        reducer: impl Fn(&mut Slice<T>, &E) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        let reduce = Box::new(move |state: &mut Snapshot, event: &dyn Any| {
            let event = event.downcast_ref().ok_or(SessionError::NameClash { name: E::NAME })?;
            let rejected = |reason| SessionError::Rejected { event: E::NAME, reason };
            state.update(|slice| {
                let result = catch_unwind(AssertUnwindSafe(|| reducer(slice, event)));
                let panicked = |_| Err(format!("a reducer of `{}` panicked", E::NAME).into());
                result.unwrap_or_else(panicked).map_err(rejected)
            })
        });
        let rule = Arc::new(Rule { slice: T::NAME, kind: T::KIND, reduce });
        Arc::make_mut(&mut self.0).by_event.entry(E::NAME).or_default().push(rule);
        self.slice::<T>().slice::<E>()
    }

    /// Registers `T` without a reducer, so that an export which holds its slice can be imported.
    pub fn slice<T: Stored>(mut self) -> Self {
        let registered = Registered { import: import::<T>, replay: replay::<T> };
        Arc::make_mut(&mut self.0).types.insert(T::NAME, registered);
        self
    }

    /// Adds the reducers of `other` after these. One that is already here, because both sets
    /// were built on clones of a third, is not added again.
    pub fn and(mut self, other: &Self) -> Self {
        let rules = Arc::make_mut(&mut self.0);
        for (event, added) in &other.0.by_event {
            let present = rules.by_event.entry(event).or_default();
            for rule in added {
                if !present.iter().any(|known| Arc::ptr_eq(known, rule)) {
                    present.push(Arc::clone(rule));
                }
            }
        }
        rules.types.extend(&other.0.types);
        self
    }

    pub(crate) fn importer(&self, name: &str) -> Option<Importer> {
        self.0.types.get(name).map(|registered| registered.import)
    }

    /// As [`reduce`](Self::reduce), for an event in its stored form.
    pub(crate) fn replay(
        &self,
        state: &Snapshot,
        event: &StoredEvent,
        reach: Reach,
    ) -> Result<Snapshot> {
        if let Some(registered) = self.0.types.get(event.name()) {
            return (registered.replay)(self, state, event, reach);
        }
        let mut next = state.clone();
        if reach.covers(event.kind()) {
            next.push_untyped(event)?;
        }
        Ok(next)
    }

    /// What `state` becomes after `event`.
    pub(crate) fn reduce<E: Stored>(
        &self,
        state: &Snapshot,
        event: &E,
        reach: Reach,
    ) -> Result<Snapshot> {
        let mut next = state.clone();
        let rules = self.0.by_event.get(E::NAME).map_or(&[][..], Vec::as_slice);
        let logs_itself = E::KIND == SliceKind::Log && rules.iter().all(|r| r.slice != E::NAME);
        if (rules.is_empty() || logs_itself) && reach.covers(E::KIND) {
            next.update(|slice| {
                slice.push(event.clone());
                Ok(())
            })?;
        }
        for rule in rules.iter().filter(|rule| reach.covers(rule.kind)) {
            (rule.reduce)(&mut next, event)?;
        }
        Ok(next)
    }
}

fn replay<E: Stored>(
    reducers: &Reducers,
    state: &Snapshot,
    event: &StoredEvent,
    reach: Reach,
) -> Result<Snapshot> {
    let event: E = serde_json::from_str(event.data().get()).map_err(SessionError::json(E::NAME))?;
    reducers.reduce(state, &event, reach)
}

fn import<T: Stored>(state: &mut Snapshot, items: &[Value]) -> Result<()> {
    state.update(|slice: &mut Slice<T>| {
        let items: Result<_, _> = items.iter().map(T::deserialize).collect();
        *slice = items.map_err(SessionError::json(T::NAME))?;
        Ok(())
    })
}
