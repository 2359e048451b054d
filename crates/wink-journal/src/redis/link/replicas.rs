//! Waiting for the replicas to have what was written.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::address::Host;
use super::session::{self, Target};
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

impl Link {
    /// Waits until the replicas have all that this handle has written.
    pub async fn replicate(&self) -> Result<(), LinkError> {
        let asked = Instant::now();
        if !self.0.connector.address.is_durable {
            return Ok(());
        }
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

    async fn find_behind(&self) -> Result<Option<Host>, LinkError> {
        for host in self.primaries().await? {
            let info = |_| redis::cmd("INFO").arg("replication").take();
            let replicas = match self.request::<String>(Target::Node(host.clone()), info).await {
                Ok(info) => info.matches("state=online").count(),
                // A user without the right to ask can still count them.
                Err(_) => {
                    session::count_replicas(&self.0.connector.address, &host).await.unwrap_or(0)
                }
            };
            let wait = |_| redis::cmd("WAIT").arg((replicas, WAIT_MILLIS)).take();
            if replicas > 0
                && self.request::<usize>(Target::Node(host.clone()), wait).await? < replicas
            {
                return Ok(Some(host));
            }
        }
        Ok(None)
    }
}
