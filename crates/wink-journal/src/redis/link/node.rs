//! The connections to one node: one for all commands, and one for subscriptions. They are apart
//! because a server cuts off a subscriber that has 32 MiB of replies waiting. They end together.

use std::collections::HashSet;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::{Either, select};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, Msg, PushInfo, Value};
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use wink_core::BoxFuture;

use super::address::{Address, Host};
use super::fault::Fault;
use super::signals::Signals;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a node may answer nobody. Seconds are counted one by one, so that a process which was
/// suspended does not blame the node.
const SILENT_SECONDS: u32 = 15;

pub(super) struct Node {
    commands: MultiplexedConnection,
    subscriber: MultiplexedConnection,
    /// The channels that it has joined, apart from the link's own.
    channels: Mutex<HashSet<String>>,
    replies: AtomicU64,
    driver: AbortHandle,
}

impl Node {
    /// Connects, and joins the channel `own` before any command can be sent.
    pub(super) async fn connect(
        address: &Address,
        host: &Host,
        own: &str,
        signals: &Arc<Signals>,
    ) -> Result<Self, Fault> {
        let connect = async {
            let (heard, ended) = (Arc::clone(signals), Arc::clone(signals));
            let hear = move |push: PushInfo| {
                if let Some(message) = Msg::from_push_info(push) {
                    heard.raise(&String::from_utf8_lossy(message.get_payload_bytes()));
                }
                Ok::<(), Infallible>(())
            };
            // A bounded buffer keeps its free places for the callers that waited first, and one of
            // those may not be polled until a later call is answered.
            let config = || {
                let config = AsyncConnectionConfig::new().set_response_timeout(None);
                config.set_pipeline_buffer_size(Semaphore::MAX_PERMITS)
            };
            let (commands, one) = dial(address, host, config()).await?;
            let (subscriber, other) = dial(address, host, config().set_push_sender(hear)).await?;
            let driver = tokio::spawn(async move {
                select(one, other).await;
                ended.lost.notify_one();
            });
            let (channels, replies) = Default::default();
            let node =
                Self { commands, subscriber, channels, replies, driver: driver.abort_handle() };
            node.subscriber.clone().subscribe(own).await?;
            if address.is_durable {
                super::settings::check(&mut node.commands.clone()).await?;
            }
            Ok(node)
        };
        let late = |_| Fault::lost(format!("no answer in {CONNECT_TIMEOUT:?}"));
        timeout(CONNECT_TIMEOUT, connect).await.map_err(late)?
    }

    pub(super) fn is_open(&self) -> bool {
        !self.driver.is_finished()
    }

    pub(super) fn close(&self) {
        self.driver.abort();
    }

    /// Sends `command`, after `ASKING` if it was redirected here for once.
    pub(super) async fn ask(&self, command: Cmd, is_asking: bool) -> Result<Value, Fault> {
        let mut connection = self.commands.clone();
        self.answered(async {
            if !is_asking {
                return connection.send_packed_command(&command).await?.extract_error();
            }
            let mut both = redis::pipe();
            both.cmd("ASKING").add_command(command);
            let mut answers = connection.send_packed_commands(&both, 1, 1).await?;
            answers.pop().unwrap_or(Value::Nil).extract_error()
        })
        .await
    }

    pub(super) async fn join(&self, channel: &str) -> Result<(), Fault> {
        let mut channels = self.channels.lock().await;
        if !channels.contains(channel) {
            self.answered(self.subscriber.clone().subscribe(channel)).await?;
            channels.insert(channel.to_owned());
        }
        Ok(())
    }

    /// Leaves the channels to which nothing listens any more.
    pub(super) async fn leave_unheard(&self, signals: &Signals) -> Result<(), Fault> {
        let mut channels = self.channels.lock().await;
        let unheard: Vec<_> = channels.extract_if(|channel| !signals.is_heard(channel)).collect();
        if unheard.is_empty() {
            return Ok(());
        }
        self.answered(self.subscriber.clone().unsubscribe(unheard)).await
    }

    /// Waits for `answer` for as long as the node is answering anybody.
    async fn answered<T>(
        &self,
        answer: impl Future<Output = redis::RedisResult<T>>,
    ) -> Result<T, Fault> {
        let (mut answer, mut replies, mut silent) = (pin!(answer), self.replies.load(Relaxed), 0);
        while silent < SILENT_SECONDS {
            if let Ok(answer) = timeout(Duration::from_secs(1), &mut answer).await {
                self.replies.fetch_add(1, Relaxed);
                return Ok(answer?);
            }
            let before = std::mem::replace(&mut replies, self.replies.load(Relaxed));
            silent = if before == replies { silent + 1 } else { 0 };
        }
        self.close();
        Err(Fault::lost(format!("no answer in {SILENT_SECONDS}s")))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.close();
    }
}

/// On a new connection, which has written nothing, `WAIT` counts the replicas that are online.
pub(super) async fn count_replicas(address: &Address, host: &Host) -> Option<usize> {
    let (mut connection, driver) = dial(address, host, AsyncConnectionConfig::new()).await.ok()?;
    let wait = redis::cmd("WAIT").arg((u16::MAX, 20)).take();
    match select(std::pin::pin!(wait.query_async(&mut connection)), driver).await {
        Either::Left((count, _)) => count.ok(),
        Either::Right(_) => None,
    }
}

/// A connection that has logged in, and the future that drives it.
async fn dial(
    address: &Address,
    host: &Host,
    config: AsyncConnectionConfig,
) -> Result<(MultiplexedConnection, BoxFuture<'static, ()>), Fault> {
    let stream = TcpStream::connect((&*host.name, host.port)).await.map_err(Fault::lost)?;
    stream.set_nodelay(true).map_err(Fault::lost)?;
    let Some(tls) = &address.tls else {
        let opened = MultiplexedConnection::new_with_config(&address.login, stream, config).await?;
        return Ok((opened.0, Box::pin(opened.1)));
    };
    let connector = tls.connector().map_err(Fault::refused)?;
    let name = ServerName::try_from(host.name.clone()).map_err(Fault::refused)?;
    let stream = connector.connect(name, stream).await.map_err(|cause| match cause.kind() {
        std::io::ErrorKind::InvalidData => Fault::refused(format!(
            "TLS failed ({cause}): if a private authority signed the certificate, add `?ca=FILE`"
        )),
        _ => Fault::lost(cause),
    })?;
    let opened = MultiplexedConnection::new_with_config(&address.login, stream, config).await?;
    Ok((opened.0, Box::pin(opened.1)))
}
