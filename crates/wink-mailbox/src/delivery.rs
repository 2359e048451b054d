//! A leased message.

use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;

use crate::mailbox::Queue;
use crate::{Action, BrokerFuture, Envelope, Result, Sending, Settle, limits};

/// One delivery of a message. If it is dropped, the message comes back when its lease ends.
///
/// Each way to settle it fails as [`LeaseLost`](crate::MailboxError::LeaseLost) once the message has been
/// delivered again, and as [`Backend`](crate::MailboxError::Backend) if the broker does.
#[derive(Debug)]
#[must_use = "a message that is not acknowledged is delivered again"]
pub struct Delivery<T> {
    queue: Queue,
    envelope: Envelope,
    body: T,
}

impl<T> Delivery<T> {
    pub(crate) fn new(queue: Queue, envelope: Envelope, body: T) -> Self {
        Self { queue, envelope, body }
    }

    /// What was sent.
    pub fn body(&self) -> &T {
        &self.body
    }

    /// Its id, counts and times.
    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    /// Prepares a reply, if the sender asked for any. There may be several.
    pub fn reply(&self, body: &impl Serialize) -> Option<Sending> {
        let name = self.envelope.reply_to.as_deref()?.into();
        Some(Sending::new(Queue { name, capacity: None, ..self.queue.clone() }, body))
    }

    /// Keeps the lease for `lease` from now.
    pub fn extend(&self, lease: Duration) -> BrokerFuture<'static, ()> {
        self.renew(lease, false)
    }

    /// Deletes the message: its work is done.
    pub fn ack(self) -> BrokerFuture<'static, ()> {
        self.settle(Ok(Action::Ack))
    }

    /// Has it delivered again after `delay`.
    pub fn nack(self, delay: Duration) -> BrokerFuture<'static, ()> {
        self.settle(limits::delay(delay).map(|delay| Action::Nack { delay, error: None }))
    }

    /// Like [`nack`](Self::nack), and keeps `error` with the message.
    pub fn fail(self, delay: Duration, error: impl Display) -> BrokerFuture<'static, ()> {
        let error = Some(limits::reason(error));
        self.settle(limits::delay(delay).map(|delay| Action::Nack { delay, error }))
    }

    /// Like [`nack`](Self::nack), but this does not count as an [attempt](Envelope::attempts).
    pub fn release(self, delay: Duration) -> BrokerFuture<'static, ()> {
        self.settle(limits::delay(delay).map(Action::Release))
    }

    /// Sets it aside until it is [woken](crate::Mailbox::wake), or `at_most` has passed.
    pub fn park(self, at_most: Duration) -> BrokerFuture<'static, ()> {
        self.settle(limits::delay(at_most).map(Action::Park))
    }

    /// Makes it a dead letter.
    pub fn bury(self, error: impl Display) -> BrokerFuture<'static, ()> {
        self.settle(Ok(Action::Bury(limits::reason(error))))
    }

    pub(crate) fn renew(&self, lease: Duration, has_progressed: bool) -> BrokerFuture<'static, ()> {
        self.settle(limits::delay(lease).map(|lease| Action::Extend { lease, has_progressed }))
    }

    fn settle(&self, action: Result<Action>) -> BrokerFuture<'static, ()> {
        let Queue { broker, name, .. } = self.queue.clone();
        let settle = action.map(|action| Settle::new(&*name, &self.envelope, action));
        Box::pin(async move { broker.settle(settle?).await })
    }
}
