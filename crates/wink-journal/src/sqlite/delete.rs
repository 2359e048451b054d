//! Deleting a run, and giving its space back. Every step goes by an index.

use std::time::Duration;

use wink_core::RunId;

use super::db::{Db, OPEN, position};
use super::fault::DbResult;
use super::schema::BUSY_TIMEOUT;

/// How long emptying the log waits for other processes, whose writes wait meanwhile.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_millis(250);

impl Db {
    pub(super) fn delete(&self, run: &RunId) -> DbResult<()> {
        // Looking first answers at once, even if the holder was stopped in the middle of a write.
        self.free(run)?;
        let unlist = || {
            let key = self.free(run)?.key;
            let sql = "UPDATE runs SET id = NULL, parent = NULL, summary = NULL WHERE key = ?";
            self.execute(sql, [key]).map(|_| key)
        };
        match self.writing(|| self.reclaim(unlist()?)) {
            // Rows on a garbled page cannot be removed, but the run can still go.
            Err(fault) if fault.is_damage() => _ = self.writing(unlist)?,
            result => result?,
        }
        // The run is gone whether or not this works, and a later checkpoint does the same.
        self.sql.busy_timeout(CHECKPOINT_TIMEOUT)?;
        _ = self.row::<()>("PRAGMA wal_checkpoint(TRUNCATE)", []);
        Ok(self.sql.busy_timeout(BUSY_TIMEOUT)?)
    }

    /// Frees what no fork needs of a deleted run, and then of the deleted bases that only it needed.
    fn reclaim(&self, key: i64) -> DbResult<()> {
        let sql = "SELECT base, (SELECT coalesce(max(start), 0) FROM runs WHERE base = ?1)
                   FROM runs WHERE key = ?1 AND id IS NULL";
        let mut next = Some(key);
        while let Some(key) = next.take()
            && let Some((base, needed)) = self.row(sql, [key])?
        {
            self.cut(key, needed)?;
            if needed == 0 {
                self.execute("DELETE FROM runs WHERE key = ?", [key])?;
                next = base;
            }
        }
        // Each row is one page given back.
        Ok(self.sql.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
    }

    /// Removes the records under `key` from `seq` on, with the blobs that only they have.
    fn cut(&self, key: i64, seq: u32) -> DbResult<()> {
        let sql = "DELETE FROM records WHERE position BETWEEN ? AND ?";
        self.execute(sql, [position(key, seq), position(key, OPEN)])?;
        let sql = "DELETE FROM blobs WHERE digest IN (
                       SELECT digest FROM run_blobs AS own WHERE run = ?1 AND seq >= ?2
                       AND NOT EXISTS (SELECT 1 FROM run_blobs WHERE digest = own.digest AND run != ?1)
                   )";
        self.execute(sql, (key, seq))?;
        self.execute("DELETE FROM run_blobs WHERE run = ? AND seq >= ?", (key, seq)).map(drop)
    }
}
