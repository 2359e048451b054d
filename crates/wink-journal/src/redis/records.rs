//! Records on their way to and from the server.

use redis::{RedisWrite, ToRedisArgs};
use serde_json::value::RawValue;
use wink_core::Timestamp;

use super::runs::{RunLocation, Runs};
use crate::{Append, Read, Record, Result};

/// What an append adds, as the last arguments of a script.
pub(super) struct Contents<'a>(pub(super) &'a Append);

impl ToRedisArgs for Contents<'_> {
    fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
        let Append { seq, records, blobs, summary, release, .. } = self.0;
        (release, summary.as_deref().map_or("", RawValue::get), records.len())
            .write_redis_args(out);
        for (seq, record) in (u64::from(*seq)..).zip(records) {
            let Record { kind, version, required, at, body } = record;
            let kind = serde_json::Value::from(&**kind);
            let at = at.as_millis();
            let checksum = record.checksum(seq);
            out.write_arg(
                format!("[{kind},{version},{required},{at},{body},{checksum}]").as_bytes(),
            );
        }
        for (digest, bytes) in blobs {
            out.write_arg_fmt(digest);
            out.write_arg(bytes);
        }
    }
}

fn decode(json: &[u8], seq: u64) -> Option<Record> {
    let (kind, version, required, at, body, checksum): (String, _, _, _, _, u32) =
        serde_json::from_slice(json).ok()?;
    let record =
        Record { version, required, ..Record::new(kind, Timestamp::from_millis(at), body) };
    (record.checksum(seq) == checksum).then_some(record)
}

impl Runs {
    /// Reads page by page, so as not to block the server, up to the length at the first.
    pub(super) async fn read(&self, Read { run, from }: Read) -> Result<Vec<Record>> {
        let mut home = RunLocation::default();
        let mut seq = u64::from(from);
        let mut end = u64::MAX;
        let mut records = Vec::new();
        while seq < end {
            let answer = self.visit("read", (&run, &home), &seq).await?;
            home = answer.home.clone();
            let (length, page): (u64, Vec<Vec<u8>>) = self.accept(&run, answer)?;
            end = end.min(length);
            let damaged = |seq| self.damaged(&run, &format!("record {seq}"));
            if page.is_empty() && seq < end {
                return Err(damaged(seq));
            }
            for json in page {
                records.push(decode(&json, seq).ok_or_else(|| damaged(seq))?);
                seq += 1;
            }
        }
        Ok(records)
    }
}
