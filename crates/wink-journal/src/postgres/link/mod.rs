//! The way to a PostgreSQL server: connecting, pooling and retrying. It is public only so that
//! `wink-mailbox` can share it, and may change in any release.
//!
//! | To | Use |
//! |---|---|
//! | read | [`Link::read`] |
//! | write, durably and exactly once | [`Link::write`] with a server function |
//! | group writes in one commit | a [`Batcher`] around that |
//! | be woken | [`Link::listen`] and [`Link::join`], and `signal(topic)` in SQL |
//!
//! Every transaction is one statement, so that a suspended client holds no lock. Names need no
//! schema. Sessions plan each statement once, with nested loops over indexes.

#![allow(clippy::missing_errors_doc, reason = "every error is a message that names the server")]

mod address;
mod batch;
mod connection;
mod connector;
mod fault;
mod passfile;
mod replicas;
mod schema;
mod session;
mod tls;
mod url;
mod verifier;
mod write;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use deadpool::managed::{Pool, PoolError, QueueMode};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
pub use tokio_postgres::Row;
pub use tokio_postgres::types::{FromSql, ToSql};

use self::address::Address;
pub use self::batch::{Batched, Batcher};
pub use self::connection::Connection;
use self::connector::Connector;
use self::fault::Kind;
pub use self::fault::{Fault, LinkError};
pub use self::replicas::Replication;
pub use self::schema::{STEPS, Steps};
pub use self::url::Variables;
pub use crate::signals::Listener;

/// How long a statement is retried, from its first failure.
const RETRY_TIME: Duration = Duration::from_secs(30);
/// How long a name may take to lead to the primary, before a standby is blamed on the URL.
const STANDBY_RETRY_TIME: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// The values of `$1`, `$2` and so on.
pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Clones share their connections, which close with the last.
#[derive(Clone, derive_more::Debug)]
#[debug("Link({})", self.0.connector().address)]
pub struct Link(Arc<Inner>);

struct Inner {
    pool: Pool<Connector>,
    session: tokio::sync::Mutex<session::Session>,
    slots: Mutex<write::Slots>,
    serials: AtomicI64,
    senders: Mutex<replicas::Senders>,
}

impl Inner {
    fn connector(&self) -> &Connector {
        self.pool.manager()
    }
}

impl Link {
    /// Checks `url` and the `PG*` variables. The first statement connects.
    pub fn open(url: &str) -> Result<Self, LinkError> {
        wink_internal::store_password::note_postgres_store();
        Self::new(url, &variable, true)
    }

    /// As [`open`](Self::open), but it migrates no schema, and creates one only to store something.
    pub fn open_existing(url: &str) -> Result<Self, LinkError> {
        wink_internal::store_password::note_postgres_store();
        Self::new(url, &variable, false)
    }

    /// As [`open`](Self::open), with `variables` in place of the environment.
    pub fn open_with(url: &str, variables: Variables<'_>) -> Result<Self, LinkError> {
        Self::new(url, variables, true)
    }

    fn new(url: &str, variables: Variables<'_>, prepares: bool) -> Result<Self, LinkError> {
        let address = Address::parse(url, variables).map_err(|problem| {
            LinkError::Misconfigured(format!("the PostgreSQL URL is unusable: {problem}"))
        })?;
        let failed = |cause: &dyn fmt::Display| LinkError::Failed(cause.to_string());
        let handle = getrandom::u64().map_err(|cause| failed(&cause))? >> 1;
        let size = address.pool_size;
        let pool = Pool::builder(Connector::new(address, handle.cast_signed(), prepares));
        let pool = pool.max_size(size).queue_mode(QueueMode::Lifo).build();
        let pool = pool.map_err(|cause| failed(&cause))?;
        let (session, slots, serials, senders) = Default::default();
        Ok(Self(Arc::new(Inner { pool, session, slots, serials, senders })))
    }

    /// The link's random name, which is not negative.
    pub fn handle(&self) -> i64 {
        self.0.connector().handle
    }

    /// Text that no link gives again.
    pub fn token(&self) -> String {
        format!("{:016x}{:x}", self.handle(), self.0.serials.fetch_add(1, Relaxed))
    }

    /// `cause`, with the server's name.
    pub fn explain(&self, cause: impl fmt::Display) -> String {
        format!("{}: {cause}", self.0.connector().address)
    }

    /// Hears the notifications whose payload is `topic`, and whenever some may have been missed.
    pub fn listen(&self, topic: &str) -> Listener {
        self.0.connector().signals.listen(topic)
    }

    /// Runs a statement that changes nothing. A [missing](Self::is_missing) schema has no rows.
    pub async fn read(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, LinkError> {
        if self.is_missing().await? {
            return Ok(Vec::new());
        }
        self.run(|connection, _| async move { connection.query(sql, parameters).await }).await
    }

    /// The value in a column of `row`.
    pub fn get<'a, T: FromSql<'a>>(&self, row: &'a Row, column: usize) -> Result<T, LinkError> {
        row.try_get(column).map_err(|_| self.malformed())
    }

    /// Does `work` on a pooled connection until it succeeds, is refused, or has failed for too long.
    /// It is told whether an earlier attempt may have run.
    ///
    /// Prefer [`write`](Self::write) for changes. One made here must call `commit_durably()`, and on
    /// a retry must write something even if it finds its work done, or no standby is waited for.
    pub async fn run<T, F>(&self, work: impl Fn(Arc<Connection>, bool) -> F) -> Result<T, LinkError>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let (work, may_have_run) = (&work, &AtomicBool::new(false));
        self.retry(|| async move {
            let connection = self.0.pool.get().await.map_err(|error| match error {
                PoolError::Backend(fault) => fault,
                _ => Fault::lost("the pool is closed"),
            })?;
            let result = work(Arc::clone(&connection), may_have_run.load(Relaxed)).await;
            if let Err(Fault { kind: kind @ (Kind::Lost | Kind::ReadOnly), .. }) = result {
                may_have_run.fetch_or(kind == Kind::Lost, Relaxed);
                connection.close();
                // The idle ones lead to the same server, and each could take as long to fail.
                self.0.pool.retain(|_, _| false);
            }
            result
        })
        .await
    }

    /// For tests: brings the schema to the format of `steps`, which begin with [`STEPS`].
    pub async fn migrate(&self, steps: Steps<'_>) -> Result<(), LinkError> {
        let connector = self.0.connector();
        self.retry(|| async {
            schema::prepare(&connector.connect().await?, &connector.address.schema, steps).await
        })
        .await
    }

    async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, LinkError>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        if tokio::runtime::Handle::try_current().is_err() {
            return Err(self.outside_runtime());
        }
        let mut first_failure = None;
        let mut pause = Duration::ZERO;
        let mut was_lost = false;
        loop {
            let fault = match attempt().await {
                Ok(value) => return Ok(value),
                Err(fault) => fault,
            };
            let connector = self.0.connector();
            was_lost |= fault.kind == Kind::Lost;
            let retry_time = match fault.kind {
                Kind::Refused | Kind::Misconfigured => Duration::ZERO,
                Kind::Lost if !connector.was_reached.load(Relaxed) => Duration::ZERO,
                // Only in a failover is a promotion to be expected.
                Kind::ReadOnly if !was_lost && !connector.expects_promotion() => STANDBY_RETRY_TIME,
                _ => RETRY_TIME,
            };
            if first_failure.get_or_insert_with(Instant::now).elapsed() >= retry_time {
                let message = self.explain(&fault.cause);
                return Err(match fault.kind {
                    Kind::Misconfigured => LinkError::Misconfigured(message),
                    Kind::ReadOnly if connector.primary.borrow().is_none() => {
                        LinkError::Misconfigured(message)
                    }
                    Kind::Refused => LinkError::Refused(message),
                    _ => LinkError::Failed(message),
                });
            }
            if !pause.is_zero() {
                sleep(pause).await;
            }
            pause = (pause * 2).clamp(Duration::from_millis(2), LONGEST_PAUSE);
        }
    }

    fn outside_runtime(&self) -> LinkError {
        LinkError::Failed(self.explain("it can be used only within a running tokio runtime"))
    }

    /// For an answer that cannot be read. The cause would quote it.
    pub fn malformed(&self) -> LinkError {
        LinkError::Failed(
            self.explain("an answer has the wrong form: has the schema been altered?"),
        )
    }
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().into_owned())
}
