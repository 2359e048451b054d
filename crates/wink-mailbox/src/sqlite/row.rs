//! A row of `messages`, and how its values are stored.

use std::time::{Duration, SystemTime};

use rusqlite::types::Type;
use rusqlite::{Error, Result};
use wink_core::Timestamp;

use crate::{Envelope, State};

/// Microseconds since 1970.
pub(super) type Micros = i64;

pub(super) fn micros(duration: Duration) -> Micros {
    duration.as_micros().try_into().unwrap_or(Micros::MAX)
}

pub(super) fn now() -> Micros {
    micros(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

fn timestamp(at: Micros) -> Timestamp {
    Timestamp::from_millis(at.unsigned_abs() / 1000)
}

/// The name of `state` in the tables.
pub(super) fn name(state: State) -> &'static str {
    match state {
        State::Pending => "pending",
        State::Delayed => "delayed",
        State::InFlight => "in_flight",
        State::Parked => "parked",
        State::Dead => "dead",
    }
}

/// A message as it stands at one instant. Its envelope has no body yet.
pub(super) struct Row {
    pub(super) key: i64,
    pub(super) envelope: Envelope,
    pub(super) is_woken: bool,
}

impl Row {
    /// Reads what `SELECT * FROM messages` gives.
    pub(super) fn read(row: &rusqlite::Row<'_>, now: Micros) -> Result<Self> {
        use State::{Dead, Delayed, InFlight, Parked, Pending};
        let (stored, due): (String, Micros) = (row.get("state")?, row.get("due")?);
        let state = [Pending, Delayed, InFlight, Parked, Dead]
            .into_iter()
            .find(|state| name(*state) == stored)
            .ok_or_else(|| Error::FromSqlConversionFailure(0, Type::Text, stored.into()))?;
        let envelope = Envelope {
            id: row.get("id")?,
            body: String::new(),
            reply_to: row.get("reply_to")?,
            sent_at: timestamp(row.get("sent_at")?),
            state: if state != Dead && due <= now { Pending } else { state },
            deliveries: row.get("deliveries")?,
            attempts: row.get("attempts")?,
            receipt: row.get("receipt")?,
            error: row.get("error")?,
            died_at: (state == Dead).then(|| timestamp(due)),
        };
        Ok(Self { key: row.get("key")?, envelope, is_woken: row.get("woken")? })
    }
}
