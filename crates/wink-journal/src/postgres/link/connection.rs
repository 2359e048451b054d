//! One connection to one server, with its settings and its prepared statements.

use std::collections::HashMap;
use std::fmt::Write;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::poll_fn;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};
use tokio_postgres::config::SslMode;
use tokio_postgres::{AsyncMessage, Client, Row, SimpleQueryMessage, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Address, Endpoint};
use super::fault::{Fault, Kind, POOLER};
use super::{Parameters, STEPS};
use crate::signals::Signals;

const OLDEST_VERSION: u32 = 14;
/// How long a connection may carry nothing while an answer is due.
pub(super) const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// What every session sets, whatever the server's defaults are.
pub(super) const SETTINGS: [(&str, &str); 18] = [
    // wink times its own statements, and a migration takes as long as it needs.
    ("statement_timeout", "0"),
    ("lock_timeout", "0"),
    ("default_transaction_isolation", "read committed"),
    // A commit that no standby has confirmed shows only as a warning.
    ("client_min_messages", "warning"),
    // A client that has vanished must lose its locks, and one that is only quiet must keep them.
    ("idle_in_transaction_session_timeout", "10s"),
    ("idle_session_timeout", "0"),
    ("tcp_keepalives_idle", "10"),
    ("tcp_keepalives_interval", "5"),
    ("tcp_keepalives_count", "3"),
    ("tcp_user_timeout", "25s"),
    // Each statement is planned once, and goes by an index even if its table was empty then.
    ("plan_cache_mode", "force_generic_plan"),
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("enable_indexonlyscan", "off"),
    ("enable_hashjoin", "off"),
    ("enable_mergejoin", "off"),
    ("max_parallel_workers_per_gather", "0"),
    ("jit", "off"),
];

/// A server as it was when a connection to it was made.
#[derive(Default)]
pub(super) struct Server {
    pub(super) is_standby: bool,
    pub(super) is_read_only: bool,
    /// When it started, which tells it from another at the same address.
    pub(super) identity: String,
}

/// A session with a server, whose `search_path` is wink's schema.
#[derive(derive_more::Debug)]
#[debug("Connection")]
pub struct Connection {
    client: Client,
    pub(super) server: Server,
    statements: Mutex<HashMap<String, Statement>>,
    tls: MakeRustlsConnect,
    driver: AbortHandle,
    /// Its sender is dropped when the connection ends.
    pub(super) ended: watch::Receiver<()>,
    /// Whether a commit has returned without waiting for the synchronous standbys.
    is_unconfirmed: Arc<AtomicBool>,
    is_abandoned: AtomicBool,
    /// When there was last something to send or to receive.
    last_traffic: Arc<Mutex<Instant>>,
}

impl Connection {
    /// Connects on behalf of the link named `handle`, and passes notifications to `signals`.
    pub(super) async fn open(
        address: &Address,
        endpoint: &Endpoint,
        handle: i64,
        signals: &Arc<Signals>,
    ) -> Result<Self, Fault> {
        let (first, second) = address.tls.ways(endpoint);
        // A file that cannot be read is no reason to do without TLS.
        let connect = |way| {
            let tls = address.tls.connector(way).map_err(Fault::misconfigured)?;
            Ok::<_, Fault>(Self::connect(address, endpoint, (way, tls), Arc::clone(signals)))
        };
        let mut connection = match (connect(first)?.await, second) {
            (Err(fault), Some(second)) if fault.kind == Kind::Misconfigured => {
                let is_telling = |other: &Fault| other.kind != Kind::Misconfigured;
                let second = connect(second)?.await;
                second.map_err(|other| if is_telling(&other) { other } else { fault })?
            }
            (connected, _) => connected?,
        };
        connection.server = connection.set_up(address, handle).await?;
        Ok(connection)
    }

    async fn connect(
        address: &Address,
        endpoint: &Endpoint,
        (way, tls): (SslMode, MakeRustlsConnect),
        signals: Arc<Signals>,
    ) -> Result<Self, Fault> {
        let mut config = address.config.clone();
        config.host(&endpoint.host).port(endpoint.port).ssl_mode(way);
        if let Some(address) = endpoint.address {
            config.hostaddr(address);
        }
        if let Some(password) = address.password(endpoint).map_err(Fault::misconfigured)? {
            config.password(password);
        }
        let (client, mut socket) = config.connect(tls.clone()).await?;
        let version = socket.parameter("server_version").unwrap_or_default();
        check_server(version, socket.parameter("server_encoding").unwrap_or("UTF8"))?;

        let is_unconfirmed = Arc::new(AtomicBool::new(false));
        let warned = Arc::clone(&is_unconfirmed);
        let (alive, ended) = watch::channel(());
        let last_traffic = Arc::new(Mutex::new(Instant::now()));
        let traffic = Arc::clone(&last_traffic);
        let driver = tokio::spawn(async move {
            // Only a request or a socket that is ready wakes this task, even within one large row.
            let mut messages = poll_fn(move |context| {
                *traffic.lock() = Instant::now();
                socket.poll_message(context)
            });
            while let Some(Ok(message)) = messages.next().await {
                match message {
                    AsyncMessage::Notification(heard) => signals.raise(heard.payload()),
                    AsyncMessage::Notice(notice)
                        if notice.routine() == Some("SyncRepWaitForLSN") =>
                    {
                        warned.store(true, SeqCst);
                    }
                    _ => {}
                }
            }
            drop((messages, alive));
        });
        let driver = driver.abort_handle();
        let (server, statements, is_abandoned) = Default::default();
        Ok(Self {
            client,
            server,
            statements,
            tls,
            driver,
            ended,
            is_unconfirmed,
            is_abandoned,
            last_traffic,
        })
    }

    async fn set_up(&self, address: &Address, handle: i64) -> Result<Server, Fault> {
        // This transaction began with the server's default, and a standby refuses `serializable`.
        let mut script = "SET transaction_isolation = 'read committed';".to_owned();
        for (name, value) in SETTINGS {
            _ = write!(script, "SET {name} = '{value}';");
        }
        // Only PostgreSQL 17 and later have a `transaction_timeout`.
        script += "SELECT pg_catalog.pg_is_in_recovery(), \
            pg_catalog.current_setting('transaction_read_only'), \
            extract(epoch FROM pg_catalog.pg_postmaster_start_time()), \
            pg_catalog.current_setting('wink.handle', true), \
            CASE WHEN pg_catalog.current_setting('transaction_timeout', true) <> '0' \
            THEN pg_catalog.set_config('transaction_timeout', '0', false) END;";
        let durability = if address.is_durable { "checked" } else { "unchecked" };
        let own = [
            ("wink.handle", &*handle.to_string()),
            ("wink.format", &STEPS.len().to_string()),
            ("wink.durability", durability),
        ];
        for (name, value) in own {
            _ = write!(script, "SET {name} = '{value}';");
        }
        _ = write!(script, "SET search_path = \"{}\", pg_temp", address.schema);
        let [standby, read_only, identity, earlier_handle] = self.script(&script).await?;
        if !earlier_handle.is_empty() {
            return Err(Fault::misconfigured(POOLER));
        }
        Ok(Server { is_standby: standby == "t", is_read_only: read_only == "on", identity })
    }

    /// Runs statements as one transaction in one round trip. Gives the first row as text, which is
    /// empty where there is no value.
    pub(super) async fn script<const N: usize>(&self, sql: &str) -> Result<[String; N], Fault> {
        let answer = self.wait(ANSWER_TIMEOUT, self.client.simple_query(sql)).await?;
        let row = answer.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some(row),
            _ => None,
        });
        let value = |at| row.and_then(|row| row.try_get(at).ok()?).unwrap_or_default().to_owned();
        Ok(std::array::from_fn(value))
    }

    /// Runs statements as one transaction in one round trip, for as long as they take.
    pub(super) async fn long_script(&self, sql: &str) -> Result<(), Fault> {
        self.wait(Duration::MAX, self.client.batch_execute(sql)).await
    }

    /// Runs one statement as a transaction of its own. It is prepared the first time.
    pub async fn query(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Fault> {
        self.query_within(ANSWER_TIMEOUT, sql, parameters).await
    }

    pub(super) async fn query_within(
        &self,
        patience: Duration,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Fault> {
        let answer = async {
            let known = self.statements.lock().get(sql).cloned();
            let statement = if let Some(statement) = known {
                statement
            } else {
                let statement = self.client.prepare(sql).await?;
                self.statements.lock().insert(sql.to_owned(), statement.clone());
                statement
            };
            self.client.query(&statement, parameters).await
        };
        self.wait(patience, answer).await
    }

    /// Gives up once the connection has carried nothing for `patience`.
    async fn wait<T>(
        &self,
        patience: Duration,
        answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Fault> {
        let mut answer = pin!(answer);
        let mut left = patience;
        let outcome = loop {
            let outcome = timeout(left, &mut answer).await;
            if outcome.is_ok() {
                break outcome;
            }
            left = patience.saturating_sub(self.last_traffic.lock().elapsed());
            if left.is_zero() {
                break outcome;
            }
        };
        match outcome {
            Ok(Ok(_)) if self.is_unconfirmed.swap(false, SeqCst) => Err(Fault::new(
                Kind::Lost,
                "no synchronous standby has confirmed the write: restore the standbys",
            )),
            Ok(answer) => Ok(answer?),
            Err(_) => {
                // Otherwise each attempt would leave a process waiting on the server.
                let (token, tls) = (self.client.cancel_token(), self.tls.clone());
                tokio::spawn(timeout(ANSWER_TIMEOUT, async move { token.cancel_query(tls).await }));
                let cause = format!(
                    "the server has not answered for {} seconds: \
                     check its load, its locks and its synchronous standbys",
                    patience.as_secs()
                );
                Err(Fault::new(Kind::Lost, cause))
            }
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_abandoned.load(SeqCst) || self.client.is_closed()
    }

    /// Ends the connection, without waiting for answers that are due.
    pub(super) fn close(&self) {
        self.is_abandoned.store(true, SeqCst);
        self.driver.abort();
    }
}

fn check_server(version: &str, encoding: &str) -> Result<(), Fault> {
    let major = version.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    if major.parse().is_ok_and(|major: u32| major < OLDEST_VERSION) {
        return Err(Fault::misconfigured(format!(
            "the server has version {major}: upgrade it to {OLDEST_VERSION} or later"
        )));
    }
    // `SQL_ASCII` stores the bytes that it is given.
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        return Err(Fault::misconfigured(format!(
            "the database's encoding, {encoding}, cannot hold all text: \
             create one with `createdb -E UTF8 -T template0`"
        )));
    }
    Ok(())
}
