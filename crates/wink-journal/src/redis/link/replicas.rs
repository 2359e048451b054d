//! Waiting for the replicas to have what was written.
//!
//! `WAIT` answers only for the writes of its own connection. So a write whose connection breaks
//! before that is not confirmed: the next connection may even lead to a replica that never had it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::address::Host;
use super::fault::{CommandError, Kind};
use super::session::{Health, Target};
use super::{Link, LinkError};

const TIMEOUT: Duration = Duration::from_secs(5);
/// `WAIT` holds up the connection that all runs share, so it is brief, and as long a pause follows.
const WAIT_MILLIS: u64 = 250;

/// The latest look at the replicas, which answers for all that was written before it began.
pub(super) struct Check {
    began: Instant,
    /// A primary with a replica that was behind.
    behind: Option<Host>,
}

/// The connections that a write is about to use.
#[derive(Debug)]
pub struct Replication {
    health: Arc<Health>,
    earlier_breaks: u64,
}

impl Link {
    /// Comes before a write for which [`replicate`](Self::replicate) will wait. Gives nothing if the
    /// URL says not to wait.
    pub async fn prepare_replication(&self) -> Result<Option<Replication>, LinkError> {
        if !self.0.connector.address.is_durable {
            return Ok(None);
        }
        self.check_format().await?;
        let session = match self.0.connector.session().await {
            Ok(session) => session,
            Err(_) => self.reach().await?,
        };
        let health = Arc::clone(&session.health);
        Ok(Some(Replication { earlier_breaks: health.breaks(), health }))
    }

    /// Waits until the replicas have all that this handle has written since it prepared `replication`.
    pub async fn replicate(&self, replication: Replication) -> Result<(), LinkError> {
        let Replication { health, earlier_breaks } = replication;
        self.await_replicas().await?;
        if health.breaks() != earlier_breaks && health.has_seen_replicas() {
            let cause = "the connection broke before the replicas confirmed a write: try again";
            return Err(LinkError::Failed(self.explain(cause)));
        }
        Ok(())
    }

    async fn await_replicas(&self) -> Result<(), LinkError> {
        let asked = Instant::now();
        let mut latest = self.0.replication.lock().await;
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

    /// A server that is out of reach is passed over: if it had the write, its connection has broken.
    async fn find_behind(&self) -> Result<Option<Host>, LinkError> {
        let Ok(session) = self.0.connector.session().await else { return Ok(None) };
        for host in session.primaries() {
            let replicas = match session.count_replicas(host.clone()).await {
                Ok(0) | Err(CommandError { kind: Kind::Lost, .. }) => continue,
                Ok(replicas) => replicas,
                Err(CommandError { kind: Kind::Busy, .. }) => return Ok(Some(host)),
                Err(fault) => return Err(self.give_up(&fault)),
            };
            let wait = |_| redis::cmd("WAIT").arg((replicas, WAIT_MILLIS)).take();
            if self.request::<usize>(Target::Node(host.clone()), wait).await? < replicas {
                return Ok(Some(host));
            }
        }
        Ok(None)
    }
}
