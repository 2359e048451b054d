//! Writes that are durable, and happen once however often they are sent.
//!
//! A write borrows a *slot* of its link, and has a serial number. Its transaction stores its answer
//! under those, so a retry finds the answer, and a first attempt that arrives late is undone.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::connection::ANSWER_TIMEOUT;
use super::fault::{Fault, Kind};
use super::{Connection, Link, LinkError, Parameters, Replication, Row, schema};

#[derive(Default)]
pub(super) struct Slots {
    free: Vec<i32>,
    count: i32,
}

struct Slot<'a>(&'a Mutex<Slots>, i32);

impl<'a> Slot<'a> {
    fn take(all: &'a Mutex<Slots>) -> Self {
        let mut slots = all.lock();
        let number = slots.free.pop().unwrap_or_else(|| {
            slots.count += 1;
            slots.count
        });
        Self(all, number)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.lock().free.push(self.1);
    }
}

impl Link {
    /// Evaluates `call`, an SQL expression such as `send($1, $2)`, exactly once and durably. Gives
    /// its value by way of `to_json`. The function need not be idempotent.
    ///
    /// The value is stored, and is sent while the transaction holds its locks, so keep it small:
    /// return keys, and [read](Self::read) the bodies. SQL's null says that nothing was written,
    /// which then costs no sync.
    pub async fn write<T: DeserializeOwned>(
        &self,
        call: &str,
        parameters: Parameters<'_>,
    ) -> Result<T, LinkError> {
        self.write_within(ANSWER_TIMEOUT, call, parameters).await
    }

    /// As [`write`](Self::write), for a call during which the server may be silent for `patience`.
    pub async fn write_within<T: DeserializeOwned>(
        &self,
        patience: Duration,
        call: &str,
        parameters: Parameters<'_>,
    ) -> Result<T, LinkError> {
        Ok(self.write_once(patience, call, parameters, "NULL::text").await?.0)
    }

    /// As [`write`](Self::write), and also gives a way to wait for asynchronous standbys.
    pub async fn write_to_replicate<T: DeserializeOwned>(
        &self,
        call: &str,
        parameters: Parameters<'_>,
    ) -> Result<(T, Replication), LinkError> {
        let (answer, server) =
            self.write_once(ANSWER_TIMEOUT, call, parameters, "unconfirmed_on()").await?;
        Ok((answer, Replication::new(self, server)))
    }

    /// Gives the values of `call` and of the expression `extra`, which is not stored.
    async fn write_once<T: DeserializeOwned>(
        &self,
        patience: Duration,
        call: &str,
        parameters: Parameters<'_>,
        extra: &str,
    ) -> Result<(T, Option<String>), LinkError> {
        let parse = |answer: &str| serde_json::from_str(answer).map_err(|_| self.malformed());
        if self.is_missing().await? {
            match schema::answer_when_empty(call) {
                Some(answer) => return Ok((parse(answer)?, None)),
                None => self.create().await?,
            }
        }
        let slot = Slot::take(&self.0.slots);
        let handle = self.handle();
        let serial = self.0.serials.fetch_add(1, Relaxed);
        let name: Parameters<'_> = &[&handle, &slot.1, &serial];
        let all = &[parameters, name].concat();
        let [a, b, c] = [1, 2, 3].map(|offset| parameters.len() + offset);
        let rows = self.run(|connection, is_retry| async move {
            if is_retry && let Some(rows) = recall(&connection, name, extra).await? {
                return Ok(rows);
            }
            // A retry may find nothing to do because the first attempt is doing it. Storing that
            // answer too waits for the first attempt, or undoes it.
            let nothing = if is_retry { "'null'" } else { "NULL" };
            let sql = format!(
                "SELECT remember(${a}, ${b}, ${c}, coalesce(to_json({call})::text, {nothing})), {extra}"
            );
            match connection.query_within(patience, &sql, all).await {
                // A refusal says that nothing was done, and the first attempt may have ended by now.
                Err(fault) if is_retry && fault.kind == Kind::Refused => {
                    recall(&connection, name, extra).await?.ok_or(fault)
                }
                answer => answer,
            }
        });
        let rows = rows.await?;
        Ok((parse(text(&rows, 0).as_deref().unwrap_or("null"))?, text(&rows, 1)))
    }
}

/// The answer of the write with this `name`, if it has been done.
async fn recall(
    connection: &Connection,
    name: Parameters<'_>,
    extra: &str,
) -> Result<Option<Vec<Row>>, Fault> {
    match connection.query(&format!("SELECT recall($1, $2, $3), {extra}"), name).await {
        Ok(rows) => Ok(text(&rows, 0).map(|_| rows)),
        // It is still unknown whether the write was done.
        Err(fault) if fault.kind == Kind::Refused => Err(Fault { kind: Kind::Busy, ..fault }),
        Err(fault) => Err(fault),
    }
}

fn text(rows: &[Row], column: usize) -> Option<String> {
    rows.first()?.try_get(column).ok()
}
