//! Time as a dependency, so that tests never wait for it.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::BoxFuture;

/// A source of time. Runs read it for journal stamps, timeouts and deadlines.
pub trait Clock: Send + Sync + 'static {
    /// The current time.
    fn now(&self) -> Timestamp;

    /// Completes once `duration` has passed on this clock.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;

    /// For a clock that can be set: one that reads the same now, and from then on only counts the
    /// time that passes. Runs and deadlines measure with it.
    fn steady(&self) -> Option<Arc<dyn Clock>> {
        None
    }
}

/// An instant, in milliseconds since the Unix epoch. Arithmetic on it saturates. As text it is a date
/// and a time with their offset from UTC.
///
/// ```
/// let noon: wink_core::Timestamp = "2027-03-01T13:00+01:00".parse()?;
/// assert_eq!(noon.to_string(), "2027-03-01T12:00:00Z");
/// # Ok::<(), wink_core::InvalidTimestamp>(())
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Timestamp(u64);

impl Timestamp {
    /// The instant `millis` milliseconds after the Unix epoch.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the Unix epoch.
    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    pub const fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

/// Text that names no one instant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "give a date and a time with its offset from UTC, such as 2027-03-01T18:00Z or 2027-03-01T19:00+01:00"
)]
#[non_exhaustive]
pub struct InvalidTimestamp;

impl FromStr for Timestamp {
    type Err = InvalidTimestamp;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time: jiff::Timestamp = text.trim().parse().map_err(|_| InvalidTimestamp)?;
        Ok(Self(time.as_millisecond().try_into().unwrap_or(0)))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = jiff::Timestamp::from_millisecond(self.0.try_into().unwrap_or(i64::MAX));
        time.unwrap_or(jiff::Timestamp::MAX).fmt(f)
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(0) + time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}
