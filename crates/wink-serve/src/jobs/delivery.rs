//! From the end of a job's run to its pull request or its review: check, prove, ask, deliver, tell.
//!
//! Each step is recorded with the run, so a delivery that is begun again goes on where it was.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::{Digest, RunId};
use wink_delivery::{Delivered, Deliverer};
use wink_forge::Subject;
use wink_launch::{ApplySettings, LaunchError};
use wink_mailbox::State;
use wink_mailbox::worker::Request;
use wink_runtime::{Decision, Status, StoredRun, Summary};

use super::{Job, JobEvent, JobLabel};
use crate::config::Deliver;
use crate::context::Context;
use crate::notices::Notice;
use crate::tasks::{EXPIRED, Next, Task, announce};
use crate::{Result, ServeError};

/// The name under which a run asks whether it may be delivered.
pub(crate) const APPROVAL: &str = "wink.deliver";

#[derive(Serialize, Deserialize)]
pub(crate) struct Delivery {
    run: RunId,
}

impl Delivery {
    pub(crate) async fn queue(context: &Context, run: &Summary) -> Result<()> {
        context.queues.deliveries.send(&Self { run: run.id.clone() }).id(message_id(run)).await?;
        Ok(())
    }

    /// Queues it if `run` has ended where no worker saw that.
    pub(crate) async fn ensure(context: &Context, run: &Summary) -> Result<()> {
        let has_ended = !matches!(run.status, Status::Running | Status::Waiting);
        if has_ended && context.launcher.queued(&run.id, Some(&run.agent)).await?.is_none() {
            Self::queue(context, run).await?;
        }
        Ok(())
    }

    /// Whether the delivery of `run` has steps left, such as its deferred calls.
    pub(super) async fn is_unfinished(context: &Context, run: &Summary) -> Result<bool> {
        let message = context.queues.deliveries.find(&message_id(run)).await?;
        Ok(message.is_some_and(|it| it.state != State::Dead))
    }

    /// The reason with which a person has refused the latest turn of `run`, if that is so.
    pub(super) fn denial(run: &StoredRun) -> Option<&str> {
        let latest = run.decision_log().iter().rfind(|it| it.request.tool == APPROVAL)?;
        let is_current = latest.request.arguments["turn"] == run.turns();
        match &latest.decision {
            Decision::Deny(reason) if is_current && reason != EXPIRED => Some(reason),
            _ => None,
        }
    }

    /// Has the delivery of `run` go on at once, if it waits for a decision that has now been made.
    pub(crate) async fn wake(context: &Context, run: &Summary) -> Result<()> {
        context.queues.deliveries.wake(&message_id(run)).await?;
        Ok(())
    }

    /// Queues the delivery of the run `id` at once, if it has failed or was never begun.
    pub(crate) async fn retry(context: &Context, id: &RunId) -> Result<()> {
        let Some(saved) = context.launcher.find(id).await? else { return Ok(()) };
        let run = saved.run.summary();
        if JobLabel::awaits_delivery(context, &saved) {
            Self::ensure(context, run).await?;
        }
        context.queues.deliveries.redrive(&message_id(run)).await?;
        Self::wake(context, run).await
    }

    /// Fails if the delivery of the run `id` has, and is not done since.
    pub(crate) async fn check(context: &Context, id: &RunId) -> Result<()> {
        let Some(run) = context.launcher.summary(id).await? else { return Ok(()) };
        let message = context.queues.deliveries.find(&message_id(&run)).await?;
        match message.filter(|it| matches!(it.state, State::Dead | State::Delayed)) {
            Some(dead) => {
                Err(ServeError::Undelivered { run: run.id, reason: dead.error.unwrap_or_default() })
            }
            None => Ok(()),
        }
    }
}

/// Each turn has its own.
fn message_id(run: &Summary) -> String {
    format!("{}:{}:{}", run.id, run.status, run.steps + run.child_steps)
}

impl Task for Delivery {
    async fn perform(&self, context: &Context) -> Result<Next> {
        match context.launcher.summary(&self.run).await? {
            Some(run) if run.status == Status::Completed && !run.pending.is_empty() => {
                return announce(context, &run).await.map(|()| Next::Parked);
            }
            // If it has gone on, its next end has a delivery of its own.
            Some(run) if !matches!(run.status, Status::Running | Status::Waiting) => {}
            _ => return Ok(Next::Done),
        }
        let saved = context.launcher.load(&self.run).await?;
        let Some(label) = JobLabel::of(&saved) else { return Ok(Next::Done) };
        let (job, run) = (label.job(context)?, &saved.run);
        if job.deliver == Deliver::None {
            Notice::of_end(context, run.summary(), None).send(context).await?;
            return Ok(Next::Done);
        }
        let attempt = Attempt {
            context,
            job,
            label: &label,
            run,
            deliverer: job.deliverer(context, &self.run)?,
        };
        let Some(delivered) = attempt.deliver().await? else { return Ok(Next::Soon) };
        tracing::info!(event = "job.delivered", job = job.name, id = %self.run, "{delivered}");
        if let Some(first) = label.first_run() {
            JobEvent::FollowUp { first }.queue(context).await?;
        }
        if matches!(delivered, Delivered::PullRequest { .. } | Delivered::Review { .. }) {
            Box::pin(perform_deferred(context, run)).await?;
        }
        Notice::of_end(context, run.summary(), Some(&delivered)).send(context).await?;
        Ok(Next::Done)
    }

    fn run(&self) -> Option<&RunId> {
        Some(&self.run)
    }
}

/// One attempt to deliver the current turn of a run.
struct Attempt<'a> {
    context: &'a Context,
    job: &'a Job,
    label: &'a JobLabel,
    run: &'a StoredRun,
    deliverer: Deliverer,
}

impl Attempt<'_> {
    /// Gives `None` if a person has just been asked.
    async fn deliver(&self) -> Result<Option<Delivered>> {
        let id = &self.run.summary().id;
        if let Some(delivered) = Delivered::of(self.run) {
            return Ok(Some(delivered));
        }
        // For a run that is not fit, the deliverer only says why.
        if self.is_fit().await? {
            if self.label.target.is_some() {
                self.prove().await?;
            }
            match self.decision().await? {
                None => return Ok(None),
                // Its reason was written for the journal, and the forge may be public.
                Some(Decision::Deny(reason)) if reason == EXPIRED => {
                    return self.nothing("nobody approved its delivery in time").await;
                }
                Some(Decision::Deny(_)) => {
                    return self.nothing("its delivery was not approved").await;
                }
                Some(_) => {}
            }
        }
        Ok(Some(match (&self.label.target, self.label.subject) {
            (Some(target), _) => self.deliverer.pull_request(id, target).await?,
            (None, Some(Subject::PullRequest(number))) => self.deliverer.review(id, number).await?,
            _ => return self.nothing("its job delivered nothing when it began").await,
        }))
    }

    async fn is_fit(&self) -> Result<bool> {
        let Summary { id, status, .. } = self.run.summary();
        Ok(match self.label.target {
            Some(_) => self.deliverer.check(id).await?.is_none(),
            None => *status == Status::Completed,
        })
    }

    async fn nothing(&self, reason: &str) -> Result<Option<Delivered>> {
        Ok(Some(self.deliverer.nothing(&self.run.summary().id, self.label.subject, reason).await?))
    }

    /// A change that cannot be proven is delivered all the same, and its text says so.
    async fn prove(&self) -> Result<()> {
        let Self { context, run, .. } = self;
        let id = &run.summary().id;
        let source = Request::new(id.clone()).continuing(run).workspace;
        let Some((source, id)) = source.zip(self.deliverer.run_to_prove(id).await?) else {
            return Ok(());
        };
        let run = StoredRun::load(context.store(), &id).await?;
        // Another server may have run it, on a checkout of its own.
        let folder = context.checkouts.folder(&source).await?;
        let definition = &context.agent(&self.job.agent)?.definition;
        let proven = async {
            let prover = context.launcher.prover(&id, Some(definition)).await?;
            let files = definition.workspace(Some(&folder))?;
            prover.prove_run(context.store(), &run, Some(&files)).await.map_err(LaunchError::Proof)
        };
        if let Err(error) = proven.await {
            tracing::warn!(event = "job.proof_failed", %id, %error, "cannot prove the change");
        }
        Ok(())
    }

    /// It holds only for this turn, these changes and this place.
    async fn decision(&self) -> Result<Option<Decision>> {
        let Self { context, job, label, run, .. } = self;
        if !job.table.approve {
            return Ok(Some(Decision::Allow));
        }
        let mut about = json!({"deliver": job.deliver, "repository": label.repository});
        if let Some(target) = &label.target {
            about["title"] = json!(target.title());
            about["branch"] = json!(target.branch());
            about["base"] = json!(target.base());
        } else {
            about["pull_request"] = json!(label.subject.map(Subject::number));
        }
        let calls = run.deferred(context.store()).await?;
        let due = calls.iter().filter(|it| it.status.is_due());
        let due: Vec<_> =
            due.map(|it| json!({"tool": it.call.tool, "arguments": it.call.arguments})).collect();
        if !due.is_empty() {
            about["deferred"] = due.into();
        }
        about["turn"] = json!(run.turns());
        about["patch"] = json!(format!("{:.16}", Digest::of(run.changes().patch())));
        Ok(run.request_approval(context.store(), APPROVAL, about).await?)
    }
}

async fn perform_deferred(context: &Context, run: &StoredRun) -> Result<()> {
    let id = &run.summary().id;
    if !run.deferred(context.store()).await?.iter().any(|call| call.status.is_due()) {
        return Ok(());
    }
    let mut settings = ApplySettings::default();
    settings.definition = Some(context.agent(&run.summary().agent)?.definition.clone());
    let performed = context.launcher.prepare_apply(id, settings).await?.perform().await?;
    match performed.faults.first() {
        None => Ok(()),
        Some(number) => Err(ServeError::Refused(format!(
            "run {id} was delivered, but its deferred call {number} failed or is in doubt: see \
             `wink show {id}`"
        ))),
    }
}
