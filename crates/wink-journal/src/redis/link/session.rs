//! The connections to a server or a cluster: one for commands, and one for subscriptions.
//!
//! They are apart because a server cuts off a subscriber that has 32 MiB of replies waiting. The
//! `redis` crate routes each command within a cluster. It is told never to retry, since only the
//! link knows what a lost answer means for a script.

use std::collections::{BTreeSet, HashSet};
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClientBuilder;
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};
use redis::{AsyncConnectionConfig, Client, Cmd, Msg, PushInfo, PushKind, RedisResult, Value, cmd};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::address::{Address, Host};
use super::fault::{CommandError, Kind};
use super::settings;
use crate::signals::Signals;

type Result<T, E = CommandError> = std::result::Result<T, E>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a server may answer nobody.
const SILENT_SECONDS: u64 = 15;

/// Which node a command is for. A lone server gets them all.
#[derive(Clone)]
pub(super) enum Target<'a> {
    /// The primary that has this key.
    Key(&'a str),
    Node(Host),
    /// The node to which a key is moving, which must first be sent `ASKING`.
    Importing(Host),
}

#[derive(Clone)]
enum Connection {
    Lone(MultiplexedConnection),
    Cluster(ClusterConnection),
}

pub(super) struct Session {
    commands: Connection,
    subscriber: Connection,
    /// The channels that it has joined, apart from the link's own.
    channels: tokio::sync::Mutex<HashSet<String>>,
    primaries: Mutex<BTreeSet<Host>>,
    /// Those that answered when their replicas were last counted.
    reached: Mutex<BTreeSet<Host>>,
    replies: AtomicU64,
    pub(super) health: Arc<Health>,
}

/// What a session has seen of its connections and servers.
#[derive(Debug, Default)]
pub(super) struct Health {
    is_closed: AtomicBool,
    breaks: AtomicU64,
    has_seen_replicas: AtomicBool,
}

impl Health {
    pub(super) fn has_seen_replicas(&self) -> bool {
        self.has_seen_replicas.load(Relaxed)
    }

    /// A number that grows whenever a connection ends. A cluster's session outlasts that.
    pub(super) fn breaks(&self) -> u64 {
        self.breaks.load(Relaxed)
    }

    fn note_break(&self, closes: bool) {
        self.breaks.fetch_add(1, Relaxed);
        self.is_closed.fetch_or(closes, Relaxed);
    }
}

impl Session {
    /// Connects to the server at `address` or, if that is part of a cluster, to all of it. `known`
    /// are the nodes that the cluster had before.
    pub(super) async fn connect(
        address: &Address,
        mut known: BTreeSet<Host>,
        signals: &Arc<Signals>,
    ) -> Result<Self> {
        let listener = |health: &Arc<Health>, is_lone: bool| {
            let (signals, health) = (Arc::clone(signals), Arc::clone(health));
            move |push: PushInfo| {
                if push.kind == PushKind::Disconnection {
                    health.note_break(is_lone);
                    signals.lost.notify_one();
                } else if let Some(message) = Msg::from_push_info(push) {
                    signals.raise(&String::from_utf8_lossy(message.get_payload_bytes()));
                }
                Ok::<(), Infallible>(())
            }
        };
        let session = |commands, subscriber, primaries, health| Self {
            commands,
            subscriber,
            channels: tokio::sync::Mutex::default(),
            primaries: Mutex::new(primaries),
            reached: Mutex::default(),
            replies: AtomicU64::new(0),
            health,
        };
        if known.is_empty() {
            let health = Arc::default();
            let config = || config().set_push_sender(listener(&health, true));
            let mut commands = dial(address, &address.host, &config()).await?;
            if !is_cluster(&mut commands).await? {
                let subscriber = Connection::Lone(dial(address, &address.host, &config()).await?);
                let hosts = [address.host.clone()].into();
                return Ok(session(Connection::Lone(commands), subscriber, hosts, health));
            }
        }
        let health = Arc::default();
        known.insert(address.host.clone());
        let mut builder = ClusterClientBuilder::new(
            known.iter().map(|host| address.of(host)).collect::<RedisResult<Vec<_>>>()?,
        )
        .retries(0)
        .max_connection_attempts(std::num::NonZeroUsize::MIN)
        .connection_timeout(CONNECT_TIMEOUT)
        .response_timeout(Duration::from_secs(SILENT_SECONDS))
        .push_sender(listener(&health, false));
        if let Some(tls) = &address.tls {
            builder = builder.certs(tls.certificates()?);
        }
        let client = builder.build()?;
        let connect = async || {
            client.get_async_connection().await.map(Connection::Cluster).map_err(CommandError::lost)
        };
        Ok(session(connect().await?, connect().await?, known, health))
    }

    pub(super) fn is_open(&self) -> bool {
        !self.health.is_closed.load(Relaxed)
    }

    pub(super) fn close(&self) {
        self.health.note_break(true);
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.commands, Connection::Cluster(_))
    }

    pub(super) fn primaries(&self) -> BTreeSet<Host> {
        self.primaries.lock().clone()
    }

    pub(super) async fn send(&self, command: Cmd, target: Target<'_>) -> Result<Value> {
        self.answered(self.commands.clone().send(command, target)).await
    }

    /// Subscribes to the channel `own` on every primary, where it shows that this link's holds are
    /// alive, and checks their settings. Gives the first fault, once it has tried them all.
    pub(super) async fn announce(&self, address: &Address, own: &str) -> Result<()> {
        if self.is_cluster() {
            self.find_primaries(own).await;
        }
        let announce = async |host: Host| {
            self.subscribe("SUBSCRIBE", own, Target::Node(host.clone())).await?;
            if address.is_durable {
                settings::check(self.send(settings::query(), Target::Node(host.clone())).await)?;
                // After a write, its server may be gone before it can be asked.
                self.count_replicas(host).await?;
            }
            Ok(())
        };
        let faults = join_all(self.primaries().into_iter().map(announce)).await.into_iter();
        // A node that is down must not hide one that would lose writes.
        let worst =
            faults.filter_map(Result::<()>::err).max_by_key(|it| it.kind == Kind::Misconfigured);
        worst.map_or(Ok(()), Err)
    }

    /// How many replicas of the primary `host` are online.
    pub(super) async fn count_replicas(&self, host: Host) -> Result<usize> {
        let info = cmd("INFO").arg("replication").take();
        let info = self.send(info, Target::Node(host.clone())).await;
        let mut reached = self.reached.lock();
        if !info.as_ref().is_err_and(|fault| fault.kind == Kind::Lost) {
            reached.insert(host);
        } else if reached.remove(&host) {
            // The client gives the error before it tells of the disconnection.
            self.health.note_break(!self.is_cluster());
        }
        let info = redis::from_redis_value::<String>(info.map_err(settings::explain_refusal)?);
        let count = info.map_err(redis::RedisError::from)?.matches("state=online").count();
        self.health.has_seen_replicas.fetch_or(count > 0, Relaxed);
        Ok(count)
    }

    /// Joins the channel `key` on that key's node.
    pub(super) async fn join(&self, key: &str) -> Result<()> {
        let mut channels = self.channels.lock().await;
        // In a cluster the key may have moved, or its node come back.
        if self.is_cluster() || !channels.contains(key) {
            self.subscribe("SUBSCRIBE", key, Target::Key(key)).await?;
            channels.insert(key.to_owned());
        }
        Ok(())
    }

    /// Leaves the channels to which nothing listens any more.
    pub(super) async fn leave_unheard(&self, signals: &Signals) {
        let mut channels = self.channels.lock().await;
        for key in channels.extract_if(|key| !signals.is_heard(key)).collect::<Vec<_>>() {
            _ = self.subscribe("UNSUBSCRIBE", &key, Target::Key(&key)).await;
        }
    }

    async fn subscribe(&self, verb: &str, channel: &str, target: Target<'_>) -> Result<()> {
        self.answered(self.subscriber.clone().send(cmd(verb).arg(channel).take(), target))
            .await
            .map(drop)
    }

    /// Asks the known nodes in turn for the cluster's primaries.
    async fn find_primaries(&self, any_key: &str) {
        let nodes = self.primaries().into_iter().map(Target::Node);
        for node in [Target::Key(any_key)].into_iter().chain(nodes) {
            let answer = self.send(cmd("CLUSTER").arg("SLOTS").take(), node).await;
            let Ok(Value::Array(ranges)) = answer else { continue };
            let asked = self.primaries().pop_first();
            let primary = |range: &Value| {
                let [name, port, ..] = range.as_sequence()?.get(2)?.as_sequence()? else {
                    return None;
                };
                let name = redis::from_redis_value_ref::<String>(name).unwrap_or_default();
                Some(asked.as_ref()?.peer(&name, redis::from_redis_value_ref(port).ok()?))
            };
            if let Some(found) = ranges
                .iter()
                .map(primary)
                .collect::<Option<BTreeSet<_>>>()
                .filter(|it| !it.is_empty())
            {
                *self.primaries.lock() = found;
                return;
            }
        }
    }

    /// Waits for `answer` for as long as the server is answering anybody. Seconds are counted one
    /// by one, so that a process which was suspended does not blame the server.
    async fn answered(&self, answer: impl Future<Output = RedisResult<Value>>) -> Result<Value> {
        let mut answer = pin!(answer);
        let mut replies = self.replies.load(Relaxed);
        let mut silent = 0;
        while silent < SILENT_SECONDS {
            match timeout(Duration::from_secs(1), &mut answer).await {
                Ok(Err(error)) if error.is_timeout() => break,
                Ok(answer) => {
                    self.replies.fetch_add(1, Relaxed);
                    return Ok(answer?.extract_error()?);
                }
                Err(_) => {}
            }
            let before = std::mem::replace(&mut replies, self.replies.load(Relaxed));
            silent = if before == replies { silent + 1 } else { 0 };
        }
        self.close();
        Err(CommandError::lost(format!("no answer in {SILENT_SECONDS}s")))
    }
}

impl Connection {
    async fn send(self, command: Cmd, target: Target<'_>) -> RedisResult<Value> {
        let node = |Host { name, port }| SingleNodeRoutingInfo::ByAddress { host: name, port };
        match (self, target) {
            (Self::Lone(mut server), _) => server.send_packed_command(&command).await,
            (Self::Cluster(mut cluster), Target::Key(key)) => {
                let route =
                    SingleNodeRoutingInfo::SpecificNode(Route::with_key(key, SlotAddr::Master));
                cluster.route_command(command, RoutingInfo::SingleNode(route)).await
            }
            (Self::Cluster(mut cluster), Target::Node(host)) => {
                cluster.route_command(command, RoutingInfo::SingleNode(node(host))).await
            }
            (Self::Cluster(mut cluster), Target::Importing(host)) => {
                let mut both = redis::pipe();
                both.cmd("ASKING").add_command(command);
                let mut answers = cluster.route_pipeline(both, 1, 1, node(host)).await?;
                Ok(answers.pop().unwrap_or(Value::Nil))
            }
        }
    }
}

async fn is_cluster(server: &mut MultiplexedConnection) -> Result<bool> {
    let hello = cmd("HELLO");
    let answer: Value =
        timeout(CONNECT_TIMEOUT, hello.query_async(server)).await.map_err(CommandError::lost)??;
    let cluster = Value::BulkString(b"cluster".to_vec());
    Ok(answer.as_map_iter().into_iter().flatten().any(|(_, value)| *value == cluster))
}

fn config() -> AsyncConnectionConfig {
    // A bounded buffer keeps its free places for the callers that waited first, and one of those
    // may not be polled until a later call is answered.
    let config = AsyncConnectionConfig::new().set_connection_timeout(Some(CONNECT_TIMEOUT));
    config.set_response_timeout(None).set_pipeline_buffer_size(Semaphore::MAX_PERMITS)
}

async fn dial(
    address: &Address,
    host: &Host,
    config: &AsyncConnectionConfig,
) -> Result<MultiplexedConnection> {
    let client = match &address.tls {
        Some(tls) => Client::build_with_tls(address.of(host)?, tls.certificates()?),
        None => Client::open(address.of(host)?),
    };
    Ok(client?.get_multiplexed_async_connection_with_config(config).await?)
}
