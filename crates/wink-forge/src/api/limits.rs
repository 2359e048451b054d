//! Reading the forges' rate limits from a refusal.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::header::HeaderMap;

/// What GitHub asks for when it names no time.
const DEFAULT_WAIT: Duration = Duration::from_mins(1);
const MIN_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_hours(24);

/// How long to wait, if this refusal is a rate limit.
pub(super) fn wait(status: u16, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    // GitHub's names begin with `x-`, and GitLab's do not.
    let limit = |name: &str| header(&format!("x-{name}")).or_else(|| header(name));
    let is_spent = limit("ratelimit-remaining") == Some("0");
    let retry_after = header("retry-after");
    let is_limited = match status {
        429 => true,
        403 => is_spent || retry_after.is_some() || message.contains("rate limit"),
        503 => retry_after.is_some(),
        _ => false,
    };
    if !is_limited {
        return None;
    }

    // The forge's own clock is the one that its times go by.
    let date = |text: &str| httpdate::parse_http_date(text).ok();
    let now = header("date").and_then(date).unwrap_or_else(SystemTime::now);
    let until = |time: SystemTime| time.duration_since(now).unwrap_or_default();
    let seconds = |text: &str| text.parse().ok().map(Duration::from_secs);
    let asked = retry_after.and_then(|text| seconds(text).or_else(|| date(text).map(until)));
    let reset = limit("ratelimit-reset").filter(|_| is_spent).and_then(seconds);
    let reset = reset.and_then(|since| UNIX_EPOCH.checked_add(since)).map(until);
    Some(asked.or(reset).unwrap_or(DEFAULT_WAIT).clamp(MIN_WAIT, MAX_WAIT))
}
