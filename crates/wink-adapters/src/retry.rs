//! When a failed request is sent again.

use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use wink_core::Deadline;

/// How a model retries a request that may work later: no connection, a stream that broke off, a
/// rate limit, an overloaded server, a call that the server could not read.
///
/// Each wait is random, between the first delay and a ceiling that doubles. It is never shorter
/// than the server asks, in a header or in its message. If it would pass the deadline or `max_wait`, the request fails
/// at once instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retries {
    /// The most requests, the first included. The default is 5.
    pub attempts: u32,
    /// The shortest wait. The default is half a second.
    pub first_delay: Duration,
    /// The highest that the ceiling goes. The default is 8 seconds.
    pub max_delay: Duration,
    /// The most time spent waiting for one reply. The default is 2 minutes.
    pub max_wait: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self {
            attempts: 5,
            first_delay: Duration::from_millis(500),
            max_delay: Duration::from_secs(8),
            max_wait: Duration::from_mins(2),
        }
    }
}

impl Retries {
    /// One attempt only.
    pub fn none() -> Self {
        Self { attempts: 1, ..Self::default() }
    }

    /// How long to wait after `failed` attempts and `waited` in all, if there is to be another.
    pub(crate) fn wait(
        &self,
        failed: u32,
        waited: Duration,
        asked: Option<Duration>,
        deadline: Option<&Deadline>,
    ) -> Option<Duration> {
        let ceiling = self.first_delay.saturating_mul(2_u32.saturating_pow(failed - 1));
        let ceiling = ceiling.saturating_add(self.first_delay / 2).min(self.max_delay);
        let own = self.first_delay.saturating_add(jitter(ceiling.saturating_sub(self.first_delay)));
        let wait = own.max(asked.unwrap_or_default());
        let fits = waited.saturating_add(wait) <= self.max_wait
            && deadline.is_none_or(|deadline| wait < deadline.remaining());
        (failed < self.attempts && fits).then_some(wait)
    }
}

/// A random time up to `most`.
pub(crate) fn jitter(most: Duration) -> Duration {
    Duration::from_micros(fastrand::u64(..=u64::try_from(most.as_micros()).unwrap_or(u64::MAX)))
}

/// The wait that a response asks for. A value that is negative or no number is ignored.
pub(crate) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |name, unit: f64| {
        let seconds = text(name)?.parse::<f64>().ok().filter(|n| *n >= 0.0)? * unit;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    };
    let date = || {
        let at = httpdate::parse_http_date(text(RETRY_AFTER.as_str())?).ok()?;
        Some(at.duration_since(SystemTime::now()).unwrap_or_default())
    };
    seconds("retry-after-ms", 0.001).or_else(|| seconds(RETRY_AFTER.as_str(), 1.0)).or_else(date)
}
