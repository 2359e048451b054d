//! Several workers in one process, with one stop, one health server and one watchdog.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::task::JoinSet;
use wink_core::BoxFuture;

use super::gauges::Gauges;
use super::{Worker, health};
use crate::{MailboxError, Result};

type Loop = Box<dyn FnOnce(Stop) -> BoxFuture<'static, Result<()>> + Send>;
type FailureHook = Box<dyn FnOnce(&str) + Send>;

/// How many checks in a row a loop must miss. They are counted, not timed, so that a process which
/// was suspended as a whole is not taken for stuck.
const CHECKS: u32 = 4;

/// Runs [`Worker`]s together.
#[derive(Default, derive_more::Debug)]
#[must_use = "a service does nothing until it is run"]
#[debug("Service({:?})", self.loops.len())]
pub struct Service {
    loops: Vec<Loop>,
    gauges: Vec<Arc<Gauges>>,
    listener: Option<TcpListener>,
    watchdog: Option<(Duration, FailureHook)>,
}

/// Whether the service has been told to stop.
#[derive(Clone)]
pub(super) struct Stop(watch::Receiver<bool>);

impl Stop {
    pub(super) fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    pub(super) async fn wait(&self) {
        _ = self.0.clone().wait_for(|is_requested| *is_requested).await;
    }
}

impl Service {
    /// A service with no workers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a worker.
    pub fn worker<O: Send + 'static>(mut self, worker: Worker<O>) -> Self {
        self.gauges.push(Arc::clone(&worker.gauges));
        self.loops.push(Box::new(|stop| Box::pin(worker.serve(stop))));
        self
    }

    /// Serves `/health/live`, `/health/ready` and `/metrics` on `port` of loopback. With 0 the
    /// system [chooses](Self::health_address) one.
    ///
    /// # Errors
    ///
    /// Fails if the port is taken.
    pub fn health(self, port: u16) -> io::Result<Self> {
        self.health_at((Ipv4Addr::LOCALHOST, port).into())
    }

    /// As [`health`](Self::health), at any address. Whoever can reach it can read the metrics.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be bound.
    pub fn health_at(self, address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener: Some(listener), ..self })
    }

    /// Where health and metrics are served.
    pub fn health_address(&self) -> Option<SocketAddr> {
        self.listener.as_ref()?.local_addr().ok()
    }

    /// Calls `on_stuck` from a thread of its own, with the queue's name, once a worker's loop has been
    /// silent for `limit`, as when tools block every thread. It should end the process.
    ///
    /// A loop shows life each second, except while it waits for its broker, so allow a few minutes.
    pub fn watchdog(self, limit: Duration, on_stuck: impl FnOnce(&str) + Send + 'static) -> Self {
        Self { watchdog: Some((limit, Box::new(on_stuck))), ..self }
    }

    /// Works until `stop` completes, or all workers have drained their queues. After `stop`, each
    /// run finishes the model request or tool call that it has in hand, within its worker's
    /// [grace](Worker::grace), and is handed back for another worker to continue.
    ///
    /// # Errors
    ///
    /// Fails if a draining worker's broker keeps failing. Any other worker waits for it to recover.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let unusable = |cause| MailboxError::Backend(format!("cannot start the service: {cause}"));
        let gauges = Arc::<[_]>::from(self.gauges);
        let mut server = JoinSet::new();
        if let Some(listener) = self.listener {
            let listener = tokio::net::TcpListener::from_std(listener).map_err(unusable)?;
            server.spawn(axum::serve(listener, health::routes(Arc::clone(&gauges))).into_future());
        }
        let (_running, ended) = mpsc::channel();
        if let Some((limit, on_stuck)) = self.watchdog {
            let thread = std::thread::Builder::new().name("wink-watchdog".to_owned());
            thread.spawn(move || stuck(&gauges, limit, &ended).map(on_stuck)).map_err(unusable)?;
        }
        let (stopping, told) = watch::channel(false);
        let mut loops = join_all(self.loops.into_iter().map(|serve| serve(Stop(told.clone()))));
        let results = tokio::select! {
            results = &mut loops => results,
            () = stop => {
                stopping.send_replace(true);
                loops.await
            }
        };
        results.into_iter().collect()
    }
}

/// Waits for a loop to be silent for `limit`, and gives its queue, unless the service has `ended`.
fn stuck<'a>(loops: &'a [Arc<Gauges>], limit: Duration, ended: &Receiver<()>) -> Option<&'a str> {
    let mut seen = vec![(None, 0); loops.len()];
    while ended.recv_timeout(limit / CHECKS) == Err(RecvTimeoutError::Timeout) {
        for (gauges, (last, missed)) in loops.iter().zip(&mut seen) {
            let beat = *gauges.last_beat();
            (*missed, *last) =
                (if beat.is_some() && beat == *last { *missed + 1 } else { 0 }, beat);
            if *missed >= CHECKS {
                return Some(gauges.mailbox.name());
            }
        }
    }
    None
}
