//! Adding to a journal, which may create a run or a fork.

use std::sync::LazyLock;

use rusqlite::params;
use serde_json::value::RawValue;
use wink_core::RunId;

use super::db::{Db, LENGTH, position};
use super::fault::DbResult;
use super::spend::{put_entries, put_heading};
use crate::{Append, Epoch, Record, StoreError};

impl Db {
    /// A run's key, epoch and number of records, and whether this handle began that epoch.
    fn tip(&self, run: &RunId) -> DbResult<Option<(i64, u32, u32, bool)>> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            format!("SELECT key, epoch, {LENGTH}, holder = ? FROM runs WHERE id = ?")
        });
        self.row(&SQL, [self.live.name(), run.as_str()])
    }

    /// Runs inside a write transaction, and writes nothing if it refuses.
    pub(super) fn append(&self, append: &Append) -> DbResult<()> {
        let tip = self.tip(&append.run)?;
        append.check(tip.map(|(_, epoch, length, _)| (Epoch(epoch), length)))?;
        let summary = append.summary.as_deref().map(RawValue::get);
        let key = match tip {
            None => self.create(append, summary)?,
            // The epoch fits only because the run was deleted, and another has taken its id.
            Some((.., false)) => return Err(StoreError::Fenced(append.run.clone()).into()),
            Some((key, ..)) => key,
        };
        if tip.is_some() && (summary.is_some() || append.release) {
            let sql = "UPDATE runs SET summary = coalesce(?, summary), held = held AND NOT ?
                       WHERE key = ?";
            self.execute(sql, (summary, append.release, key))?;
        }
        for (position, record) in (position(key, append.seq)..).zip(&append.records) {
            // The record takes the place of the end mark, and a new one follows.
            let sql = "REPLACE INTO records
                       VALUES (?1, ?, ?, ?, ?, ?, ?), (?1 + 1, NULL, NULL, NULL, NULL, NULL, NULL)";
            let Record { kind, version, required, at, body } = record;
            let at = at.as_millis().cast_signed();
            let sum = record.checksum(position.cast_unsigned());
            self.execute(sql, params![position, kind, version, required, at, body.get(), sum])?;
        }
        for (digest, bytes) in &append.blobs {
            let digest = digest.as_bytes();
            self.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, &**bytes))?;
            let sql = "INSERT OR IGNORE INTO run_blobs VALUES (?, ?, ?)";
            self.execute(sql, (key, digest, append.seq))?;
        }
        Ok(put_entries(&self.sql, &append.run, &append.spend)?)
    }

    fn create(&self, append: &Append, summary: Option<&str>) -> DbResult<i64> {
        let Append { run, epoch, seq, release, .. } = append;
        let base = append.forked_from().map(|parent| self.base(parent, *seq)).transpose()?;
        if !release {
            self.live.announce()?;
        }
        let parent = append.parent.as_ref().map(RunId::as_str);
        let holder = self.live.name();
        let row = (run.as_str(), parent, base, seq, epoch.0, holder, !release, summary);
        self.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        let key = self.sql.last_insert_rowid();
        if append.records.is_empty() {
            self.execute("REPLACE INTO records (position) VALUES (?)", [position(key, *seq)])?;
        }
        if let Some(heading) = &append.heading {
            put_heading(&self.sql, key, heading)?;
        }
        if append.is_uncounted {
            self.execute("REPLACE INTO uncounted (key) VALUES (?)", [key])?;
        }
        Ok(key)
    }

    /// The key under which the last of the first `length` records of `parent` is stored.
    fn base(&self, parent: &RunId, length: u32) -> DbResult<i64> {
        let (mut key, _, stored, _) =
            self.tip(parent)?.ok_or_else(|| StoreError::NotFound(parent.clone()))?;
        if stored < length {
            return Err(StoreError::TooShort(parent.clone(), stored).into());
        }
        for segment in self.segments(key) {
            let segment = segment?;
            key = segment.key;
            if segment.start < length {
                break;
            }
        }
        Ok(key)
    }
}
