//! Reading records, blobs and lists, and noticing damage.

use std::collections::BTreeSet;
use std::sync::Arc;

use rusqlite::{Row, params, params_from_iter};
use serde_json::value::RawValue;
use wink_core::{Digest, RunId, Timestamp};

use super::db::{Db, OPEN, Segment, position};
use super::fault::{DbResult, OperationError};
use super::spend::millis;
use crate::{Listing, Query, Record};

impl Db {
    pub(super) fn read(&self, run: &RunId, from: u32) -> DbResult<Vec<Record>> {
        let segments = self.segments(self.run(run)?.key).collect::<DbResult<Vec<_>>>()?;
        let mut records = Vec::new();
        for segment in segments.into_iter().rev().filter(|segment| segment.end > from) {
            self.read_segment(segment, from, &mut records)?;
        }
        Ok(records)
    }

    fn read_segment(&self, segment: Segment, from: u32, records: &mut Vec<Record>) -> DbResult<()> {
        let mut seq = segment.start.max(from);
        let end = position(segment.key, segment.end);
        let sql = "SELECT position, kind, version, required, at, body, checksum FROM records
                   WHERE position >= ? AND position < ? ORDER BY position";
        let mut select = self.sql.prepare_cached(sql)?;
        let mut rows = select.query([position(segment.key, seq), end])?;
        let damaged = |seq, how| OperationError::Damaged(format!("record {seq} {how}"));
        while let Some(row) = rows.next()? {
            let place = position(segment.key, seq);
            if row.get::<_, i64>(0)? != place {
                return Err(damaged(seq, "is missing"));
            }
            match record(row, place) {
                Some(record) => records.push(record),
                None if segment.end == OPEN && is_end_mark(row) && rows.next()?.is_none() => {
                    return Ok(());
                }
                None => return Err(damaged(seq, "has been altered")),
            }
            seq += 1;
        }
        if seq == segment.end || seq == from && self.ends_before(segment, from)? {
            return Ok(());
        }
        Err(damaged(seq, if segment.end == OPEN { "or the end is missing" } else { "is missing" }))
    }

    /// Whether the last row is an end mark, for a read that begins past it.
    fn ends_before(&self, segment: Segment, seq: u32) -> DbResult<bool> {
        let sql = "SELECT checksum IS NULL FROM records WHERE position >= ? AND position < ?
                   ORDER BY position DESC";
        Ok(self.row(sql, [position(segment.key, 0), position(segment.key, seq)])? == Some((true,)))
    }

    pub(super) fn blob(&self, run: &RunId, digest: Digest) -> DbResult<Option<Arc<[u8]>>> {
        let sql = "SELECT bytes FROM run_blobs LEFT JOIN blobs USING (digest)
                   WHERE run = ? AND digest = ? AND seq < ?";
        for segment in self.segments(self.run(run)?.key) {
            let Segment { key, end, .. } = segment?;
            match self.row::<(Option<Vec<u8>>,)>(sql, (key, digest.as_bytes(), end))? {
                Some((Some(bytes),)) => return Ok(Some(bytes.into())),
                Some((None,)) => {
                    return Err(OperationError::Damaged(format!("blob {digest} is missing")));
                }
                None => {}
            }
        }
        Ok(None)
    }

    pub(super) fn blobs(&self, run: &RunId) -> DbResult<Vec<Digest>> {
        let sql = "SELECT digest FROM run_blobs WHERE run = ? AND seq < ?";
        let mut select = self.sql.prepare_cached(sql)?;
        let mut digests = BTreeSet::new();
        for segment in self.segments(self.run(run)?.key) {
            let Segment { key, end, .. } = segment?;
            for digest in select.query_map((key, end), |row| row.get::<_, [u8; 32]>(0))? {
                digests.insert(Digest::from(digest?));
            }
        }
        Ok(digests.into_iter().collect())
    }

    pub(super) fn list(&self, query: &Query) -> DbResult<Vec<Listing>> {
        // One statement for each case, so that each has its index.
        let has_times = query.since.is_some() || query.until.is_some();
        let filter = match (&query.run, &query.parent, &query.agent) {
            (Some(_), ..) => "id = ?1 AND (?2 IS NULL OR parent = ?2)".to_owned(),
            (None, Some(_), _) => "parent = ?2".to_owned(),
            (None, None, Some(_)) if self.has_sums => by_heading("agent = ?4"),
            (None, None, None) if self.has_sums && has_times => by_heading("TRUE"),
            (None, None, _) => "+id IS NOT NULL".to_owned(),
        };
        let mut select = self.sql.prepare_cached(&format!(
            "SELECT id, summary, parent, iif(held, holder, NULL) FROM runs
             WHERE {filter} ORDER BY key DESC LIMIT ?3"
        ))?;
        let [run, parent] = [&query.run, &query.parent].map(|id| id.as_ref().map(RunId::as_str));
        let limit = query.limit.map_or(-1, i64::from);
        let since = query.since.map_or(0, millis);
        let until = query.until.map_or(i64::MAX, millis);
        let values = params![run, parent, limit, query.agent, since, until];
        let values = params_from_iter(values.iter().take(select.parameter_count()));
        let rows = select.query_map(values, |row| {
            // One damaged row must not hide the others, and a summary only repeats the records.
            let text = |column| row.get::<_, String>(column).ok();
            let id = |column| text(column)?.parse().ok();
            Ok(id(0).map(|run| Listing {
                run,
                summary: text(1).and_then(|summary| RawValue::from_string(summary).ok()),
                parent: id(2),
                is_held: text(3).is_some_and(|holder| self.live.is_alive(&holder)),
            }))
        })?;
        Ok(rows.filter_map(Result::transpose).collect::<Result<_, _>>()?)
    }
}

/// A filter for the newest runs that are uncounted, or whose heading meets `condition` and the times.
fn by_heading(condition: &str) -> String {
    let hours = "heading_hours WHERE hour BETWEEN ?5 / 3600000 AND ?6 / 3600000";
    format!(
        "key IN (
             SELECT key FROM headings WHERE {condition} AND started_at >= ?5 AND started_at < ?6
             AND key BETWEEN (SELECT min(first) FROM {hours}) AND (SELECT max(last) FROM {hours})
             UNION SELECT key FROM uncounted ORDER BY key DESC LIMIT ?3
         )"
    )
}

/// The record in `row`, if it is as it was written.
fn record(row: &Row<'_>, position: i64) -> Option<Record> {
    let record = Record {
        kind: row.get::<_, String>(1).ok()?.into(),
        version: row.get(2).ok()?,
        required: row.get(3).ok()?,
        at: Timestamp::from_millis(row.get::<_, i64>(4).ok()?.cast_unsigned()),
        body: RawValue::from_string(row.get(5).ok()?).ok()?,
    };
    (row.get::<_, u32>(6).ok()? == record.checksum(position.cast_unsigned())).then_some(record)
}

fn is_end_mark(row: &Row<'_>) -> bool {
    (1..=6).all(|column| matches!(row.get_ref(column), Ok(rusqlite::types::ValueRef::Null)))
}
