//! Queues in the file of a run store, safe to share between processes.
//!
//! `wink-journal` owns the file, its tables and its thread.

mod clock;
mod queue;
mod row;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use wink_journal::{SqliteStore, StoreError};

use self::queue::Queue;
use crate::Settle;
use crate::limits::MAX_DELAY;
use crate::timer::Timer;
use crate::{Broker, BrokerFuture, Counts, Envelope, Letter, MailboxError, Receive, Result};

/// How often a waiting receiver looks for what other handles have sent, or what has come due.
const POLL: Duration = Duration::from_millis(40);
const NOTIFIERS: usize = 32;

/// Keeps queues in a [`SqliteStore`]'s file. Clones share its connection.
///
/// A send survives a power cut once it returns. Any other change survives a killed process, and
/// never survives a journal record that was written before it. On Linux it measures leases and
/// delays by the time since the machine started, so setting the clock does not disturb them.
/// Elsewhere it uses the system's clock.
#[derive(Clone, Debug)]
pub struct SqliteBroker {
    store: SqliteStore,
    timer: Timer,
    /// Each is shared by the queues whose names hash to it, so a send wakes few other receivers.
    notifiers: Arc<[Notify; NOTIFIERS]>,
}

impl From<SqliteStore> for SqliteBroker {
    fn from(store: SqliteStore) -> Self {
        Self { store, timer: Timer::default(), notifiers: Arc::default() }
    }
}

fn backend<T>(result: Result<T, StoreError>) -> Result<T> {
    result.map_err(|error| MailboxError::Backend(error.to_string()))
}

impl SqliteBroker {
    /// Opens the store at `path`, creating it and its folder if they are missing.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be opened, is not a wink store, or has a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        backend(SqliteStore::open(path)).map(Self::from)
    }

    /// Takes the time for leases, delays and waits from `clock`, as a test may want.
    /// Every broker on the file must then have the same clock.
    #[must_use]
    pub fn with_clock(self, clock: impl wink_core::Clock) -> Self {
        Self { timer: Timer::new(clock), ..self }
    }

    fn arrivals(&self, queue: &str) -> &Notify {
        let [hash, ..] =
            BuildHasherDefault::<DefaultHasher>::default().hash_one(queue).to_le_bytes();
        &self.notifiers[usize::from(hash) % NOTIFIERS]
    }

    fn read<T: Send + 'static>(
        &self,
        queue: &str,
        work: impl FnOnce(Queue<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> BrokerFuture<'_, T> {
        let name = queue.to_owned();
        let given = self.timer.given_time().map(row::micros);
        let answer = self.store.read_sql(move |sql| {
            work(Queue::new(sql, &name, given.unwrap_or_else(|| clock::now(sql))))
        });
        Box::pin(async { backend(answer.await) })
    }

    /// Wakes the queue's receivers if `work` has made a message due.
    fn write<T: Send + 'static>(
        &self,
        queue: &str,
        sync: bool,
        work: impl Fn(&mut Queue<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> BrokerFuture<'_, T> {
        let name = queue.to_owned();
        let arrivals = self.arrivals(queue);
        let given = self.timer.given_time().map(row::micros);
        let answer = self.store.write_sql(sync, move |sql| {
            let mut queue = Queue::new(sql, &name, given.map_or_else(|| clock::anchor(sql), Ok)?);
            Ok((work(&mut queue)?, queue.has_arrival))
        });
        Box::pin(async {
            let (done, has_arrival) = backend(answer.await)?;
            if has_arrival {
                arrivals.notify_waiters();
            }
            Ok(done)
        })
    }

    /// Looking first keeps an idle receiver from taking the write lock.
    async fn lease(&self, receive: &Receive) -> Result<Vec<Envelope>> {
        let Receive { ref queue, max, lease, .. } = *receive;
        if self.read(queue, |queue| queue.due(1)).await?.is_empty() {
            return Ok(Vec::new());
        }
        self.write(queue, false, move |queue| queue.lease(max, lease)).await
    }
}

impl Broker for SqliteBroker {
    fn send(&self, letter: Letter) -> BrokerFuture<'_, bool> {
        let name = letter.queue.clone();
        let sent = self.write(&name, true, move |queue| queue.send(&letter));
        Box::pin(async { sent.await?.ok_or(MailboxError::Full(name)) })
    }

    fn receive(&self, receive: Receive) -> BrokerFuture<'_, Vec<Envelope>> {
        Box::pin(async move {
            let until = self.timer.elapsed() + receive.wait.min(MAX_DELAY);
            loop {
                let arrival = self.arrivals(&receive.queue).notified();
                let asked = self.timer.elapsed();
                let leased = self.lease(&receive).await?;
                if !leased.is_empty() || receive.max == 0 || asked >= until {
                    return Ok(leased);
                }
                self.timer.wait(arrival, until.min(asked + POLL)).await;
            }
        })
    }

    fn settle(&self, settle: Settle) -> BrokerFuture<'_, ()> {
        let Settle { queue, id, receipt, action } = settle;
        let lost = MailboxError::LeaseLost(id.clone());
        let settled =
            self.write(&queue, false, move |queue| queue.settle(&id, &receipt, action.clone()));
        Box::pin(async { settled.await?.then_some(()).ok_or(lost) })
    }

    fn wake<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        let id = id.to_owned();
        self.write(queue, false, move |queue| queue.wake(&id))
    }

    fn find<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, Option<Envelope>> {
        let id = id.to_owned();
        self.read(queue, move |queue| queue.find(&id))
    }

    fn remove<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        let id = id.to_owned();
        self.write(queue, false, move |queue| queue.remove(&id))
    }

    fn counts<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Counts> {
        self.read(queue, |queue| queue.counts())
    }

    fn dead_letters<'a>(&'a self, queue: &'a str, limit: u32) -> BrokerFuture<'a, Vec<Envelope>> {
        self.read(queue, move |queue| queue.dead_letters(limit))
    }

    fn parked<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Vec<String>> {
        self.read(queue, |queue| queue.parked())
    }

    fn redrive<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        let id = id.to_owned();
        self.write(queue, false, move |queue| queue.redrive(&id))
    }

    fn purge<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, u64> {
        self.write(queue, false, |queue| queue.purge())
    }

    fn queues(&self) -> BrokerFuture<'_, Vec<String>> {
        let names = self.store.read_sql(|sql| {
            let mut names = sql.prepare_cached("SELECT DISTINCT queue FROM tallies ORDER BY 1")?;
            names.query_map([], |row| row.get(0))?.collect()
        });
        Box::pin(async { backend(names.await) })
    }
}
