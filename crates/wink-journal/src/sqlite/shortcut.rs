//! Appending on the caller's own thread, when that should be quick.
//!
//! Waking the store's thread and being woken by it costs more than a small write to the page cache.
//! A run that has the store to itself gains nothing in return, as there is no group to join.
//! Waiting for another process, syncing and checkpoints are still left to the store's thread.

use std::time::Duration;

use wink_core::RunId;

use super::db::Db;
use super::fault::{DbResult, OperationError};
use super::schema::{BUSY_TIMEOUT, CHECKPOINT_PAGES};
use crate::{Append, Result};

/// Of so many appends in a row, the first [`ON_THREAD`] go to the store's thread. One may make a
/// checkpoint, after which the next syncs the log's new header.
const ROUND: u32 = 64;
const ON_THREAD: u32 = 2;
const MAX_BYTES: usize = 32 << 10;

/// The latest appends, for as long as no run has come between those of another.
#[derive(Debug, Default)]
pub(super) struct RecentAppends {
    /// The run that appended last, unless it has let go.
    run: Option<RunId>,
    /// The next append's place in a [`ROUND`].
    next: u32,
}

impl RecentAppends {
    pub(super) fn ended_with(&self, run: &RunId) -> bool {
        self.run.as_ref() == Some(run)
    }

    /// Counts `append`, and says whether it may take the shortcut.
    pub(super) fn admits(&mut self, append: &Append) -> bool {
        let is_alone = self.run.as_ref().is_none_or(|run| *run == append.run);
        let place = if is_alone { self.next } else { 0 };
        (self.run, self.next) =
            ((!append.release).then(|| append.run.clone()), (place + 1) % ROUND);
        let records = append.records.iter().map(|record| record.body.get().len());
        let bytes = records.chain(append.summary.iter().map(|summary| summary.get().len()));
        place >= ON_THREAD
            && !append.sync
            && append.blobs.is_empty()
            && bytes.sum::<usize>() <= MAX_BYTES
    }
}

impl Db {
    /// Commits `append` without waiting, or gives `None` having written nothing.
    pub(super) fn append_at_once(&self, append: &Append) -> Option<Result<()>> {
        self.set_nonblocking(true).ok()?;
        match self.writing(|| self.append(append)) {
            Ok(()) => Some(Ok(())),
            Err(OperationError::Refused(refusal)) => Some(Err(refusal)),
            Err(_) => None,
        }
    }

    /// A nonblocking connection neither waits for a lock nor makes checkpoints.
    pub(super) fn set_nonblocking(&self, is_nonblocking: bool) -> DbResult<()> {
        if self.is_nonblocking.get() != Some(is_nonblocking) {
            let (timeout, pages) =
                if is_nonblocking { (Duration::ZERO, 0) } else { (BUSY_TIMEOUT, CHECKPOINT_PAGES) };
            self.is_nonblocking.set(None);
            self.sql.busy_timeout(timeout)?;
            self.sql.pragma_update(None, "wal_autocheckpoint", pages)?;
            self.is_nonblocking.set(Some(is_nonblocking));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use rusqlite::Connection;
    use serde_json::value::to_raw_value;
    use wink_core::Timestamp;

    use super::*;
    use crate::{Claim, Epoch, Read, Record, SqliteStore, Store};

    fn append(run: &str, seq: u32) -> Append {
        let body = to_raw_value(&"x".repeat(1000)).unwrap();
        let record = Record::new("test", Timestamp::from_millis(0), body);
        Append::new(run.parse().unwrap(), Epoch::FIRST, seq, vec![record])
    }

    #[test]
    fn only_a_lone_run_takes_the_shortcut_and_never_to_sync() {
        let mut recent = RecentAppends::default();
        let admitted =
            ["a", "a", "a", "b", "a", "a", "a"].map(|run| recent.admits(&append(run, 0)));
        assert_eq!(admitted, [false, false, true, false, false, false, true]);
        assert!(!recent.admits(&Append { sync: true, ..append("a", 0) }));
        assert!(recent.admits(&Append { release: true, ..append("a", 0) }));
        assert!(recent.admits(&append("b", 0)));
    }

    #[tokio::test]
    async fn a_lone_run_waits_for_another_writer_without_blocking_its_thread() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let store = SqliteStore::open(&path).unwrap();
        for seq in 0..10 {
            store.append(append("a", seq)).await.unwrap();
        }
        let other = Connection::open(&path).unwrap();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        let mut waiting = store.append(append("a", 10));
        assert!((&mut waiting).now_or_never().is_none());
        other.execute_batch("COMMIT").unwrap();
        waiting.await.unwrap();
        assert_eq!(store.read(Read::new("a".parse().unwrap())).await.unwrap().len(), 11);
    }

    #[tokio::test]
    async fn a_watch_that_waits_for_the_next_poll_still_notices_a_deletion() {
        let folder = tempfile::tempdir().unwrap();
        let [store, other] = [(); 2].map(|()| SqliteStore::open(folder.path().join("db")).unwrap());
        let [a, b] = ["a", "b"].map(|id| id.parse::<RunId>().unwrap());
        let _polling = store.superseded(&a, Epoch::FIRST);
        store.append(append("b", 0)).await.unwrap();
        let watch = store.superseded(&b, Epoch::FIRST);
        let epoch = other.claim(Claim { take_over: true, ..Claim::new(b.clone()) }).await.unwrap();
        other.release(&b, epoch);
        other.delete(&b).await.unwrap();
        watch.await;
    }

    #[tokio::test]
    async fn the_log_of_a_lone_run_stays_small() {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(folder.path().join("db")).unwrap();
        for seq in 0..3000 {
            store.append(append("a", seq)).await.unwrap();
        }
        assert!(folder.path().join("db-wal").metadata().unwrap().len() < 5 << 20);
    }
}
