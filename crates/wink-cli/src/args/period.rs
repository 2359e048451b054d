//! The flags that choose an agent and a period, for `runs` and `spend`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use jiff::civil::DateTime;
use wink_agents::runtime::SystemClock;
use wink_agents::{Clock, Day, Timestamp};

use super::stored::age;

#[derive(Debug, Args)]
pub(crate) struct Selection {
    /// Only this agent: its file, or its `ns/key`
    #[arg(long, value_name = "AGENT")]
    pub(crate) agent: Option<PathBuf>,
    /// Only from this time: an age (7d), a UTC date (2026-03-01) or a time (2026-03-01T09:00Z)
    #[arg(long, value_name = "WHEN", value_parser = instant)]
    pub(crate) since: Option<Timestamp>,
    /// Only before this time, or up to the end of this date
    #[arg(long, value_name = "WHEN", value_parser = end)]
    pub(crate) until: Option<Timestamp>,
}

impl Selection {
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        match self.since.zip(self.until) {
            Some((since, until)) if since >= until => {
                Err("--since must be earlier than --until: of two ages, give it the greater")
            }
            _ => Ok(()),
        }
    }
}

fn instant(text: &str) -> Result<Timestamp, &'static str> {
    if let Ok(age) = age(text) {
        let since_epoch = SystemClock.now().since(Timestamp::default());
        return Ok(Timestamp::default() + since_epoch.saturating_sub(age));
    }
    if let Ok(time) = text.parse::<jiff::Timestamp>() {
        return Ok(Timestamp::from_millis(time.as_millisecond().try_into().unwrap_or(0)));
    }
    // What is in brackets names a zone, which must not be ignored.
    let in_utc = text.parse::<DateTime>().ok().filter(|_| !text.contains('['));
    let in_utc = in_utc.ok_or(
        "give an age such as 7d or 12h, a date such as 2026-03-01, or a time such as 2026-03-01T09:00Z",
    )?;
    let since_epoch = in_utc.duration_since(jiff::civil::date(1970, 1, 1).into());
    Ok(Timestamp::default() + Duration::try_from(since_epoch).unwrap_or_default())
}

fn end(text: &str) -> Result<Timestamp, &'static str> {
    let time = instant(text)?;
    let is_date = age(text).is_err() && text.chars().all(|c| c.is_ascii_digit() || c == '-');
    Ok(if is_date { Day::of(time).next().start() } else { time })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_without_an_offset_is_in_utc_and_a_last_date_is_included() {
        const HOUR: u64 = 3_600_000;
        for (text, since, until) in [
            ("1970-01-02", 24, 48),
            ("1970-01-02T00:00", 24, 24),
            ("1970-01-02 03:00:00", 27, 27),
            ("1970-01-02T03:00Z", 27, 27),
            ("1970-01-02T03:00+02:00", 25, 25),
            ("1900-01-01T00:00Z", 0, 0),
            ("9000w", 0, 0),
        ] {
            let hours = [instant, end].map(|parse| parse(text).unwrap().as_millis() / HOUR);
            assert_eq!(hours, [since, until], "{text}");
        }
        for text in ["", "7", "-7d", "yesterday", "2026-02-30", "2026-03-01T09:00[Asia/Tokyo]"] {
            assert!(instant(text).is_err(), "{text}");
        }
    }
}
