//! What each action does to a message, for the brokers that decide it in Rust.

use std::time::Duration;

use crate::{Action, Envelope, State};

/// Where a message goes next.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    /// The state that it has until it is due.
    pub(crate) state: State,
    pub(crate) delay: Duration,
    /// Whether it has been woken since its receipt was given.
    pub(crate) is_woken: bool,
}

impl Move {
    pub(crate) const DUE: Self = Self::to(State::Pending, Duration::ZERO);

    pub(crate) const fn to(state: State, delay: Duration) -> Self {
        Self { state, delay, is_woken: false }
    }
}

impl Envelope {
    /// Counts a delivery under `receipt`.
    pub(crate) fn deliver(&mut self, receipt: String, lease: Duration) -> Move {
        self.deliveries = self.deliveries.saturating_add(1);
        self.attempts = self.attempts.saturating_add(1);
        (self.state, self.receipt) = (State::InFlight, Some(receipt));
        Move::to(State::InFlight, lease)
    }

    /// Notes `action`. Gives `None` if the message is to be deleted.
    pub(crate) fn settle(&mut self, action: Action, is_woken: bool) -> Option<Move> {
        self.receipt.take_if(|_| !matches!(action, Action::Extend { .. }));
        Some(match action {
            Action::Ack => return None,
            Action::Nack { delay, error } => {
                self.error = error.or(self.error.take());
                Move::to(State::Delayed, delay)
            }
            Action::Extend { lease: delay, has_progressed } => {
                self.attempts = if has_progressed { 1 } else { self.attempts };
                Move { state: State::InFlight, delay, is_woken }
            }
            Action::Release(delay) => {
                self.attempts = self.attempts.saturating_sub(1);
                Move::to(State::Delayed, delay)
            }
            Action::Park(at_most) => {
                self.attempts = 0;
                if is_woken { Move::DUE } else { Move::to(State::Parked, at_most) }
            }
            Action::Bury(error) => {
                self.error = Some(error);
                Move::to(State::Dead, Duration::ZERO)
            }
        })
    }
}
