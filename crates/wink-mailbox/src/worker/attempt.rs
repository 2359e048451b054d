//! One try at a request: prepare, get hold of its run, run it, finalize.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::Value;
use wink_core::{RunId, Timestamp};
use wink_journal::StoreError;
use wink_runtime::find_run;
use wink_runtime::{Outcome, ReadError, Run, StartError, Status, StoredRun, Summary};

use super::activity::Activity;
use super::gauges::Counter;
use super::request::REQUEST_LABEL;
use super::service::Stop;
use super::verdict::{SOON, Verdict};
use super::{Job, JobError, OnChange, Request, Worker};
use crate::MailboxError;
use crate::{BrokerFuture, Delivery};

pub(super) struct Attempt<O> {
    worker: Arc<Worker<O>>,
    request: Result<Request, String>,
    number: u32,
    sent_at: Timestamp,
    /// Succeeds only if the lease is still this attempt's.
    confirmation: Option<BrokerFuture<'static, ()>>,
    /// The same, for a later turn. That is cancelled by removing its request, perhaps during its checkout.
    turn_confirmation: Option<BrokerFuture<'static, ()>>,
    activity: Arc<Activity>,
    stop: Stop,
}

impl<O: Send + 'static> Attempt<O> {
    pub(super) fn new(
        worker: &Arc<Worker<O>>,
        delivery: &Delivery<Value>,
        activity: &Arc<Activity>,
        stop: Stop,
    ) -> Self {
        let envelope = delivery.envelope();
        let number = envelope.attempts;
        let request = match Request::deserialize(delivery.body()) {
            Ok(request) if request.id.as_str() == envelope.id => Ok(request),
            Ok(request) => Err(format!("the message must have its request's id, `{}`", request.id)),
            Err(cause) => Err(format!("it is not a request, or needs a newer worker: {cause}")),
        };
        let confirmation = Some(delivery.extend(worker.lease));
        let is_turn = request.as_ref().is_ok_and(|it| it.turn.is_some());
        let turn_confirmation = is_turn.then(|| delivery.extend(worker.lease));
        let sent_at = envelope.sent_at;
        let activity = Arc::clone(activity);
        Self {
            worker: Arc::clone(worker),
            request,
            number,
            sent_at,
            confirmation,
            turn_confirmation,
            activity,
            stop,
        }
    }

    pub(super) async fn make(mut self) -> Verdict {
        let verdict = match self.work().await {
            Ok(verdict) => return verdict,
            Err(verdict) => verdict,
        };
        match (&self.request, &verdict) {
            (Ok(request), Verdict::Retry(_, None) | Verdict::Dead(_, None)) => {
                Box::pin(self.worker.unless_over(request, verdict)).await
            }
            _ => verdict,
        }
    }

    /// The error is a verdict that came before the run's end.
    async fn work(&mut self) -> Result<Verdict, Verdict> {
        let worker = Arc::clone(&self.worker);
        let stop = self.stop.clone();
        let request = self.request.clone().map_err(|why| Verdict::Dead(why, None))?;
        let (job, run) = tokio::select! {
            biased;
            () = stop.wait() => return Err(Verdict::HandBack(Duration::ZERO)),
            prepared = Box::pin(worker.prepare_run(request, self.number)) => prepared?,
        };
        if let Some(confirmation) = self.turn_confirmation.take() {
            confirmation.await.map_err(|_| Verdict::HandBack(SOON))?;
        }
        let agent = run.agent().name();
        let run = self.activity.watch(run, &worker.gauges, (stop, worker.grace));
        let outcome = self.drive(run, &job.request.id).await?;
        let summary = Box::new(outcome.summary().clone());
        if summary.agent != agent {
            return Err(Verdict::foreign(&job.request.id));
        }
        if summary.status == Status::Failed {
            worker.gauges.count(Counter::RunFailed);
        }
        if let Some(hook) = worker.finalize.as_ref().filter(|_| summary.status == Status::Completed)
        {
            let failed = |error| Verdict::failed(error, Some(summary.clone()));
            hook((job, outcome)).await.map_err(failed)?;
        }
        if !summary.is_cancelled() {
            return Ok(Verdict::of(summary));
        }
        // Being cancelled and being taken over look alike from inside. What someone else has
        // completed is still to be finalized, so it needs another delivery too.
        let stored = Some(worker.stored(&summary.id).await?).filter(Summary::is_cancelled);
        Ok(stored.map_or(Verdict::HandBack(SOON), |stored| Verdict::Ended(Box::new(stored))))
    }

    async fn drive(&mut self, mut run: Run<O>, id: &RunId) -> Result<Outcome<O>, Verdict> {
        let mut has_accepted = false;
        loop {
            match run.clone().await {
                Err(StartError::Store(StoreError::Held(_))) => {
                    let confirmation = self.confirmation.take().ok_or(Verdict::HandBack(SOON))?;
                    let held = StoredRun::load(self.worker.runner.store(), id).await;
                    let held = held.map_err(JobError::retry)?;
                    if held.summary().agent != run.agent().name() {
                        return Err(Verdict::foreign(id));
                    }
                    if !self.has_lapsed_holder(&held) {
                        return Err(Verdict::HandBack(SOON));
                    }
                    confirmation.await.map_err(|_| Verdict::HandBack(SOON))?;
                    tracing::warn!(event = "run.taken_over", %id, "taking the run over from a worker whose lease has ended");
                    run = run.take_over();
                }
                Err(StartError::Changed { parts, .. }) if parts.iter().any(|p| p == "name") => {
                    return Err(Verdict::foreign(id));
                }
                Err(changed @ StartError::Changed { .. }) if !has_accepted => {
                    self.worker.allow_change(id, &changed).await?;
                    (run, has_accepted) = (run.accept_changes(), true);
                }
                // During a deploy, the request may be meant for workers with the other definition.
                Err(StartError::Params(_))
                    if !self.worker.deferral_left(self.sent_at).is_zero() =>
                {
                    return Err(Verdict::HandBack(SOON));
                }
                started => return Ok(started?),
            }
        }
    }

    /// Whether `run` is held by a worker, whose lease must have ended since this attempt has one.
    /// Anyone else is waited for.
    fn has_lapsed_holder(&self, run: &StoredRun) -> bool {
        match run.summary().status {
            Status::Running => run.latest_labels().contains_key(REQUEST_LABEL),
            // Its holder has written nothing yet, so the only sign is a lease that ran out.
            _ => self.number > 1,
        }
    }
}

impl<O: Send + 'static> Worker<O> {
    /// `failure` to start the run, unless nothing is left to do for it: a cancelled or finished run
    /// needs no workspace, unless it is to have another turn. A refusal stands for all but a cancelled one.
    async fn unless_over(&self, request: &Request, failure: Verdict) -> Verdict {
        let Ok(run) = self.stored(&request.id).await else { return failure };
        let needs_finalizing = run.status == Status::Completed && self.finalize.is_some();
        let has_work = run.is_resumable() || needs_finalizing || request.turn.is_some();
        let is_done = matches!(failure, Verdict::Retry(..)) && !has_work;
        if run.agent == self.mailbox.name() && (is_done || run.is_cancelled()) {
            return Verdict::Ended(Box::new(run));
        }
        failure
    }

    async fn prepare_run(&self, request: Request, attempt: u32) -> Result<(Job, Run<O>), JobError> {
        request.workspace.iter().try_for_each(|source| self.folders.check(source))?;
        let earlier = match find_run(self.runner.store(), &request.id).await {
            Ok(_) => StoredRun::load(self.runner.store(), &request.id).await.ok(),
            Err(ReadError::Store(error @ StoreError::Backend(_))) => return Err(error.into()),
            Err(_) => None,
        };
        let earlier = earlier.filter(|run| run.summary().agent == self.mailbox.name());
        earlier.iter().try_for_each(|run| request.check_same(run)).map_err(JobError::reject)?;
        let label = request.label_after(earlier.as_ref());
        let folder = match &request.workspace {
            Some(source) => match Box::pin(self.checkouts.folder(source)).await {
                Err(error @ MailboxError::Invalid(_)) => return Err(JobError::reject(error)),
                folder => Some(folder?),
            },
            None => None,
        };
        let job = Job { request, folder, attempt };
        let run = match &self.prepare {
            Some(hook) => hook(job.clone()).await?,
            None => job.check_plain().and_then(|()| job.run(&self.runner, &self.agent))?,
        };
        let run = job.complete(run).label(REQUEST_LABEL, label);
        Ok((job, run))
    }

    async fn allow_change(&self, id: &RunId, changed: &StartError) -> Result<(), Verdict> {
        match self.on_change {
            OnChange::Continue => {}
            OnChange::DeadLetter => return Err(Verdict::Dead(changed.to_string(), None)),
            OnChange::Defer(_) => {
                let left = self.deferral_left(self.stored(id).await?.updated_at);
                if !left.is_zero() {
                    return Err(Verdict::HandBack(left.min(SOON)));
                }
            }
        }
        tracing::warn!(event = "run.definition_changed", "{changed}; going on with the new one");
        Ok(())
    }

    /// How much longer it leaves to other workers what has lain `since` then.
    fn deferral_left(&self, since: Timestamp) -> Duration {
        let OnChange::Defer(time) = self.on_change else { return Duration::ZERO };
        time.saturating_sub(Timestamp::from(SystemTime::now()).since(since))
    }

    async fn stored(&self, id: &RunId) -> Result<Summary, JobError> {
        Ok(find_run(self.runner.store(), id).await?)
    }
}
