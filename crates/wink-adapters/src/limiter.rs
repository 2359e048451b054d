//! Keeps many runs from stampeding one server.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use crate::retry::jitter;

/// Longer than any wait worth making, and short enough to add to an `Instant`.
const LONGEST: Duration = Duration::from_hours(24);

/// A gate that requests pass before they are sent. Clones share it, so give one to every model
/// that uses the same server.
///
/// When the server says that it is overloaded, all requests wait as long as the one that was told,
/// and then leave spread out. Every model has a limiter that does that much.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Limiter {
    slots: Option<Arc<Semaphore>>,
    spacing: Duration,
    times: Arc<Mutex<Times>>,
}

#[derive(Debug, Default)]
struct Times {
    paused_until: Option<Instant>,
    next_start: Option<Instant>,
}

impl Limiter {
    /// A limiter that only shares the server's requests to wait.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows this many requests at once. A request holds its place until its reply has ended.
    pub fn with_max_concurrent(self, requests: NonZeroU32) -> Self {
        let permits = (requests.get() as usize).min(Semaphore::MAX_PERMITS);
        Self { slots: Some(Arc::new(Semaphore::new(permits))), ..self }
    }

    /// Starts at most this many requests a minute, evenly spaced.
    pub fn with_requests_per_minute(self, requests: NonZeroU32) -> Self {
        Self { spacing: Duration::from_mins(1) / requests.get(), ..self }
    }

    /// Waits for a request's turn.
    pub(crate) async fn admit(&self) -> Option<SemaphorePermit<'_>> {
        let permit = match &self.slots {
            Some(slots) => slots.acquire().await.ok(),
            None => None,
        };
        while let Some(until) = self.next_chance() {
            sleep_until(until).await;
        }
        permit
    }

    /// When to look again, or `None` if the request may start now. Nothing is reserved ahead, so a
    /// request that gives up waiting delays no other.
    fn next_chance(&self) -> Option<Instant> {
        let mut times = self.times.lock();
        if times.paused_until.is_none() && self.spacing.is_zero() {
            return None;
        }
        let now = Instant::now();
        times.paused_until = times.paused_until.filter(|until| *until > now);
        if let Some(until) = times.paused_until {
            return Some(until + jitter((until - now) / 2));
        }
        let next = times.next_start.filter(|next| *next > now);
        times.next_start = next.or(Some(now + self.spacing));
        next
    }

    /// Holds back every request for `wait`.
    pub(crate) fn pause(&self, wait: Duration) {
        let mut times = self.times.lock();
        times.paused_until = times.paused_until.max(Some(Instant::now() + wait.min(LONGEST)));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    /// When each of 20 requests that arrive together starts, earliest first.
    async fn starts(limiter: &Limiter) -> Vec<Duration> {
        let arrival = Instant::now();
        let start = async |_| {
            let _permit = limiter.admit().await;
            arrival.elapsed()
        };
        let mut starts = join_all((0..20).map(start)).await;
        starts.sort();
        starts
    }

    #[tokio::test(start_paused = true)]
    async fn requests_start_evenly_spaced() {
        let limiter = Limiter::new().with_requests_per_minute(NonZeroU32::new(60).unwrap());
        assert_eq!(starts(&limiter).await, (0..20).map(Duration::from_secs).collect::<Vec<_>>());
    }

    #[tokio::test(start_paused = true)]
    async fn after_a_pause_requests_leave_spread_out() {
        let limiter = Limiter::new();
        let pause = Duration::from_secs(10);
        limiter.pause(pause);
        limiter.pause(Duration::ZERO);
        let starts = starts(&limiter).await;
        assert!(
            pause <= starts[0] && starts[0] < starts[19] && starts[19] < 2 * pause,
            "{starts:?}"
        );
    }
}
