//! How long a request is set aside while its provider is down, or its quota is used up.

use std::time::Duration;

use wink_runtime::Summary;

/// The longest wait that the provider did not ask for.
const LONGEST: Duration = Duration::from_mins(5);
/// A quota may be raised long before it would reset.
const LONGEST_ASKED: Duration = Duration::from_hours(1);

/// The wait before `run` is tried again, unless its provider has been out for `bound`.
///
/// It is at least `first`, and grows with the outage. Each run has its own share more, so that those which
/// stopped together do not return together.
pub(super) fn wait(run: &Summary, first: Duration, bound: Duration) -> Option<Duration> {
    let lasted = run.unavailable_since.map_or(Duration::ZERO, |since| run.updated_at.since(since));
    let left = bound.checked_sub(lasted).filter(|left| !left.is_zero())?;
    let own = (lasted / 4).min(LONGEST).max(first);
    let asked =
        run.error.as_ref().and_then(|error| error.retry_after_ms).map(Duration::from_millis);
    let share = run.id.as_str().bytes().fold(0, u8::wrapping_add);
    let spread = own / 1024 * u32::from(share);
    Some(own.max(asked.unwrap_or_default().min(LONGEST_ASKED)).saturating_add(spread).min(left))
}
