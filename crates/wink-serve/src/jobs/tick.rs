//! Whether a tick of a schedule starts a run. Ticks do not pile up, and neither do their pull requests.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wink_core::RunId;

use super::start::{Cause, start};
use super::{Delivery, Job, JobLabel, Triggered};
use crate::Result;
use crate::config::MAX_DELAY;
use crate::context::Context;
use crate::tasks::{Next, Timer};

/// How long a tick that is not in this server's schedule is left to the others.
const FOREIGN_TICK_SECONDS: i64 = 3600;

/// The latest tick of a job that started a run. It is kept as a timer that does nothing.
#[derive(Serialize, Deserialize)]
pub(crate) struct LatestTick {
    at: i64,
    run: RunId,
}

pub(super) fn tick_id(job: &Job, at: Timestamp) -> String {
    format!("{}:{}", job.name, at.as_second())
}

/// Starts the run of a tick. One that is not in this server's schedule is left to the others for a while,
/// since they may have a newer configuration.
pub(crate) async fn tick(context: &Context, job: &str, at: i64) -> Result<Next> {
    let job = context.jobs.get(job);
    let job = job.filter(|job| job.schedule.as_ref().is_some_and(|it| it.has_tick(at)));
    match job.zip(Timestamp::from_second(at).ok()) {
        Some((job, at)) => start_tick(context, job, at).await.map(|()| Next::Done),
        None if Timestamp::now().as_second().saturating_sub(at) < FOREIGN_TICK_SECONDS => {
            Ok(Next::Soon)
        }
        None => Ok(Next::Done),
    }
}

async fn start_tick(context: &Context, job: &Job, at: Timestamp) -> Result<()> {
    let (timers, id) = (&context.queues.timers, format!("latest:{}", job.name));
    let next = job.schedule.as_ref().and_then(|it| it.next_after(at));
    if let Some(next) = next.filter(|next| *next <= Timestamp::now())
        && timers.find(&tick_id(job, next)).await?.is_some()
    {
        return Ok(());
    }
    let latest = timers.find(&id).await?.and_then(|it| serde_json::from_str(&it.body).ok());
    if let Some(Timer::Latest(LatestTick { at: latest, run })) = latest {
        if latest >= at.as_second() {
            return Ok(());
        }
        if is_open(context, job, &run).await? {
            tracing::warn!(event = "schedule.tick_skipped", job = job.name, %run, "a tick is left out, since an earlier one is not over");
            return Ok(());
        }
    }
    if let Triggered::Run(run) = start(context, job, Cause::Tick(at)).await? {
        timers.remove(&id).await?;
        let latest = Timer::Latest(LatestTick { at: at.as_second(), run });
        timers.send(&latest).id(id).delay(MAX_DELAY).await?;
    }
    Ok(())
}

/// Whether the run `id` is queued, is being delivered, or has a pull request that is open.
async fn is_open(context: &Context, job: &Job, id: &RunId) -> Result<bool> {
    if let Some(queued) = context.launcher.queued(id, Some(&job.agent)).await? {
        return Ok(!queued.is_dead());
    }
    let Some(saved) = context.launcher.find(id).await? else { return Ok(false) };
    let Some(label) = JobLabel::of(&saved).filter(|it| it.job(context).is_ok()) else {
        return Ok(false);
    };
    if JobLabel::awaits_delivery(context, &saved) {
        Delivery::ensure(context, saved.run.summary()).await?;
        return Delivery::is_unfinished(context, saved.run.summary()).await;
    }
    Ok(label.open_pull_request(context).await?.is_some())
}
