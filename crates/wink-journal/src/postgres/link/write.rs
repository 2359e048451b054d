//! Writes that are durable, and happen once however often they are sent.
//!
//! A write borrows a *slot* of its link, and has a serial number. Its transaction stores its answer
//! under those, so a retry finds the answer, and a first attempt that arrives late is undone.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::fault::{Fault, Kind};
use super::{Connection, Link, LinkError, Parameters, Replication, Row};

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
        Ok(self.write_once(call, parameters, "NULL::text").await?.0)
    }

    /// As [`write`](Self::write), and also gives a way to wait for asynchronous standbys.
    pub async fn write_to_replicate<T: DeserializeOwned>(
        &self,
        call: &str,
        parameters: Parameters<'_>,
    ) -> Result<(T, Replication), LinkError> {
        let (answer, server) = self.write_once(call, parameters, "unconfirmed_on()").await?;
        Ok((answer, Replication::new(self, server)))
    }

    /// Gives the values of `call` and of the expression `extra`, which is not stored.
    async fn write_once<T: DeserializeOwned>(
        &self,
        call: &str,
        parameters: Parameters<'_>,
        extra: &str,
    ) -> Result<(T, Option<String>), LinkError> {
        let slot = Slot::take(&self.0.slots);
        let handle = self.handle();
        let serial = self.0.serials.fetch_add(1, Relaxed);
        let name: Parameters<'_> = &[&handle, &slot.1, &serial];
        let all = &[parameters, name].concat();
        let [a, b, c] = [1, 2, 3].map(|offset| parameters.len() + offset);
        let sql = &format!("SELECT remember(${a}, ${b}, ${c}, to_json({call})::text), {extra}");
        let rows = self.run(|connection, is_retry| async move {
            if is_retry && let Some(rows) = recall(&connection, name, extra).await? {
                return Ok(rows);
            }
            match connection.query(sql, all).await {
                // A refusal says that nothing was done, and the first attempt may have ended by now.
                Err(fault) if is_retry && fault.kind == Kind::Refused => {
                    recall(&connection, name, extra).await?.ok_or(fault)
                }
                answer => answer,
            }
        });
        let rows = rows.await?;
        let answer = serde_json::from_str(text(&rows, 0).as_deref().unwrap_or("null"));
        Ok((answer.map_err(|_| self.malformed())?, text(&rows, 1)))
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
