//! Cron lines. Every server queues each job's next tick under the same id, so one tick is one run.
//!
//! A tick that falls due while no server is up is done late. Those after it are left out.

use std::convert::Infallible;
use std::time::Duration;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wink_core::RunId;
use wink_mailbox::State;

use super::start::{Cause, start};
use super::{Job, Poll, Triggered};
use crate::Result;
use crate::config::MAX_DELAY;
use crate::context::Context;
use crate::tasks::{Next, Timer};

const FOREIGN_TICK_SECONDS: i64 = 3600;

/// The longest sleep, after which a clock that was set or a store that was down is noticed.
const RECHECK: Duration = Duration::from_mins(1);

pub(super) struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

impl Schedule {
    pub(super) fn new(line: &str, zone: Option<&str>) -> Result<Self, String> {
        let unknown = |_| "`time_zone` is unknown: give a name such as \"Europe/Paris\"";
        let zone = zone.map_or(Ok(TimeZone::UTC), TimeZone::get).map_err(unknown)?;
        let remedy = "write the minute, hour, day, month and weekday, such as \"0 3 * * MON-FRI\"";
        let cron = line.parse().map_err(|error| format!("`cron`: {error}; {remedy}"))?;
        let schedule = Self { cron, zone };
        schedule.next_after(Timestamp::now()).ok_or(format!("`cron` is never due: {remedy}"))?;
        Ok(schedule)
    }

    fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole_second = Timestamp::from_second(time.as_second()).ok()?;
        let next = self
            .cron
            .find_next_occurrence(&whole_second.to_zoned_datetime(self.zone.clone()), false);
        Some(next.ok()?.timestamp())
    }

    fn has_tick(&self, at: i64) -> bool {
        let before = Timestamp::from_second(at.saturating_sub(1)).ok();
        before.and_then(|it| self.next_after(it)).is_some_and(|next| next.as_second() == at)
    }
}

/// Keeps the next tick of each job queued, and the next poll of each repository.
pub(crate) async fn keep_schedules(context: &Context) -> Infallible {
    loop {
        if let Err(error) = Poll::ensure_all(context).await {
            tracing::warn!(%error, "cannot queue the next poll");
        }
        let now = Timestamp::now();
        let mut pause = RECHECK;
        for job in context.jobs.values() {
            let Some(next) = job.schedule.as_ref().and_then(|it| it.next_after(now)) else {
                continue;
            };
            let delay =
                Duration::try_from(Timestamp::now().duration_until(next)).unwrap_or_default();
            pause = pause.min(delay);
            if delay > MAX_DELAY {
                continue;
            }
            let at = next.as_second();
            let tick = context.queues.timers.send(&Timer::Tick { job: job.name.clone(), at });
            if let Err(error) = tick.id(tick_id(job, next)).delay(delay).await {
                tracing::warn!(job = job.name, %error, "cannot queue the next tick");
                pause = pause.min(Duration::from_secs(1));
            }
        }
        sleep(pause).await;
    }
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

/// The latest tick of a job that started a run. It is kept as a timer that does nothing.
#[derive(Serialize, Deserialize)]
pub(crate) struct LatestTick {
    at: i64,
    run: RunId,
}

/// Ticks do not pile up: one is left out if a later one has come, or the run before it is still at work.
async fn start_tick(context: &Context, job: &Job, at: Timestamp) -> Result<()> {
    let (timers, id) = (&context.queues.timers, format!("latest:{}", job.name));
    let next = job.schedule.as_ref().and_then(|it| it.next_after(at));
    let mut is_overtaken = match next.filter(|next| *next <= Timestamp::now()) {
        Some(next) => timers.find(&tick_id(job, next)).await?.is_some(),
        None => false,
    };
    let latest = timers.find(&id).await?.and_then(|it| serde_json::from_str(&it.body).ok());
    if let Some(Timer::Latest(latest)) = latest {
        let queued = context.launcher.queued(&latest.run, Some(&job.agent)).await?;
        let is_busy =
            queued.is_some_and(|it| !matches!(it.message.state, State::Dead | State::Parked));
        is_overtaken |= latest.at >= at.as_second() || is_busy;
    }
    if is_overtaken {
        tracing::warn!(job = job.name, %at, "a tick is left out, since another has its work");
    } else if let Triggered::Run(run) = start(context, job, Cause::Tick(at)).await? {
        timers.remove(&id).await?;
        let latest = Timer::Latest(LatestTick { at: at.as_second(), run });
        timers.send(&latest).id(id).delay(MAX_DELAY).await?;
    }
    Ok(())
}

fn tick_id(job: &Job, at: Timestamp) -> String {
    format!("{}:{}", job.name, at.as_second())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(line: &str, zone: &str, from: &str) -> Vec<String> {
        let schedule = Schedule::new(line, Some(zone)).unwrap();
        let all = std::iter::successors(from.parse().ok(), |time| schedule.next_after(*time));
        let ticks: Vec<_> = all.skip(1).take(3).collect();
        assert!(ticks.iter().all(|tick| schedule.has_tick(tick.as_second())));
        assert!(!schedule.has_tick(ticks[0].as_second() + 60));
        ticks.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_daily_tick_comes_once_on_the_days_when_clocks_change() {
        assert_eq!(
            ticks("30 2 * * *", "Europe/Paris", "2027-03-27T00:00:00.5Z"),
            ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]
        );
        assert_eq!(
            ticks("30 2 * * *", "Europe/Paris", "2027-10-30T00:00:00Z"),
            ["2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]
        );
    }
}
