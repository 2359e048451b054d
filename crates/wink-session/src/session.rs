//! The state of one run, and the only ways to change it.

use std::any::Any;

use crate::reducers::Reach;
use crate::{Reducers, Result, Slice, Snapshot, Stored, StoredEvent, Subscribers, Transaction};

/// Slices, the reducers that change them, and the subscribers that watch.
#[derive(Debug, Default)]
pub struct Session {
    reducers: Reducers,
    state: Snapshot,
    subscribers: Subscribers,
}

impl Session {
    /// An empty session.
    pub fn new(reducers: Reducers) -> Self {
        Self::from_snapshot(reducers, Snapshot::default())
    }

    /// A session that starts from `snapshot`, logs included.
    pub fn from_snapshot(reducers: Reducers, snapshot: Snapshot) -> Self {
        Self { reducers, state: snapshot, subscribers: Subscribers::new() }
    }

    /// Tells `subscribers` of every later event of this session.
    pub fn subscribe(&mut self, subscribers: &Subscribers) {
        self.subscribers = self.subscribers.clone().and(subscribers);
    }

    /// The slice of `T`, which is empty if nothing has been put in it.
    pub fn slice<T: Stored>(&self) -> Slice<T> {
        self.state.slice()
    }

    /// The newest item in the slice of `T`.
    pub fn latest<T: Stored>(&self) -> Option<&T> {
        self.state.latest()
    }

    /// Reduces `event`, then tells its subscribers.
    ///
    /// # Errors
    ///
    /// Fails, changing nothing, if a reducer refuses the event.
    #[expect(clippy::needless_pass_by_value, reason = "reads like `Transaction::dispatch`")]
    pub fn dispatch<E: Stored>(&mut self, event: E) -> Result<()> {
        self.state = self.reducers.reduce(&self.state, &event, Reach::All)?;
        self.publish(&event);
        Ok(())
    }

    /// Does again what committing a transaction with these `events` did, and tells no subscriber.
    /// Their types need not be registered.
    ///
    /// # Errors
    ///
    /// Fails, changing nothing, if an event no longer fits its type or a reducer refuses it.
    pub fn replay(&mut self, events: &[StoredEvent]) -> Result<()> {
        self.replay_within(events, Reach::All)
    }

    /// As [`replay`](Self::replay), for a transaction that was [rolled back](Transaction::roll_back).
    ///
    /// # Errors
    ///
    /// As for `replay`.
    pub fn replay_rolled_back(&mut self, events: &[StoredEvent]) -> Result<()> {
        self.replay_within(events, Reach::LogsOnly)
    }

    fn replay_within(&mut self, events: &[StoredEvent], reach: Reach) -> Result<()> {
        let replay = |state, event| self.reducers.replay(&state, event, reach);
        self.state = events.iter().try_fold(self.snapshot(), replay)?;
        Ok(())
    }

    /// Tells subscribers of something that is not kept, such as streamed text.
    pub fn publish<E: Any>(&self, event: &E) {
        self.subscribers.publish(event);
    }

    /// Every slice as it is now, in O(1).
    pub fn snapshot(&self) -> Snapshot {
        self.state.clone()
    }

    /// Puts every state slice back as it was in `snapshot`. Log slices stay as they are.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.state = self.state.with_state_of(snapshot);
    }

    /// Starts a transaction on the current state, in O(1).
    pub fn begin(&self) -> Transaction {
        Transaction::new(self.reducers.clone(), self.state.clone())
    }

    /// Applies the events of `transaction`, then tells their subscribers.
    ///
    /// # Errors
    ///
    /// Fails, changing nothing, if the state has moved on and a reducer now refuses one of them.
    pub fn commit(&mut self, mut transaction: Transaction) -> Result<()> {
        transaction.rebase(&self.state)?;
        self.state = transaction.state;
        for staged in &transaction.events {
            self.subscribers.publish(&staged.event);
        }
        Ok(())
    }
}
