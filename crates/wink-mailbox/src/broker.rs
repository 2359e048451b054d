//! The contract of a back end.

use std::time::Duration;

use wink_core::BoxFuture;

use crate::{Counts, Envelope, Result};

/// What a [`Broker`] method returns.
pub type BrokerFuture<'a, T> = BoxFuture<'a, Result<T>>;

/// Keeps any number of named queues. Use it through a [`Mailbox`](crate::Mailbox), which checks
/// names and sizes. `wink-testkit` has a suite that checks an implementation.
///
/// A message that is not dead is *due* at some time, by the broker's clock: when it was sent, or
/// when its delay, lease or parking ends. Messages are delivered in that order, and ties in the
/// order in which those times were set. Each method is atomic.
#[auto_impl::auto_impl(Arc)]
pub trait Broker: Send + Sync + 'static {
    /// Adds a message. Gives `false`, and does nothing, if the queue has one of its id in any state.
    ///
    /// Otherwise fails as [`Full`](crate::MailboxError::Full) if the queue has reached the letter's capacity.
    fn send(&self, letter: Letter) -> BrokerFuture<'_, bool>;

    /// Leases messages that are due, waiting for the first if there is none. Each counts a delivery
    /// and an attempt, and gets a receipt that has never been given before.
    ///
    /// If the future is dropped, what it had leased comes back when the lease ends.
    fn receive(&self, receive: Receive) -> BrokerFuture<'_, Vec<Envelope>>;

    /// Acts on a delivery. Every action but [`Extend`](Action::Extend) uses its receipt up.
    ///
    /// Fails as [`LeaseLost`](crate::MailboxError::LeaseLost) if the receipt is used up, or the message is
    /// gone or has been delivered again. A lease that has merely run out is still honoured.
    fn settle(&self, settle: Settle) -> BrokerFuture<'_, ()>;

    /// Makes a parked or delayed message due now. If it has a receipt out, then parking it with
    /// that receipt makes it due at once instead. Gives whether the queue has it, and it is not dead.
    fn wake<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool>;

    /// A message in any state.
    fn find<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, Option<Envelope>>;

    /// Deletes a message in any state, and gives whether there was one.
    fn remove<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool>;

    /// The number of messages in each state.
    fn counts<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Counts>;

    /// At most `limit` dead letters, in the order in which they died.
    fn dead_letters<'a>(&'a self, queue: &'a str, limit: u32) -> BrokerFuture<'a, Vec<Envelope>>;

    /// The ids of the parked messages. With them a worker finds the runs that were decided without a
    /// [wake](Self::wake). By default there are none, and such a run waits until its parking ends.
    fn parked<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Vec<String>> {
        let _ = queue;
        Box::pin(async { Ok(Vec::new()) })
    }

    /// Makes a dead letter due now, with no attempts, whatever the queue's capacity. It keeps its
    /// deliveries and its error. Gives whether there was one.
    fn redrive<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool>;

    /// Deletes all but the dead letters, and gives how many that was.
    fn purge<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, u64>;

    /// The names of the queues that have a message in any state, sorted.
    fn queues(&self) -> BrokerFuture<'_, Vec<String>>;
}

/// A message to send.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Letter {
    /// The queue.
    pub queue: String,
    /// Its id.
    pub id: String,
    /// Its body, which a broker does not read.
    pub body: String,
    /// The queue for replies to it.
    pub reply_to: Option<String>,
    /// How long until it is due.
    pub delay: Duration,
    /// The most messages that the queue may have, not counting dead letters.
    pub capacity: Option<u64>,
}

impl Letter {
    /// A letter that is due at once.
    pub fn new(queue: impl Into<String>, id: impl Into<String>, body: impl Into<String>) -> Self {
        let (queue, id, body) = (queue.into(), id.into(), body.into());
        Self { queue, id, body, reply_to: None, delay: Duration::ZERO, capacity: None }
    }
}

/// A request for messages.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Receive {
    /// The queue.
    pub queue: String,
    /// The most messages to lease. One call leases a message once, even for no time.
    pub max: u32,
    /// How long the leases last.
    pub lease: Duration,
    /// How long to wait if none is due.
    pub wait: Duration,
}

impl Receive {
    /// A request for one message, which does not wait.
    pub fn new(queue: impl Into<String>, lease: Duration) -> Self {
        Self { queue: queue.into(), max: 1, lease, wait: Duration::ZERO }
    }
}

/// What a receiver does about a delivery.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settle {
    /// The queue.
    pub queue: String,
    /// The message.
    pub id: String,
    /// The delivery's [receipt](Envelope::receipt).
    pub receipt: String,
    /// What to do.
    pub action: Action,
}

impl Settle {
    /// `action` on the delivery of `envelope` from `queue`.
    pub fn new(queue: impl Into<String>, envelope: &Envelope, action: Action) -> Self {
        let receipt = envelope.receipt.clone().unwrap_or_default();
        Self { queue: queue.into(), id: envelope.id.clone(), receipt, action }
    }
}

/// The ways to [settle](Broker::settle) a delivery. Each duration counts from now.
///
/// Every broker must handle them all, so this list never grows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Deletes the message.
    Ack,
    /// Delays the message.
    Nack {
        /// For how long.
        delay: Duration,
        /// What replaces its [error](Envelope::error), if anything does.
        error: Option<String>,
    },
    /// Keeps the lease.
    Extend {
        /// For how long.
        lease: Duration,
        /// Whether the work has made progress, so that this becomes the only attempt.
        has_progressed: bool,
    },
    /// Delays the message, and takes this attempt back.
    Release(Duration),
    /// Parks the message for at most this long, and takes all its attempts back.
    Park(Duration),
    /// Makes the message a dead letter, with this error.
    Bury(String),
}
