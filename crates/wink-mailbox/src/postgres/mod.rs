//! Queues in PostgreSQL, which the machines of a fleet can share.
//!
//! `wink-journal` owns the schema. The tables are in its `messages.sql`, and the server's half of each
//! operation in its `queues.sql`.

mod batches;
mod wire;

use std::time::Duration;

use serde::de::DeserializeOwned;
use wink_journal::PostgresStore;
use wink_journal::postgres_link::{Batcher, Link, Parameters};

use self::batches::{Sending, Settling};
use self::wire::{COLUMNS, encode, micros};
use crate::limits::{MAX_BATCH, MAX_DELAY};
use crate::timer::Timer;
use crate::{Broker, BrokerFuture, Counts, Envelope, Letter, MailboxError, Receive, Result};
use crate::{Settle, State};

/// How long a receiver leaves a due message to another that has it locked.
const LOCKED_PAUSE: Duration = Duration::from_millis(10);

/// Keeps queues in PostgreSQL 14 or later, by the server's clock.
///
/// Clones share a pool of connections, and so does a broker made [from](From) a [`PostgresStore`].
/// Once the server has been reached, an operation waits up to 30 seconds for it to come back, and is
/// done once even if an answer is lost. Every change is on disk, and on the synchronous standbys, when
/// it returns. Sends that arrive together share one commit, and so do settlements.
///
/// ```
/// use wink_mailbox::{Mailbox, PostgresBroker};
///
/// let broker = PostgresBroker::open("postgres://wink@db.example/wink")?;
/// let orders = Mailbox::<String>::new(broker, "orders")?;
/// # Ok::<(), wink_mailbox::MailboxError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PostgresBroker {
    link: Link,
    timer: Timer,
    sends: Batcher<Sending>,
    settlements: Batcher<Settling>,
}

impl PostgresBroker {
    /// The broker at a URL such as [`PostgresStore::open`] takes. It connects when it is first used.
    ///
    /// # Errors
    ///
    /// Fails if the URL or a `PG*` variable is unusable.
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self::new(Link::open(url)?))
    }

    /// Takes the time for leases, delays and waits from `clock`, as a test may want.
    /// By default it is the server's. Every broker of a queue must have the same clock.
    #[must_use]
    pub fn with_clock(self, clock: impl wink_core::Clock) -> Self {
        Self { timer: Timer::new(clock), ..Self::new(self.link) }
    }

    fn new(link: Link) -> Self {
        let sends = Batcher::new(link.clone());
        let settlements = Batcher::new(link.clone());
        Self { link, timer: Timer::default(), sends, settlements }
    }

    /// The time by the clock that was given, if one was.
    fn clock(&self) -> Option<i64> {
        self.timer.given_time().map(micros)
    }

    /// The messages that `rows`, a table or a call, gives.
    async fn select(&self, rows: &str, parameters: Parameters<'_>) -> Result<Vec<Envelope>> {
        let clock = self.clock();
        let now = format!("queue_now(${})", parameters.len() + 1);
        let sql = format!("SELECT {COLUMNS}, due <= {now} FROM {rows}");
        let rows = self.link.read(&sql, &[parameters, &[&clock]].concat()).await?;
        rows.iter().map(|row| wire::envelope(&self.link, row)).collect()
    }

    /// Those that `rows` gives, without their receipts.
    async fn show(&self, rows: &str, parameters: Parameters<'_>) -> Result<Vec<Envelope>> {
        let found = self.select(rows, parameters).await?;
        Ok(found.into_iter().map(|envelope| Envelope { receipt: None, ..envelope }).collect())
    }

    async fn names(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<String>> {
        let rows = self.link.read(sql, parameters).await?;
        rows.iter().map(|row| Ok(wire::decode(self.link.get(row, 0)?))).collect()
    }

    async fn lease(&self, receive: &Receive) -> Result<Vec<Envelope>> {
        let queue = encode(&receive.queue);
        let token = format!("{}.", self.link.token());
        let max = receive.max.min(MAX_BATCH).cast_signed();
        let lease = micros(receive.lease);
        let clock = self.clock();
        let mut has_committed = false;
        let ends: i64 = loop {
            let parameters: Parameters<'_> =
                &[&queue, &clock, &token, &max, &lease, &has_committed];
            match self.link.write("queue_lease($1, $2, $3, $4, $5, $6)", parameters).await? {
                None => return Ok(Vec::new()),
                Some(-1) => has_committed = true,
                Some(ends) => break ends,
            }
        };
        let leased =
            self.select("queue_leased($1, $2, $3, $4)", &[&queue, &token, &lease, &ends]).await?;
        Ok(leased.into_iter().map(|it| Envelope { state: State::InFlight, ..it }).collect())
    }

    /// How long until a message is due, or until a notification can no longer be counted on.
    async fn next_due(&self, queue: &str) -> Result<Duration> {
        let sql = "SELECT queue_wait($1, $2)";
        let rows = self.link.read(sql, &[&encode(queue), &self.clock()]).await?;
        let wait: i64 = self.link.get(rows.first().ok_or_else(|| self.link.malformed())?, 0)?;
        Ok(Duration::from_micros(wait.unsigned_abs()))
    }

    /// A write that a failover must not undo. Undoing a lease or a settlement only delivers a
    /// message again, so those do not wait for asynchronous standbys.
    async fn replicated<T: DeserializeOwned + Send>(
        &self,
        call: &str,
        parameters: Parameters<'_>,
    ) -> Result<T> {
        let (answer, replication) = self.link.write_to_replicate(call, parameters).await?;
        replication.wait().await?;
        Ok(answer)
    }

    fn change<'a>(&'a self, queue: &'a str, how: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        Box::pin(async move {
            let parameters: Parameters<'_> = &[&encode(queue), &self.clock(), &how, &encode(id)];
            let call = "queue_change($1, $2, $3, $4)";
            Ok(self.replicated::<Option<bool>>(call, parameters).await?.is_some())
        })
    }
}

impl From<PostgresStore> for PostgresBroker {
    fn from(store: PostgresStore) -> Self {
        Self::new(store.link().clone())
    }
}

impl Broker for PostgresBroker {
    fn send(&self, letter: Letter) -> BrokerFuture<'_, bool> {
        Box::pin(async {
            let full = MailboxError::Full(letter.queue.clone());
            let sending = Sending { letter, clock: self.clock() };
            let (is_new, replication) = self.sends.submit(sending).await?;
            let is_new = is_new.ok_or(full)?;
            replication.wait().await?;
            Ok(is_new)
        })
    }

    fn receive(&self, receive: Receive) -> BrokerFuture<'_, Vec<Envelope>> {
        Box::pin(async move {
            let until = self.timer.elapsed() + receive.wait.min(MAX_DELAY);
            let leased = self.lease(&receive).await?;
            if !leased.is_empty() || receive.wait.is_zero() || receive.max == 0 {
                return Ok(leased);
            }
            let topic = format!("queue:{}", encode(&receive.queue));
            let mut listener = self.link.listen(&topic);
            loop {
                self.link.join(&topic).await?;
                let asked = self.timer.elapsed();
                let next = self.next_due(&receive.queue).await?;
                let leased = if next.is_zero() { self.lease(&receive).await? } else { Vec::new() };
                if !leased.is_empty() || asked >= until {
                    return Ok(leased);
                }
                if next.is_zero() {
                    tokio::time::sleep(LOCKED_PAUSE).await;
                } else {
                    self.timer.wait(listener.next(), until.min(asked + next)).await;
                }
            }
        })
    }

    fn settle(&self, settle: Settle) -> BrokerFuture<'_, ()> {
        Box::pin(async {
            let lost = MailboxError::LeaseLost(settle.id.clone());
            let is_done = self.settlements.submit(Settling { settle, clock: self.clock() }).await?;
            is_done.then_some(()).ok_or(lost)
        })
    }

    fn wake<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.change(queue, "wake", id)
    }

    fn find<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, Option<Envelope>> {
        Box::pin(async {
            let rows = "messages WHERE id = $1 AND queue = $2";
            Ok(self.show(rows, &[&encode(id), &encode(queue)]).await?.pop())
        })
    }

    fn remove<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.change(queue, "remove", id)
    }

    fn counts<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Counts> {
        Box::pin(async {
            let sql = "SELECT * FROM queue_counts($1, $2)";
            wire::counts(&self.link, &self.link.read(sql, &[&encode(queue), &self.clock()]).await?)
        })
    }

    fn dead_letters<'a>(&'a self, queue: &'a str, limit: u32) -> BrokerFuture<'a, Vec<Envelope>> {
        Box::pin(async move {
            self.show("queue_dead_letters($1, $2)", &[&encode(queue), &i64::from(limit)]).await
        })
    }

    fn parked<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Vec<String>> {
        Box::pin(async {
            self.names("SELECT * FROM queue_parked($1, $2)", &[&encode(queue), &self.clock()]).await
        })
    }

    fn redrive<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.change(queue, "redrive", id)
    }

    fn purge<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, u64> {
        Box::pin(async { self.replicated("queue_purge($1)", &[&encode(queue)]).await })
    }

    fn queues(&self) -> BrokerFuture<'_, Vec<String>> {
        Box::pin(async {
            let sql = "SELECT queue FROM message_tallies GROUP BY queue HAVING sum(count) > 0";
            let mut names = self.names(sql, &[]).await?;
            names.sort_unstable();
            Ok(names)
        })
    }
}
