//! Waiting for the replicas to have what was written.
//!
//! `WAIT` answers only for the writes of its own connection. So a write whose connection breaks
//! before that is not confirmed: the next connection may even lead to a replica that never had it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep};

use super::address::Host;
use super::fault::Kind;
use super::session::{self, Health, Target};
use super::{Link, LinkError};

const TIMEOUT: Duration = Duration::from_secs(5);
/// `WAIT` holds up the connection that all runs share, so it is brief, and as long a pause follows.
const WAIT_MILLIS: u64 = 250;

/// What a link knows of the replicas.
#[derive(Default)]
pub(super) struct Replicas {
    /// They are counted before the first write too, as its server may be gone after it.
    first_count: OnceCell<()>,
    were_seen: AtomicBool,
    latest: Mutex<Option<Check>>,
}

/// A look at the replicas, which answers for all that was written before it began.
struct Check {
    began: Instant,
    /// A primary with a replica that was behind.
    behind: Option<Host>,
}

/// The connections that a write is about to use, and how often they had broken.
#[derive(Debug)]
pub struct Replication(Option<(Arc<Health>, u64)>);

impl Link {
    /// Comes before a write for which [`replicate`](Self::replicate) will wait.
    pub async fn prepare_replication(&self) -> Result<Replication, LinkError> {
        if !self.0.connector.address.is_durable {
            return Ok(Replication(None));
        }
        self.check_format().await?;
        let count = async || {
            for host in self.primaries().await? {
                self.count_replicas(&host).await?;
            }
            Ok::<_, LinkError>(())
        };
        self.0.replicas.first_count.get_or_try_init(count).await?;
        let session = match self.0.connector.session().await {
            Ok(session) => session,
            Err(_) => self.reach().await?,
        };
        Ok(Replication(Some((Arc::clone(&session.health), session.health.breaks()))))
    }

    /// Waits until the replicas have all that this handle has written since it prepared `replication`.
    pub async fn replicate(&self, replication: Replication) -> Result<(), LinkError> {
        let Some((health, breaks)) = replication.0 else { return Ok(()) };
        self.await_replicas().await?;
        if health.breaks() != breaks && self.0.replicas.were_seen.load(Relaxed) {
            let cause = "the connection broke before the replicas confirmed a write: try again";
            return Err(LinkError::Failed(self.explain(cause)));
        }
        Ok(())
    }

    async fn await_replicas(&self) -> Result<(), LinkError> {
        let asked = Instant::now();
        let mut latest = self.0.replicas.latest.lock().await;
        loop {
            match latest.as_ref().filter(|check| check.began > asked) {
                Some(Check { behind: None, .. }) => return Ok(()),
                Some(Check { behind: Some(host), began }) if *began > asked + TIMEOUT => {
                    return Err(LinkError::Failed(self.explain(format!(
                        "the write has taken effect, but a replica of {host} has not confirmed it: \
                         restore or remove that replica"
                    ))));
                }
                Some(_) => sleep(Duration::from_millis(WAIT_MILLIS)).await,
                None => {}
            }
            let began = Instant::now().max(asked + Duration::from_nanos(1));
            *latest = Some(Check { began, behind: self.find_behind().await? });
        }
    }

    async fn find_behind(&self) -> Result<Option<Host>, LinkError> {
        for host in self.primaries().await? {
            let replicas = self.count_replicas(&host).await?;
            let wait = |_| redis::cmd("WAIT").arg((replicas, WAIT_MILLIS)).take();
            if replicas > 0
                && self.request::<usize>(Target::Node(host.clone()), wait).await? < replicas
            {
                return Ok(Some(host));
            }
        }
        Ok(None)
    }

    /// How many replicas of the primary `host` are online.
    async fn count_replicas(&self, host: &Host) -> Result<usize, LinkError> {
        let info = |_| redis::cmd("INFO").arg("replication").take();
        let count = match self.retry(Target::Node(host.clone()), info).await {
            Ok(info) => self.parse::<String>(info)?.matches("state=online").count(),
            // A user without the right to ask can still count them.
            Err(fault) if fault.kind == Kind::Refused => {
                let count = session::count_replicas(&self.0.connector.address, host).await;
                count.ok_or_else(|| self.give_up(&fault))?
            }
            // The other nodes of a cluster can be used. If this one had the write, that is a break.
            Err(_) => 0,
        };
        self.0.replicas.were_seen.fetch_or(count > 0, Relaxed);
        Ok(count)
    }
}
