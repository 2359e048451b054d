//! The way to a Redis server or cluster: connecting, routing and retrying. It is public only so
//! that `wink-mailbox` can share it, and may change in any release.

#![allow(clippy::missing_errors_doc, reason = "every error is a message that names the server")]

mod address;
mod connector;
mod fault;
mod replicas;
mod session;
mod settings;
mod tls;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use redis::{Cmd, FromRedisValue, ToRedisArgs, Value};
use tokio::time::{Instant, sleep};
use wink_core::RunId;

use self::address::Address;
use self::connector::Connector;
pub use self::fault::LinkError;
use self::fault::{CommandError, Kind};
pub use self::replicas::Replication;
use self::session::{Session, Target};
pub use crate::signals::Listener;

/// The layout of runs and queues.
const FORMAT: u32 = 1;
/// How long a command is retried, from its first failure.
const RETRY_TIME: Duration = Duration::from_secs(30);
/// How long a name may take to lead to the new primary, before a replica is blamed on the URL.
const REPLICA_RETRY_TIME: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// A Lua script. Ahead of its own arguments it gets a token that is unique to the call, and `1` if
/// an earlier attempt at that call may have run, or else `0`.
#[derive(Debug)]
pub struct Script {
    source: &'static str,
    hash: OnceLock<String>,
}

impl Script {
    /// The script with this text.
    pub const fn new(source: &'static str) -> Self {
        Self { source, hash: OnceLock::new() }
    }

    fn hash(&self) -> &str {
        self.hash.get_or_init(|| redis::Script::new(self.source).get_hash().to_owned())
    }
}

/// Clones share their connections, which close with the last.
#[derive(Clone, derive_more::Debug)]
#[debug("Link({})", self.0.connector.address.host)]
pub struct Link(Arc<Inner>);

struct Inner {
    connector: Arc<Connector>,
    name: RunId,
    tokens: AtomicU64,
    is_format_known: AtomicBool,
    replication: tokio::sync::Mutex<Option<replicas::Check>>,
}

/// What the attempts at one command have shown.
#[derive(Clone, Copy, Default)]
struct History {
    may_have_run: bool,
    lacks_script: bool,
}

impl Link {
    /// Checks `url`. The first command connects.
    pub fn open(url: &str) -> Result<Self, LinkError> {
        let address = Address::parse(url)?;
        let name = RunId::random().map_err(|cause| LinkError::Failed(cause.to_string()))?;
        let channel = format!("{}:handle:{name}", address.prefix);
        let (tokens, is_format_known, replication) = Default::default();
        let connector = Arc::new(Connector::new(address, channel));
        Ok(Self(Arc::new(Inner { connector, name, tokens, is_format_known, replication })))
    }

    /// The key or channel `name`, under the URL's prefix.
    pub fn key(&self, name: impl fmt::Display) -> String {
        format!("{}:{name}", self.0.connector.address.prefix)
    }

    /// The channel that has a subscriber on each node for as long as this link lives.
    pub fn channel(&self) -> &str {
        &self.0.connector.channel
    }

    /// Text that no link gives again.
    pub fn token(&self) -> String {
        format!("{}{:x}", self.0.name, self.0.tokens.fetch_add(1, Relaxed))
    }

    /// `cause`, with the server's name.
    pub fn explain(&self, cause: impl fmt::Display) -> String {
        self.0.connector.address.explain(&cause.to_string())
    }

    /// Hears the messages whose payload is `topic`, and whenever some may have been missed.
    pub fn listen(&self, topic: &str) -> Listener {
        self.0.connector.signals.listen(topic)
    }

    /// Joins the channel `key` on that key's node, until nothing [listens](Self::listen) to it.
    pub async fn join(&self, key: &str) {
        // If the connection is down, listeners hear when it is back.
        if let Ok(session) = self.0.connector.session().await {
            _ = session.join(key).await;
        }
    }

    /// Runs `script` on `keys`, which share a slot.
    pub async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        keys: &[String],
        args: &(impl ToRedisArgs + Sync),
    ) -> Result<T, LinkError> {
        self.check_format().await?;
        let token = self.token();
        let key = keys.first().map_or("", String::as_str);
        let command = |history: History| {
            let (name, script) = if history.lacks_script {
                ("EVAL", script.source)
            } else {
                ("EVALSHA", script.hash())
            };
            let mut command = redis::cmd(name);
            command.arg(script).arg(keys.len()).arg(keys);
            command.arg(&token).arg(history.may_have_run).arg(args);
            command
        };
        self.request(Target::Key(key), command).await
    }

    /// Sends a `command` about `key`, which must be harmless to repeat.
    pub async fn send<T: FromRedisValue>(&self, key: &str, command: Cmd) -> Result<T, LinkError> {
        self.check_format().await?;
        self.request(Target::Key(key), |_| command.clone()).await
    }

    /// The keys that match `pattern`, some perhaps twice. This walks every key of every node.
    pub async fn scan(&self, pattern: &str) -> Result<Vec<String>, LinkError> {
        self.check_format().await?;
        let mut found = Vec::new();
        for host in self.reach().await?.primaries() {
            let mut cursor = Some(0);
            while let Some(at) = cursor {
                let scan = |_| redis::cmd("SCAN").arg((at, "MATCH", pattern, "COUNT", 5000)).take();
                let (next, keys): (u64, Vec<String>) =
                    self.request(Target::Node(host.clone()), scan).await?;
                found.extend(keys);
                cursor = (next != 0).then_some(next);
            }
        }
        Ok(found)
    }

    /// Reads an answer.
    pub fn parse<T: FromRedisValue>(&self, answer: Value) -> Result<T, LinkError> {
        // The cause would quote the answer, which may be a whole journal.
        let fault = "an answer has the wrong form: does another program use this `prefix`?";
        T::from_redis_value(answer).map_err(|_| LinkError::Failed(self.explain(fault)))
    }

    async fn check_format(&self) -> Result<(), LinkError> {
        if self.0.is_format_known.load(Relaxed) {
            return Ok(());
        }
        if tokio::runtime::Handle::try_current().is_err() {
            return Err(LinkError::Failed(
                self.explain("it can be used only within a tokio runtime"),
            ));
        }
        let key = self.key("format");
        let mut format: Option<u32> =
            self.request(Target::Key(&key), |_| redis::cmd("GET").arg(&key).take()).await?;
        if format.is_none() {
            let set = |_| redis::cmd("SET").arg((&key, FORMAT, "NX", "GET")).take();
            format = self.request(Target::Key(&key), set).await?;
        }
        if let Some(newer) = format.filter(|format| *format > FORMAT) {
            let problem = format!("its data has format {newer}, and this wink reads {FORMAT}");
            return Err(LinkError::Misconfigured(self.explain(format!("{problem}: upgrade wink"))));
        }
        self.0.is_format_known.store(true, Relaxed);
        Ok(())
    }

    /// Waits for the server as any command does.
    async fn reach(&self) -> Result<Arc<Session>, LinkError> {
        self.request::<Value>(Target::Key(self.channel()), |_| redis::cmd("PING")).await?;
        self.0.connector.session().await.map_err(|fault| self.give_up(&fault))
    }

    /// Sends a command until it is answered, refused, or has failed for too long.
    async fn request<T: FromRedisValue>(
        &self,
        usual: Target<'_>,
        command: impl Fn(History) -> Cmd,
    ) -> Result<T, LinkError> {
        let connector = &self.0.connector;
        let mut history = History::default();
        let mut first_failure = None;
        let mut target = usual.clone();
        let mut pause = Duration::ZERO;
        loop {
            let fault = match connector.session().await {
                Ok(session) => match session.send(command(history), target).await {
                    Ok(answer) => return self.parse(answer),
                    Err(fault) => {
                        history.may_have_run |= fault.kind == Kind::Lost;
                        match fault.kind {
                            // The key's new node must see this link's holds before it is given one.
                            Kind::Lost | Kind::Moved | Kind::Ask(_) if session.is_cluster() => {
                                _ = Box::pin(connector.announce(&session)).await;
                            }
                            Kind::Lost | Kind::ReadOnly => session.close(),
                            _ => {}
                        }
                        fault
                    }
                },
                Err(fault) => fault,
            };
            let retry_time = match fault.kind {
                Kind::Refused | Kind::Misconfigured => Duration::ZERO,
                Kind::Lost if !connector.was_reached.load(Relaxed) => Duration::ZERO,
                Kind::ReadOnly => REPLICA_RETRY_TIME,
                _ => RETRY_TIME,
            };
            if first_failure.get_or_insert_with(Instant::now).elapsed() >= retry_time {
                return Err(self.give_up(&fault));
            }
            if !pause.is_zero() {
                sleep(pause).await;
            }
            pause = (pause * 2).clamp(Duration::from_millis(1), LONGEST_PAUSE);
            history.lacks_script |= fault.kind == Kind::NoScript;
            target = match &fault.kind {
                Kind::Ask(to) => connector
                    .address
                    .host
                    .redirected(to)
                    .map_or_else(|| usual.clone(), Target::Importing),
                _ => usual.clone(),
            };
        }
    }

    fn give_up(&self, fault: &CommandError) -> LinkError {
        let message = self.explain(&fault.cause);
        match fault.kind {
            Kind::Misconfigured | Kind::ReadOnly => LinkError::Misconfigured(message),
            _ => LinkError::Failed(message),
        }
    }
}
