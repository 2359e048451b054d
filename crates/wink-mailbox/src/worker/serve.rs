//! One worker's loop: it takes as many requests as it has room for.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Worker;
use super::service::Stop;
use super::verdict::SOON;
use crate::{Envelope, Result};

/// The longest that the loop waits for anything but its broker, and so how often it shows life.
const BEAT: Duration = Duration::from_secs(1);
/// The same while draining, when the end must be noticed soon.
const DRAINING_BEAT: Duration = Duration::from_millis(100);
/// How long after the grace runs may take to be handed back.
const HANDING_BACK: Duration = Duration::from_secs(3);
/// The failures in a row after which draining gives up.
const MAX_FAILURES: u32 = 5;

impl<O: Send + 'static> Worker<O> {
    pub(super) async fn serve(self, stop: Stop) -> Result<()> {
        let worker = Arc::new(self);
        let mut tasks = JoinSet::new();
        let deadline = async {
            stop.wait().await;
            sleep(worker.grace.saturating_add(HANDING_BACK)).await;
        };
        let served = async {
            if worker.drains {
                worker.wake_parked(true).await;
            }
            let taken = tokio::select! {
                taken = worker.take_requests(&mut tasks, &stop) => taken,
                never = worker.keep_waking_parked() => match never {},
            };
            worker.gauges.set_ready(false);
            while !tasks.is_empty() {
                worker.gauges.beat();
                _ = timeout(BEAT, tasks.join_next()).await;
            }
            taken
        };
        let result = tokio::select! {
            result = served => result,
            () = deadline => {
                tracing::warn!(event = "worker.stop_forced", "stopping without handing back: requests return when their leases end");
                Ok(())
            }
        };
        worker.gauges.end();
        result
    }

    async fn take_requests(self: &Arc<Self>, tasks: &mut JoinSet<()>, stop: &Stop) -> Result<()> {
        let mut failures = 0;
        while !stop.is_requested() {
            self.gauges.beat();
            while tasks.try_join_next().is_some() {}
            let room = self.concurrency - u32::try_from(tasks.len()).unwrap_or(self.concurrency);
            if room == 0 {
                if timeout(BEAT, tasks.join_next()).await.is_err() {
                    let reached = timeout(3 * BEAT, self.mailbox.counts()).await;
                    self.gauges.set_ready(matches!(reached, Ok(Ok(_))));
                }
                continue;
            }
            let polled = self.poll(room, tasks, stop).await;
            self.gauges.set_ready(polled.is_ok());
            failures = if polled.is_ok() { 0 } else { failures + 1 };
            match polled {
                Ok(true) => break,
                Ok(false) => {}
                Err(error) if self.drains && failures >= MAX_FAILURES => return Err(error),
                Err(error) => {
                    tracing::warn!(event = "queue.receive_failed", queue = self.mailbox.name(), %error, "cannot receive");
                    sleep(BEAT).await;
                }
            }
        }
        Ok(())
    }

    /// Starts on up to `room` requests, and gives whether the worker is done. A stop does not cut
    /// this short, as what it had leased would be held up.
    async fn poll(
        self: &Arc<Self>,
        room: u32,
        tasks: &mut JoinSet<()>,
        stop: &Stop,
    ) -> Result<bool> {
        let wait = if self.drains { DRAINING_BEAT } else { BEAT };
        let (mut admitted, mut releases) = (Vec::new(), Vec::new());
        for delivery in self.mailbox.receive(room, wait).await? {
            let is_suspect = self.is_suspect(delivery.envelope());
            match is_suspect
                .then(|| Arc::clone(&self.suspect_permit).try_acquire_owned())
                .transpose()
            {
                Ok(permit) => admitted.push((delivery, permit)),
                Err(_) => releases.push(delivery.release(SOON)),
            }
        }
        // Before anything runs that may end the process. One that fails returns with its lease.
        join_all(releases).await;
        for (delivery, permit) in admitted {
            tasks.spawn(Arc::clone(self).handle(delivery, permit, stop.clone()));
        }
        Ok(self.drains && tasks.is_empty() && self.mailbox.counts().await?.is_drained())
    }

    /// Whether this is the last attempt, after workers have died with it more than once. Requests
    /// that died together come back together, so these take turns, or one could make dead letters of them all.
    fn is_suspect(&self, message: &Envelope) -> bool {
        message.attempts == self.max_attempts && message.attempts > 2 && message.error.is_none()
    }
}
