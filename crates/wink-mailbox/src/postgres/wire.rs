//! How names, times and messages are stored in the tables of `messages.sql`.

use std::borrow::Cow;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use wink_core::Timestamp;
use wink_journal::postgres_link::{Link, LinkError, Row};

use crate::{Counts, Envelope, MailboxError, Result, State};

/// What [`envelope`] reads, before a last column that says whether the message is due.
pub(super) const COLUMNS: &str =
    "id, body, reply_to, sent_at, state, deliveries, attempts, receipt, error, due";

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// PostgreSQL's text cannot hold NUL. A name that a mailbox accepts stays as it is.
pub(super) fn encode(name: &str) -> Cow<'_, str> {
    utf8_percent_encode(name, ESCAPED).into()
}

pub(super) fn decode(name: &str) -> String {
    percent_decode_str(name).decode_utf8_lossy().into_owned()
}

/// Capped at 30,000 years, so that the sum of two fits.
pub(super) fn micros(duration: Duration) -> i64 {
    const MOST: i64 = 10_i64.pow(18);
    i64::try_from(duration.as_micros()).unwrap_or(MOST).min(MOST)
}

fn state(link: &Link, row: &Row, column: usize) -> Result<State> {
    Ok(match link.get(row, column)? {
        "pending" => State::Pending,
        "delayed" => State::Delayed,
        "in_flight" => State::InFlight,
        "parked" => State::Parked,
        "dead" => State::Dead,
        _ => return Err(link.malformed().into()),
    })
}

pub(super) fn envelope(link: &Link, row: &Row) -> Result<Envelope> {
    let time = |micros: i64| Timestamp::from_millis(micros.unsigned_abs() / 1000);
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).map_err(|_| link.malformed());
    let stored = state(link, row, 4)?;
    let is_due: bool = link.get(row, 10)?;
    Ok(Envelope {
        id: decode(link.get(row, 0)?),
        body: text(link.get(row, 1)?)?,
        reply_to: link.get::<Option<&str>>(row, 2)?.map(decode),
        sent_at: time(link.get(row, 3)?),
        state: if is_due && stored != State::Dead { State::Pending } else { stored },
        deliveries: link.get::<i32>(row, 5)?.unsigned_abs(),
        attempts: link.get::<i32>(row, 6)?.unsigned_abs(),
        receipt: link.get(row, 7)?,
        error: link.get::<Option<Vec<u8>>>(row, 8)?.map(text).transpose()?,
        died_at: (stored == State::Dead).then_some(time(link.get(row, 9)?)),
    })
}

/// Adds up the rows of `queue_counts`.
pub(super) fn counts(link: &Link, rows: &[Row]) -> Result<Counts> {
    let mut counts = Counts::default();
    for row in rows {
        let stored = link.get::<i64>(row, 1)?.unsigned_abs();
        let lapsed = link.get::<i64>(row, 2)?.unsigned_abs();
        let count = match state(link, row, 0)? {
            State::Pending => &mut counts.pending,
            State::Delayed => &mut counts.delayed,
            State::InFlight => &mut counts.in_flight,
            State::Parked => &mut counts.parked,
            State::Dead => &mut counts.dead,
        };
        *count += stored.saturating_sub(lapsed);
        counts.pending += lapsed;
    }
    Ok(counts)
}

impl From<LinkError> for MailboxError {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Misconfigured(message) => Self::Invalid(message),
            LinkError::Failed(message) | LinkError::Refused(message) => Self::Backend(message),
        }
    }
}
