//! One queue, with a type.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::{Action, Broker, Counts, Delivery, Envelope, MailboxError, Receive, Result, Sending};
use crate::{Settle, limits};

/// A named queue of `T`s. Cloning is cheap. Its settings belong to the handle, not to the queue.
///
/// ```
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// use wink_mailbox::{Mailbox, MemoryBroker};
///
/// let orders = Mailbox::<String>::new(MemoryBroker::new(), "orders")?.with_max_attempts(3);
/// orders.send(&"two teas".to_owned()).await?;
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[debug("Mailbox({:?})", self.queue)]
#[must_use]
pub struct Mailbox<T> {
    pub(crate) queue: Queue,
    lease: Duration,
    max_attempts: Option<u32>,
    body: PhantomData<fn(T) -> T>,
}

/// What sending to a queue needs, whatever its type.
#[derive(Clone, derive_more::Debug)]
#[debug("{name:?}")]
pub(crate) struct Queue {
    pub(crate) broker: Arc<dyn Broker>,
    pub(crate) name: Arc<str>,
    pub(crate) capacity: Option<u64>,
}

impl<T> Mailbox<T> {
    /// The queue `name` of `broker`, with leases of 30 seconds and no limits.
    ///
    /// # Errors
    ///
    /// Fails unless `name` is 1 to 256 ASCII letters, digits or `._-/:`.
    pub fn new(broker: impl Broker, name: &str) -> Result<Self> {
        let name = limits::name("the name of a queue", name)?.into();
        let queue = Queue { broker: Arc::new(broker), name, capacity: None };
        Ok(Self { queue, lease: Duration::from_secs(30), max_attempts: None, body: PhantomData })
    }

    /// Sets how long a received message is hidden from other receivers.
    pub fn with_lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Refuses to send while the queue has this many messages, not counting dead letters.
    pub fn with_capacity(self, capacity: u64) -> Self {
        Self { queue: Queue { capacity: Some(capacity), ..self.queue }, ..self }
    }

    /// Makes a dead letter of a message that comes back after this many
    /// [attempts](Envelope::attempts), instead of delivering it.
    pub fn with_max_attempts(self, attempts: u32) -> Self {
        Self { max_attempts: Some(attempts), ..self }
    }

    /// The queue's name.
    pub fn name(&self) -> &str {
        &self.queue.name
    }

    /// Prepares to send `body`, of at most 16 MiB as JSON. Awaiting it sends it.
    pub fn send(&self, body: &T) -> Sending
    where
        T: Serialize,
    {
        Sending::new(self.queue.clone(), body)
    }

    /// Leases up to `max` messages, and at most 1,000. If there is none it waits up to `wait`.
    ///
    /// A message that is not a `T` becomes a dead letter, and holds up no other.
    ///
    /// # Errors
    ///
    /// Fails if the broker does, or `max` is 0.
    pub async fn receive(&self, max: u32, wait: Duration) -> Result<Vec<Delivery<T>>>
    where
        T: DeserializeOwned,
    {
        if max == 0 {
            return Err(MailboxError::Invalid(
                "cannot receive 0 messages: ask for 1 or more".into(),
            ));
        }
        let until = Instant::now() + limits::delay(wait)?;
        let mut deliveries = Vec::new();
        while deliveries.is_empty() {
            let mut receive = Receive::new(self.name(), limits::delay(self.lease)?);
            (receive.max, receive.wait) = (max.min(limits::MAX_BATCH), until - Instant::now());
            let envelopes = self.queue.broker.receive(receive).await?;
            if envelopes.is_empty() {
                break;
            }
            for envelope in self.without_poison(envelopes, &mut deliveries) {
                // If this fails the message comes back, and is refused again.
                _ = self.queue.broker.settle(envelope).await;
            }
        }
        Ok(deliveries)
    }

    /// Adds the usable `envelopes` to `deliveries`, and gives what buries the others.
    fn without_poison(
        &self,
        envelopes: Vec<Envelope>,
        deliveries: &mut Vec<Delivery<T>>,
    ) -> Vec<Settle>
    where
        T: DeserializeOwned,
    {
        let refused = envelopes.into_iter().filter_map(|envelope| {
            let reason = match (self.max_attempts, serde_json::from_str(&envelope.body)) {
                (Some(max), _) if envelope.attempts > max => envelope.exhausted(max),
                (_, Err(cause)) => format!("its body is not of the queue's type: {cause}"),
                (_, Ok(body)) => {
                    deliveries.push(Delivery::new(self.queue.clone(), envelope, body));
                    return None;
                }
            };
            Some(Settle::new(self.name(), &envelope, Action::Bury(limits::reason(reason))))
        });
        refused.collect()
    }

    /// Makes a [parked](Delivery::park) or delayed message pending, even one that is parked only
    /// after this call by a receiver that has it now. Gives whether there is such a live message.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn wake(&self, id: &str) -> Result<bool> {
        self.queue.broker.wake(self.name(), id).await
    }

    /// The message `id` in any state, without leasing it.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn find(&self, id: &str) -> Result<Option<Envelope>> {
        self.queue.broker.find(self.name(), id).await
    }

    /// Deletes the message `id` in any state, and gives whether there was one.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn remove(&self, id: &str) -> Result<bool> {
        self.queue.broker.remove(self.name(), id).await
    }

    /// The number of messages in each state.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn counts(&self) -> Result<Counts> {
        self.queue.broker.counts(self.name()).await
    }

    /// The ids of its parked messages.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn parked(&self) -> Result<Vec<String>> {
        self.queue.broker.parked(self.name()).await
    }

    /// At most `limit` dead letters, the oldest first.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn dead_letters(&self, limit: u32) -> Result<Vec<Envelope>> {
        self.queue.broker.dead_letters(self.name(), limit).await
    }

    /// Sends the dead letter `id` again, with no attempts. Gives whether there was one.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn redrive(&self, id: &str) -> Result<bool> {
        self.queue.broker.redrive(self.name(), id).await
    }

    /// Deletes all but the dead letters, and gives how many that was.
    ///
    /// # Errors
    ///
    /// Fails if the broker does.
    pub async fn purge(&self) -> Result<u64> {
        self.queue.broker.purge(self.name()).await
    }
}

impl Envelope {
    /// Why it is given up after `attempts`.
    pub(crate) fn exhausted(&self, attempts: u32) -> String {
        let last = self.error.as_deref().unwrap_or("its receiver died, or ran out of time");
        format!("attempt {attempts} of {attempts} failed: {last}")
    }
}

impl<T> Clone for Mailbox<T> {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), ..*self }
    }
}
