//! Reading records and blobs, and noticing damage. Each read is one statement, and so sees one moment.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use serde_json::value::RawValue;
use wink_core::{Digest, RunId, Timestamp};

use super::columns::unescape;
use super::link::{Link, Parameters, Row};
use crate::{Read, Record, Result, StoreError};

// `OFFSET 0` keeps the planner from turning a lookup for each segment into a scan of the table.
const RECORDS: &str = "
    SELECT s.stop, r.* FROM segments($1) s LEFT JOIN LATERAL (
        SELECT seq, kind, version, required, at, body, checksum FROM records
        WHERE run = s.key AND seq >= greatest(s.start, $2) AND seq < s.stop OFFSET 0
    ) r ON true";
const BLOB: &str = "
    SELECT b.seq IS NOT NULL, (SELECT bytes FROM blobs WHERE digest = $2 AND b.seq IS NOT NULL)
    FROM segments($1) s LEFT JOIN LATERAL (
        SELECT seq FROM run_blobs WHERE run = s.key AND digest = $2 AND (seq < s.stop OR s.is_own) OFFSET 0
    ) b ON true ORDER BY 1 DESC LIMIT 1";
const DIGESTS: &str = "
    SELECT b.digest FROM segments($1) s LEFT JOIN LATERAL (
        SELECT digest FROM run_blobs WHERE run = s.key AND (seq < s.stop OR s.is_own) OFFSET 0
    ) b ON true";

pub(super) async fn records(link: &Link, Read { run, from }: Read) -> Result<Vec<Record>> {
    let rows = of_run(link, &run, RECORDS, &[&run.as_str(), &i64::from(from)]).await?;
    let number = |row: &Row, column| row.try_get::<_, i64>(column).ok();
    let length = rows.iter().filter_map(|row| number(row, 0)).max().unwrap_or(0);
    let mut rows: Vec<_> =
        rows.into_iter().filter_map(|row| Some((number(&row, 1)?, row))).collect();
    rows.sort_by_key(|(seq, _)| *seq);
    let mut rows = rows.into_iter();
    let next = |seq: i64| {
        let damaged = |how| damaged(link, &run, format_args!("record {seq} {how}"));
        let (_, row) =
            rows.next().filter(|(own, _)| *own == seq).ok_or_else(|| damaged("is missing"))?;
        record(&row, seq.cast_unsigned()).ok_or_else(|| damaged("has been altered"))
    };
    (from.into()..length).map(next).collect()
}

pub(super) async fn blob(link: &Link, run: &RunId, digest: Digest) -> Result<Option<Arc<[u8]>>> {
    let rows = of_run(link, run, BLOB, &[&run.as_str(), &digest.as_bytes().as_slice()]).await?;
    let row = rows.first().ok_or_else(|| link.malformed())?;
    match (link.get(row, 0)?, link.get::<Option<&[u8]>>(row, 1)?) {
        (true, None) => Err(damaged(link, run, format_args!("blob {digest} is missing"))),
        (_, bytes) => Ok(bytes.map(Arc::from)),
    }
}

pub(super) async fn digests(link: &Link, run: &RunId) -> Result<Vec<Digest>> {
    let mut digests = BTreeSet::new();
    for row in of_run(link, run, DIGESTS, &[&run.as_str()]).await? {
        if let Some(bytes) = link.get::<Option<&[u8]>>(&row, 0)? {
            let bytes = <[u8; 32]>::try_from(bytes);
            digests.insert(Digest::from(
                bytes.map_err(|_| damaged(link, run, "a digest has been altered"))?,
            ));
        }
    }
    Ok(digests.into_iter().collect())
}

/// The rows of a statement that gives at least one if `run` is stored.
async fn of_run(
    link: &Link,
    run: &RunId,
    sql: &str,
    parameters: Parameters<'_>,
) -> Result<Vec<Row>> {
    let rows = link.read(sql, parameters).await?;
    if rows.is_empty() { Err(StoreError::NotFound(run.clone())) } else { Ok(rows) }
}

/// The record in `row`, if it is as it was written.
fn record(row: &Row, seq: u64) -> Option<Record> {
    let record = Record {
        kind: unescape(row.try_get(2).ok()?).into(),
        version: row.try_get::<_, i32>(3).ok()?.cast_unsigned(),
        required: row.try_get(4).ok()?,
        at: Timestamp::from_millis(row.try_get::<_, i64>(5).ok()?.cast_unsigned()),
        body: RawValue::from_string(row.try_get(6).ok()?).ok()?,
    };
    (row.try_get::<_, i32>(7).ok()?.cast_unsigned() == record.checksum(seq)).then_some(record)
}

fn damaged(link: &Link, run: &RunId, how: impl Display) -> StoreError {
    StoreError::Damaged(link.explain(format_args!("run `{run}` is damaged: {how}")))
}
