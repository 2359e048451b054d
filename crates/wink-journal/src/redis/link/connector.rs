//! Keeping a link connected, whether or not it has anything to say.
//!
//! A hold shows as a subscriber on the node that has the run. So a link comes back to a server as
//! soon as it can.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use wink_core::BoxFuture;

use super::address::Address;
use super::fault::{CommandError, Kind};
use super::session::Session;
use crate::signals::Signals;

const ROUND: Duration = Duration::from_secs(5);
const ROUND_WHEN_DOWN: Duration = Duration::from_millis(100);

type Connecting = Shared<BoxFuture<'static, Result<Arc<Session>, CommandError>>>;

pub(super) struct Connector {
    pub(super) address: Address,
    /// The channel that only this link joins.
    pub(super) channel: String,
    pub(super) signals: Arc<Signals>,
    pub(super) was_reached: AtomicBool,
    session: Mutex<Option<Connecting>>,
    /// The primaries that a cluster last had.
    known: Mutex<std::collections::BTreeSet<super::address::Host>>,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl Connector {
    pub(super) fn new(address: Address, channel: String) -> Self {
        let (signals, was_reached, session, known, task) = Default::default();
        Self { address, channel, signals, was_reached, session, known, task }
    }

    /// The open session. All who ask meanwhile share one attempt to connect.
    pub(super) async fn session(self: &Arc<Self>) -> Result<Arc<Session>, CommandError> {
        let connecting = {
            let mut current = self.session.lock();
            match current.as_ref().map(|connecting| (connecting, connecting.peek())) {
                Some((_, Some(Ok(session)))) if session.is_open() => {
                    return Ok(Arc::clone(session));
                }
                Some((connecting, None)) => connecting.clone(),
                _ => {
                    // In a task, so that a caller which is not being polled holds up no other.
                    let task = tokio::spawn(Arc::clone(self).connect());
                    current
                        .insert(task.map(|it| it.map_err(CommandError::lost)?).boxed().shared())
                        .clone()
                }
            }
        };
        connecting.await
    }

    async fn connect(self: Arc<Self>) -> Result<Arc<Session>, CommandError> {
        let known = self.known.lock().clone();
        let session = Session::connect(&self.address, known, &self.signals).await?;
        match self.announce(&session).await {
            // The other nodes of a cluster can be used while one is down.
            Err(fault) if !session.is_cluster() || fault.kind == Kind::Misconfigured => {
                return Err(fault);
            }
            _ => self.signals.raise_all(),
        }
        self.was_reached.store(true, Relaxed);
        let mut task = self.task.lock();
        if task.as_ref().is_none_or(JoinHandle::is_finished) {
            *task = Some(tokio::spawn(keep(Arc::downgrade(&self), Arc::clone(&self.signals))));
        }
        Ok(Arc::new(session))
    }

    /// As [`Session::announce`]. Listeners look again if the cluster has changed.
    pub(super) async fn announce(&self, session: &Session) -> Result<(), CommandError> {
        let announced = session.announce(&self.address, &self.channel).await;
        if announced.as_ref().is_err_and(|fault| fault.kind == Kind::Misconfigured) {
            session.close();
        }
        if session.is_cluster() {
            let primaries = session.primaries();
            if std::mem::replace(&mut *self.known.lock(), primaries.clone()) != primaries {
                self.signals.raise_all();
            }
        }
        announced
    }

    /// Says whether every primary is up.
    async fn check_health(self: &Arc<Self>) -> bool {
        let Ok(session) = self.session().await else { return false };
        session.leave_unheard(&self.signals).await;
        !session.is_cluster() || self.announce(&session).await.is_ok()
    }
}

/// Checks the connections until their link is dropped.
fn keep(connector: Weak<Connector>, signals: Arc<Signals>) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        let mut was_lost = false;
        while let Some(connector) = connector.upgrade() {
            let is_up = connector.check_health().await;
            drop(connector);
            if is_up && was_lost {
                signals.raise_all();
            }
            was_lost = !is_up || timeout(ROUND, signals.lost.notified()).await.is_ok();
            sleep(ROUND_WHEN_DOWN).await;
        }
    })
}
