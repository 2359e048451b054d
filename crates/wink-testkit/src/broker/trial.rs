//! One broker under test, and short ways to use its queue `q` and to check what that has.

use std::time::Duration;

use wink_mailbox::State;
use wink_mailbox::{Action, Broker, Counts, Envelope, Letter, MailboxError, Receive, Settle};

use crate::verdict::{Verdict, same};

pub(super) const Q: &str = "q";
pub(super) const NOW: Duration = Duration::ZERO;
/// Longer than any case takes.
pub(super) const HOUR: Duration = Duration::from_hours(1);

/// The messages that [`Trial::fill`] leaves, in the order of [`numbers`].
pub(super) const STATES: [(&str, State); 5] = [
    ("pending", State::Pending),
    ("delayed", State::Delayed),
    ("leased", State::InFlight),
    ("parked", State::Parked),
    ("dead", State::Dead),
];

pub(super) struct Trial {
    pub(super) broker: Box<dyn Broker>,
}

pub(super) fn done<T>(what: &str, result: Result<T, MailboxError>) -> Verdict<T> {
    result.map_err(|error| format!("{what} failed: {error}"))
}

pub(super) fn letter(id: &str) -> Letter {
    Letter::new(Q, id, format!("body of {id}"))
}

pub(super) fn ids(envelopes: &[Envelope]) -> Vec<&str> {
    envelopes.iter().map(|envelope| &*envelope.id).collect()
}

pub(super) fn numbers(counts: Counts) -> [u64; 5] {
    [counts.pending, counts.delayed, counts.in_flight, counts.parked, counts.dead]
}

pub(super) fn bury() -> Action {
    Action::Bury("buried".to_owned())
}

/// One of each action, with `duration` where it takes one.
pub(super) fn actions(duration: Duration) -> [Action; 6] {
    use Action::{Ack, Extend, Nack, Park, Release};
    [
        Ack,
        Nack { delay: duration, error: None },
        Extend { lease: duration, has_progressed: false },
        Release(duration),
        Park(duration),
        bury(),
    ]
}

impl Trial {
    pub(super) async fn post(&self, letter: Letter) -> Verdict {
        same(&format!("sending `{}`", letter.id), &self.broker.send(letter).await, &Ok(true))
    }

    pub(super) async fn send(&self, ids: &[&str]) -> Verdict {
        for id in ids {
            self.post(letter(id)).await?;
        }
        Ok(())
    }

    pub(super) async fn receive(&self, max: u32, lease: Duration) -> Verdict<Vec<Envelope>> {
        let mut receive = Receive::new(Q, lease);
        receive.max = max;
        done("a receive", self.broker.receive(receive).await)
    }

    /// Leases one message, which must be `id`.
    pub(super) async fn lease(&self, id: &str, lease: Duration) -> Verdict<Envelope> {
        let mut leased = self.receive(1, lease).await?;
        same("the next message", &ids(&leased), &[id])?;
        Ok(leased.remove(0))
    }

    /// Sends `id` to a queue in which nothing else is due, and leases it.
    pub(super) async fn hold(&self, id: &str, lease: Duration) -> Verdict<Envelope> {
        self.send(&[id]).await?;
        self.lease(id, lease).await
    }

    /// Leases all that is due for an hour, which must be `expected`.
    pub(super) async fn drains(&self, expected: &[&str]) -> Verdict {
        same("the messages that are due", &ids(&self.receive(100, HOUR).await?), &expected)
    }

    pub(super) async fn settle(&self, delivery: &Envelope, action: Action) -> Verdict {
        let what = format!("{action:?} on `{}`", delivery.id);
        done(&what, self.broker.settle(Settle::new(Q, delivery, action)).await)
    }

    /// Checks that the receipt of `delivery`, which is `why`, can do nothing to its message.
    pub(super) async fn is_lost(&self, delivery: &Envelope, why: &str) -> Verdict {
        let before = self.find(&delivery.id).await?;
        for action in actions(HOUR) {
            let what = format!("{action:?} with a receipt that is {why}");
            let settled = self.broker.settle(Settle::new(Q, delivery, action)).await;
            same(&what, &settled, &Err(MailboxError::LeaseLost(delivery.id.clone())))?;
            same(&format!("the message after {what}"), &self.find(&delivery.id).await?, &before)?;
        }
        Ok(())
    }

    pub(super) async fn find(&self, id: &str) -> Verdict<Option<Envelope>> {
        done(&format!("finding `{id}`"), self.broker.find(Q, id).await)
    }

    /// Checks the state of `id`, and its deliveries and attempts.
    pub(super) async fn has(&self, id: &str, expected: (State, u32, u32)) -> Verdict<Envelope> {
        let found = self.find(id).await?.ok_or(format!("`{id}` is missing"))?;
        let what = format!("the state, deliveries and attempts of `{id}`");
        same(&what, &(found.state, found.deliveries, found.attempts), &expected)?;
        Ok(found)
    }

    pub(super) async fn counts(&self, expected: [u64; 5]) -> Verdict {
        let counts = numbers(done("counting", self.broker.counts(Q).await)?);
        same("the counts of pending, delayed, in flight, parked and dead", &counts, &expected)
    }

    /// Leaves one message in each of the [`STATES`], and gives the delivery of the leased one.
    pub(super) async fn fill(&self) -> Verdict<Envelope> {
        self.settle(&self.hold("dead", HOUR).await?, bury()).await?;
        self.settle(&self.hold("parked", HOUR).await?, Action::Park(HOUR)).await?;
        let leased = self.hold("leased", HOUR).await?;
        let mut delayed = letter("delayed");
        delayed.delay = HOUR;
        self.post(delayed).await?;
        self.send(&["pending"]).await.map(|()| leased)
    }
}
