//! Calendar days.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

const MILLIS_PER_DAY: u64 = 86_400_000;

/// A day in UTC, counted from 1 January 1970.
///
/// ```
/// use wink_core::{Day, Timestamp};
///
/// let noon = Timestamp::from_millis(36 * 3_600_000);
/// assert_eq!(Day::of(noon), Day(1));
/// assert_eq!(Day::of(noon).next().start().since(noon).as_secs(), 12 * 3_600);
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Day(pub u32);

impl Day {
    /// The last day of the year 9999, on which all later instants fall too.
    pub const MAX: Self = Self(2_932_896);

    /// The day on which `time` falls.
    pub fn of(time: Timestamp) -> Self {
        u32::try_from(time.as_millis() / MILLIS_PER_DAY).map_or(Self::MAX, Self).min(Self::MAX)
    }

    /// Its first instant.
    pub fn start(self) -> Timestamp {
        Timestamp::from_millis(u64::from(self.0) * MILLIS_PER_DAY)
    }

    /// The day after it.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}
