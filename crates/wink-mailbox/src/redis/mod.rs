//! Queues in Redis or Valkey, which the machines of a fleet can share.

mod lanes;
mod wire;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use redis::FromRedisValue;
use wink_journal::RedisStore;
use wink_journal::redis_link::Link;

use self::lanes::Lanes;
use crate::Settle;
use crate::limits::{MAX_BATCH, MAX_DELAY};
use crate::timer::Timer;
use crate::{Broker, BrokerFuture, Counts, Envelope, Letter, MailboxError, Receive, Result};

/// How long a receiver trusts silence, which may also be a connection that has died unnoticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

/// Keeps queues in Redis or Valkey 7 or later, alone or in a cluster, by the server's clock.
///
/// Clones share two connections to each node, and so does a broker made [from](From) a
/// [`RedisStore`]. Once the server has been reached, an operation waits up to 30 seconds for it to
/// come back. Sends, receives and settlements that arrive together go in one call each.
///
/// ```
/// use wink_mailbox::{Mailbox, RedisBroker};
///
/// let orders = Mailbox::<String>::new(RedisBroker::open("redis://127.0.0.1")?, "orders")?;
/// # Ok::<(), wink_mailbox::MailboxError>(())
/// ```
#[derive(Clone, Debug)]
pub struct RedisBroker(Arc<Lanes>);

impl RedisBroker {
    /// The broker at a URL such as [`RedisStore::open`] takes. It connects when it is first used.
    ///
    /// # Errors
    ///
    /// Fails if the URL is not of that form.
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self(Arc::new(Lanes::new(Link::open(url)?, Timer::default()))))
    }

    /// Takes the time for leases, delays and waits from `clock`, as a test may want.
    /// By default it is the server's. Every broker of a queue must have the same clock.
    #[must_use]
    pub fn with_clock(self, clock: impl wink_core::Clock) -> Self {
        Self(Arc::new(Lanes::new(self.0.link.clone(), Timer::new(clock))))
    }

    fn ask<'a, T: FromRedisValue + Send + 'a>(
        &'a self,
        queue: &'a str,
        operation: &'a str,
        id: &'a str,
    ) -> BrokerFuture<'a, T> {
        Box::pin(wire::call(&self.0.link, &self.0.timer, queue, operation, id))
    }

    /// Leases what is due. If nothing is, it also gives how long until something will be.
    async fn lease(&self, receive: &Receive) -> Result<(Vec<Envelope>, Duration)> {
        let max = receive.max.min(MAX_BATCH);
        let args = vec![max.to_string().into(), wire::micros(receive.lease)];
        let (rows, next): (_, i64) =
            self.0.call((receive.queue.clone(), "receive"), max, args).await?;
        Ok((wire::envelopes(rows), next.try_into().map_or(Duration::MAX, Duration::from_micros)))
    }
}

impl From<RedisStore> for RedisBroker {
    fn from(store: RedisStore) -> Self {
        Self(Arc::new(Lanes::new(store.link().clone(), Timer::default())))
    }
}

impl Broker for RedisBroker {
    fn send(&self, letter: Letter) -> BrokerFuture<'_, bool> {
        Box::pin(async {
            let queue = letter.queue.clone();
            match self.0.call::<i8>((queue.clone(), "send"), 1, wire::letter(letter)).await? {
                ..0 => Err(MailboxError::Full(queue)),
                added => Ok(added == 1),
            }
        })
    }

    fn receive(&self, receive: Receive) -> BrokerFuture<'_, Vec<Envelope>> {
        Box::pin(async move {
            let timer = &self.0.timer;
            let until = timer.elapsed() + receive.wait.min(MAX_DELAY);
            let (leased, _) = self.lease(&receive).await?;
            if !leased.is_empty() || receive.wait.is_zero() || receive.max == 0 {
                return Ok(leased);
            }
            let channel = wire::channel(&self.0.link, &receive.queue);
            let mut listener = self.0.link.listen(&channel);
            loop {
                self.0.link.join(&channel).await;
                let asked = timer.elapsed();
                let (leased, next) = self.lease(&receive).await?;
                if !leased.is_empty() || asked >= until {
                    return Ok(leased);
                }
                timer.wait(listener.next(), until.min(asked + next.min(LONGEST_SLEEP))).await;
            }
        })
    }

    fn settle(&self, settle: Settle) -> BrokerFuture<'_, ()> {
        Box::pin(async {
            let lane = (settle.queue.clone(), "settle");
            let id = settle.id.clone();
            let is_done: bool = self.0.call(lane, 1, wire::settle(settle)).await?;
            is_done.then_some(()).ok_or(MailboxError::LeaseLost(id))
        })
    }

    fn wake<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.ask(queue, "wake", id)
    }

    fn find<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, Option<Envelope>> {
        Box::pin(async { Ok(wire::envelopes(self.ask(queue, "find", id).await?).pop()) })
    }

    fn remove<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.ask(queue, "remove", id)
    }

    fn counts<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Counts> {
        Box::pin(async {
            let (pending, delayed, in_flight, parked, dead) = self.ask(queue, "counts", "").await?;
            Ok(Counts { pending, delayed, in_flight, parked, dead })
        })
    }

    fn dead_letters<'a>(&'a self, queue: &'a str, limit: u32) -> BrokerFuture<'a, Vec<Envelope>> {
        Box::pin(async move {
            wire::call(&self.0.link, &self.0.timer, queue, "dead", limit).await.map(wire::envelopes)
        })
    }

    fn parked<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Vec<String>> {
        self.ask(queue, "parked", "")
    }

    fn redrive<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.ask(queue, "redrive", id)
    }

    fn purge<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, u64> {
        self.ask(queue, "purge", "")
    }

    fn queues(&self) -> BrokerFuture<'_, Vec<String>> {
        Box::pin(async {
            // A register of queues would be in another slot, so no send could keep it exact.
            let pattern = wire::key(&self.0.link, "*", "messages");
            let keys = self.0.link.scan(&pattern).await?;
            let (before, after) = pattern.split_once('*').unwrap_or_default();
            let names = keys.iter().filter_map(|key| key.strip_prefix(before)?.strip_suffix(after));
            Ok(names.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect())
        })
    }
}
