//! The SQL behind each store operation.

use std::sync::Arc;

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::value::RawValue;
use wink_core::{Digest, RunId, Timestamp};

use super::Answer;
use crate::{Append, Epoch, Listing, Query, Read, Record, StoreError};

/// A run's key, epoch and number of records.
fn find(db: &Connection, run: &RunId) -> rusqlite::Result<Option<(i64, u32, u32)>> {
    let sql = "SELECT key, epoch, coalesce((
                   SELECT max(position) FROM records
                   WHERE position BETWEEN key << 32 AND key << 32 | 0xffffffff
               ) - (key << 32) + 1, 0)
               FROM runs WHERE id = ?";
    db.prepare_cached(sql)?.query_row([run.as_str()], |row| row.try_into()).optional()
}

/// Runs inside a transaction, and writes nothing if it refuses.
pub(super) fn append(db: &Connection, append: &Append) -> Answer<()> {
    let stored = find(db, &append.run)?;
    if let Err(refusal) = append.check(stored.map(|(_, epoch, length)| (Epoch(epoch), length))) {
        return Ok(Err(refusal));
    }
    let summary = append.summary.as_deref().map(RawValue::get);
    let key = if let Some((key, ..)) = stored {
        if summary.is_some() {
            db.prepare_cached("UPDATE runs SET summary = ? WHERE key = ?")?
                .execute((summary, key))?;
        }
        key
    } else {
        let mut create = db.prepare_cached("INSERT INTO runs VALUES (NULL, ?, ?, ?)")?;
        create.insert((append.run.as_str(), append.epoch.0, summary))?
    };
    let mut insert = db.prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)")?;
    for (position, record) in (key << 32 | i64::from(append.seq)..).zip(&append.records) {
        let Record { kind, version, required, at, body } = record;
        let at = at.as_millis().cast_signed();
        insert.execute(params![position, kind, version, required, at, body.get()])?;
    }
    for (digest, bytes) in &append.blobs {
        let digest = digest.as_bytes();
        db.prepare_cached("INSERT OR IGNORE INTO blobs VALUES (?, ?)")?
            .execute((digest, &**bytes))?;
        db.prepare_cached("INSERT OR IGNORE INTO run_blobs VALUES (?, ?)")?
            .execute((key, digest))?;
    }
    Ok(Ok(()))
}

pub(super) fn claim(db: &Connection, run: RunId) -> Answer<Epoch> {
    let sql = "UPDATE runs SET epoch = epoch + 1 WHERE id = ? RETURNING epoch";
    // Reading to the end is what commits, and so what reports a commit that failed.
    let epoch = db.query_one(sql, [run.as_str()], |row| row.get(0)).optional()?;
    Ok(epoch.map(Epoch).ok_or(StoreError::NotFound(run)))
}

pub(super) fn read(db: &Connection, read: Read) -> Answer<Vec<Record>> {
    let Some((key, ..)) = find(db, &read.run)? else {
        return Ok(Err(StoreError::NotFound(read.run)));
    };
    let sql = "SELECT kind, version, required, at, body FROM records
               WHERE position BETWEEN ?1 << 32 | ?2 AND ?1 << 32 | 0xffffffff ORDER BY position";
    let mut select = db.prepare_cached(sql)?;
    let records = select.query_map((key, read.from), |row| {
        Ok(Record {
            kind: row.get::<_, String>(0)?.into(),
            version: row.get(1)?,
            required: row.get(2)?,
            at: Timestamp::from_millis(row.get::<_, i64>(3)?.cast_unsigned()),
            body: RawValue::from_string(row.get(4)?).map_err(damaged(4))?,
        })
    })?;
    records.collect::<Result<_, _>>().map(Ok)
}

pub(super) fn blob(db: &Connection, digest: Digest) -> rusqlite::Result<Option<Arc<[u8]>>> {
    let mut select = db.prepare_cached("SELECT bytes FROM blobs WHERE digest = ?")?;
    select.query_row([digest.as_bytes()], |row| Ok(row.get_ref(0)?.as_blob()?.into())).optional()
}

pub(super) fn list(db: &Connection, query: &Query) -> rusqlite::Result<Vec<Listing>> {
    let mut select = db.prepare_cached("SELECT id, summary FROM runs ORDER BY key DESC LIMIT ?")?;
    let listings = select.query_map([query.limit.map_or(-1, i64::from)], |row| {
        let run = row.get::<_, String>(0)?.parse().map_err(damaged(0))?;
        // A summary only repeats the records, so a damaged one is as good as none.
        let summary = row.get::<_, Option<String>>(1)?.and_then(|s| RawValue::from_string(s).ok());
        Ok(Listing::new(run, summary))
    })?;
    listings.collect()
}

fn damaged<E: std::error::Error + Send + Sync + 'static>(
    column: usize,
) -> impl Fn(E) -> rusqlite::Error {
    move |cause| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(cause))
}
