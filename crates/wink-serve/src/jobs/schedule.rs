//! Cron lines. Every server queues each job's next tick under the same id, so one tick is one run.
//!
//! A tick that falls due while no server is up is done late. Those after it are left out.

use std::convert::Infallible;
use std::time::Duration;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::time::sleep;

use super::Poll;
use super::tick::tick_id;
use crate::config::MAX_DELAY;
use crate::context::Context;
use crate::tasks::Timer;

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

    pub(super) fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole_second = Timestamp::from_second(time.as_second()).ok()?;
        let next = self
            .cron
            .find_next_occurrence(&whole_second.to_zoned_datetime(self.zone.clone()), false);
        Some(next.ok()?.timestamp())
    }

    pub(super) fn has_tick(&self, at: i64) -> bool {
        let before = Timestamp::from_second(at.saturating_sub(1)).ok();
        before.and_then(|it| self.next_after(it)).is_some_and(|next| next.as_second() == at)
    }
}

/// Keeps the next tick of each job queued, and the next poll of each repository.
pub(crate) async fn keep_schedules(context: &Context) -> Infallible {
    loop {
        if let Err(error) = Poll::ensure_all(context).await {
            tracing::warn!(event = "forge.poll_not_queued", %error, "cannot queue the next poll");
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
                tracing::warn!(event = "schedule.tick_not_queued", job = job.name, %error, "cannot queue the next tick");
                pause = pause.min(Duration::from_secs(1));
            }
        }
        sleep(pause).await;
    }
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
