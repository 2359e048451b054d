//! One delivery, from its lease to its settlement.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use wink_core::RunId;

use super::activity::Activity;
use super::attempt::Attempt;
use super::gauges::Counter;
use super::service::Stop;
use super::verdict::Verdict;
use super::{Response, Worker, outage};
use crate::{Delivery, MailboxError, Result};

/// How soon a waiting run is looked at again, in case whoever decided died before waking it.
const RECHECK: Duration = Duration::from_hours(1);
const MAX_BACKOFF: Duration = Duration::from_mins(15);

impl<O: Send + 'static> Worker<O> {
    /// A suspect keeps its `permit` until its first progress is recorded, or it is settled.
    pub(super) async fn handle(
        self: Arc<Self>,
        delivery: Delivery<Value>,
        mut permit: Option<OwnedSemaphorePermit>,
        stop: Stop,
    ) {
        let _active = self.gauges.activate();
        let envelope = delivery.envelope();
        let activity = Arc::new(Activity::default());
        let verdict = if envelope.attempts > self.max_attempts {
            Ok(Verdict::Dead(envelope.exhausted(self.max_attempts), None))
        } else {
            // In a task of its own, where neither a panic nor a blocked thread stops the renewals.
            let mut work = JoinSet::new();
            work.spawn(Attempt::new(&self, &delivery, &activity, stop).make());
            let verdict = tokio::select! {
                biased;
                Some(done) = work.join_next() => {
                    Ok(done.unwrap_or_else(|panic| Verdict::Retry(panic.to_string(), None)))
                }
                ended = self.keep(&delivery, &activity, &mut permit) => ended,
            };
            work.shutdown().await;
            verdict
        };
        let id = envelope.id.clone();
        let settled = async { self.settle(delivery, verdict?, activity.finished() > 0).await };
        // Boxed, as a request spends its time waiting for its run, and should be small then.
        match Box::pin(settled).await {
            Ok(counter) => self.gauges.count(counter),
            Err(MailboxError::LeaseLost(_)) => {
                tracing::warn!(
                    event = "lease.lost",
                    id,
                    "the lease is lost, so the request is left to its new holder"
                );
                self.gauges.count(Counter::LeaseLost);
            }
            Err(error) => {
                tracing::warn!(event = "request.settle_failed", id, %error, "cannot settle a request, so it will return");
            }
        }
    }

    /// Renews the lease until it is lost, or the work stalls.
    async fn keep(
        &self,
        delivery: &Delivery<Value>,
        activity: &Activity,
        permit: &mut Option<OwnedSemaphorePermit>,
    ) -> Result<Verdict> {
        let mut events = 0;
        let mut since = Instant::now();
        let is_retry = delivery.envelope().attempts > 1;
        loop {
            tokio::select! {
                () = sleep(self.lease / 3) => {}
                // A worker that dies next must not count against a request that gets on.
                () = activity.first_progress.notified(), if is_retry => {}
            }
            let finished = activity.finished();
            if activity.events() > events {
                (events, since) = (activity.events(), Instant::now());
            } else if since.elapsed() >= self.stall {
                let why = format!("it made no progress for {:?}", self.stall);
                return Ok(Verdict::Retry(why, None));
            }
            match delivery.renew(self.lease, finished > 0).await {
                Err(lost @ MailboxError::LeaseLost(_)) => return Err(lost),
                // The run may go on, since whoever takes it over fences it out of the journal.
                Err(error) => {
                    tracing::warn!(event = "lease.renewal_failed", id = delivery.envelope().id, %error, "cannot renew");
                }
                Ok(()) => drop(permit.take_if(|_| finished > 0)),
            }
        }
    }

    async fn settle(
        &self,
        delivery: Delivery<Value>,
        verdict: Verdict,
        has_progressed: bool,
    ) -> Result<Counter> {
        let attempt = if has_progressed { 1 } else { delivery.envelope().attempts };
        let id = delivery.envelope().id.clone();
        let max = self.max_attempts;
        let (mut why, run) = match verdict {
            Verdict::HandBack(delay) => {
                return delivery.release(delay).await.map(|()| Counter::HandedBack);
            }
            Verdict::Park(wait) => {
                tracing::warn!(
                    event = "request.parked",
                    id,
                    ?wait,
                    "the request is parked, as `max_cost_usd_per_day` is spent"
                );
                return delivery.park(wait).await.map(|()| Counter::DailyLimit);
            }
            Verdict::Postpone(why, run) => {
                let Some(wait) = outage::wait(&run, self.backoff, self.max_outage) else {
                    // So a dead letter that is sent again has its attempts, as any other does.
                    let why = format!("its provider has been out for {:?}: {why}", self.max_outage);
                    let verdict = Verdict::Retry(why, Some(run));
                    return Box::pin(self.settle(delivery, verdict, has_progressed)).await;
                };
                tracing::warn!(
                    event = "request.waiting_for_provider",
                    id,
                    ?wait,
                    error = why,
                    "the request waits for its provider"
                );
                delivery.renew(self.lease, has_progressed).await?;
                return delivery.release(wait).await.map(|()| Counter::Postponed);
            }
            Verdict::Retry(why, _) if attempt < max => {
                let growth = 3_u32.saturating_pow(attempt - 1);
                let wait = self.backoff.saturating_mul(growth).min(MAX_BACKOFF);
                tracing::warn!(
                    event = "request.attempt_failed",
                    id,
                    attempt,
                    ?wait,
                    error = why,
                    "an attempt failed"
                );
                delivery.renew(self.lease, has_progressed).await?;
                return delivery.fail(wait, why).await.map(|()| Counter::Retried);
            }
            Verdict::Retry(why, run) => {
                (Some(format!("attempt {max} of {max} failed: {why}")), run)
            }
            Verdict::Dead(why, run) => (Some(why), run),
            Verdict::Ended(run) => (None, Some(run)),
        };
        // A message that was not sent by a client may have an id that no run can have.
        let response = id.parse::<RunId>().ok();
        let mut response =
            response.map(|id| Response { id, run: run.map(|r| *r), dead_letter: why.clone() });
        if let Some(response) = &mut response {
            match self.reply(&delivery, response).await {
                Err(MailboxError::Invalid(fault)) => {
                    // It is too large, and its sender must still hear something.
                    response.run = None;
                    why = Some(format!("its reply: {fault}"));
                    response.dead_letter.clone_from(&why);
                    self.reply(&delivery, response).await?;
                }
                sent => sent?,
            }
        }
        let run = response.as_ref().and_then(|response| response.run.as_ref());
        let counter = run.filter(|_| why.is_none()).map_or(Counter::Dead, Counter::of);
        match why {
            Some(why) => delivery.bury(why).await?,
            None if counter == Counter::Waiting => delivery.park(RECHECK).await?,
            None => delivery.ack().await?,
        }
        tracing::info!(event = "request.settled", id, outcome = ?counter, "request settled");
        if let Some(response) = &response {
            self.listeners.iter().for_each(|listener| listener(response));
        }
        Ok(counter)
    }

    async fn reply(&self, delivery: &Delivery<Value>, response: &Response) -> Result<()> {
        let asked = delivery.envelope().reply_to.as_deref();
        let reports = self.reports.as_ref().filter(|it| Some(it.name()) != asked);
        let copies = [delivery.reply(response), reports.map(|it| it.send(response))];
        for copy in copies.into_iter().flatten() {
            copy.id(response.key()).await?;
        }
        Ok(())
    }
}
