//! The rules of one queue, written without a clock and without any broker's code.
//!
//! A duration is no time or for ever, so a message is due or it is not. Those that are due come in
//! the order in which they were last placed.

use std::time::Duration;

use wink_mailbox::{Action, Letter, MailboxError, State};

#[derive(Clone, Debug)]
pub(super) struct Message {
    pub(super) id: String,
    pub(super) body: String,
    pub(super) state: State,
    pub(super) deliveries: u32,
    pub(super) attempts: u32,
    pub(super) error: Option<String>,
    receipt: Option<String>,
    is_woken: bool,
}

/// Its messages, the last placed last.
#[derive(Default)]
pub(super) struct Model(Vec<Message>);

/// The state of a message that is `state` for `duration`.
fn lasting(state: State, duration: Duration) -> State {
    if duration.is_zero() { State::Pending } else { state }
}

impl Model {
    pub(super) fn get(&self, id: &str) -> Option<&Message> {
        self.0.iter().find(|message| message.id == id)
    }

    pub(super) fn ids(&self, state: State) -> Vec<&str> {
        self.0.iter().filter(|it| it.state == state).map(|it| &*it.id).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes out the message `id` if it passes `test`.
    pub(super) fn take(&mut self, id: &str, test: impl Fn(&Message) -> bool) -> Option<Message> {
        self.0.extract_if(.., |message| message.id == id && test(message)).next()
    }

    pub(super) fn send(&mut self, letter: Letter) -> Result<bool, MailboxError> {
        if self.get(&letter.id).is_some() {
            return Ok(false);
        }
        let live = self.0.len() - self.ids(State::Dead).len();
        if letter.capacity.is_some_and(|capacity| live as u64 >= capacity) {
            return Err(MailboxError::Full(letter.queue));
        }
        self.0.push(Message {
            id: letter.id,
            body: letter.body,
            state: lasting(State::Delayed, letter.delay),
            deliveries: 0,
            attempts: 0,
            error: None,
            receipt: None,
            is_woken: false,
        });
        Ok(true)
    }

    pub(super) fn deliver(&mut self, id: &str, receipt: Option<String>, lease: Duration) {
        let Some(old) = self.take(id, |_| true) else { return };
        let deliveries = old.deliveries + 1;
        let attempts = old.attempts + 1;
        let state = lasting(State::InFlight, lease);
        self.0.push(Message { state, deliveries, attempts, receipt, is_woken: false, ..old });
    }

    pub(super) fn settle(
        &mut self,
        id: &str,
        receipt: &str,
        action: Action,
    ) -> Result<(), MailboxError> {
        let old = self.take(id, |message| message.receipt.as_deref() == Some(receipt));
        let old = old.ok_or_else(|| MailboxError::LeaseLost(id.to_owned()))?;
        let used = Message { receipt: None, ..old.clone() };
        self.0.push(match action {
            Action::Ack => return Ok(()),
            Action::Nack { delay, error } => {
                let error = error.or(old.error);
                Message { state: lasting(State::Delayed, delay), error, ..used }
            }
            Action::Extend { lease, has_progressed } => {
                let attempts = if has_progressed { 1 } else { old.attempts };
                Message { state: lasting(State::InFlight, lease), attempts, ..old }
            }
            Action::Release(delay) => {
                let attempts = old.attempts - 1;
                Message { state: lasting(State::Delayed, delay), attempts, ..used }
            }
            Action::Park(_) if old.is_woken => {
                Message { state: State::Pending, attempts: 0, ..used }
            }
            Action::Park(delay) => {
                Message { state: lasting(State::Parked, delay), attempts: 0, ..used }
            }
            Action::Bury(error) => Message { state: State::Dead, error: Some(error), ..used },
        });
        Ok(())
    }

    pub(super) fn wake(&mut self, id: &str) -> bool {
        let asleep = self.take(id, |it| matches!(it.state, State::Parked | State::Delayed));
        self.0.extend(asleep.map(|old| Message { state: State::Pending, ..old }));
        let live = self.0.iter_mut().find(|it| it.id == id && it.state != State::Dead);
        live.map(|message| message.is_woken = true).is_some()
    }

    pub(super) fn redrive(&mut self, id: &str) -> bool {
        let dead = self.take(id, |message| message.state == State::Dead);
        dead.map(|old| self.0.push(Message { state: State::Pending, attempts: 0, ..old })).is_some()
    }

    pub(super) fn purge(&mut self) -> u64 {
        self.0.extract_if(.., |message| message.state != State::Dead).count() as u64
    }
}
