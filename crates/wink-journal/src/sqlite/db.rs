//! One handle's connection, and what all its operations need.

use std::cell::Cell;
use std::path::PathBuf;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use wink_core::RunId;
use wink_internal::git::keep_out_of_git;
use wink_internal::private::{create_private_file, make_private};

use super::fault::{DbResult, OperationError};
use super::live::Live;
use super::schema;
use crate::{Epoch, StoreError};

pub(super) struct Db {
    pub(super) sql: Connection,
    pub(super) live: Live,
    pub(super) path: PathBuf,
    /// False only for a read-only file of the first release.
    pub(super) has_sums: bool,
    /// What [`set_nonblocking`](Self::set_nonblocking) last did in full.
    pub(super) is_nonblocking: Cell<Option<bool>>,
}

/// A row of `runs`.
pub(super) struct Run {
    pub(super) key: i64,
    pub(super) epoch: Epoch,
    /// The handle that began this epoch.
    pub(super) holder: String,
    /// Whether it has yet to let go. It may have died.
    pub(super) held: bool,
}

/// The part of a journal that is stored under one key: its records from `start` up to `end`.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub(super) key: i64,
    pub(super) start: u32,
    /// [`OPEN`] for the run's own records.
    pub(super) end: u32,
    base: Option<i64>,
}

pub(super) const OPEN: u32 = u32::MAX;

/// The number of records of the run in a row of `runs`, as an expression of SQL.
pub(super) const LENGTH: &str = "coalesce((
    SELECT max(position) FROM records WHERE position BETWEEN key << 32 AND key << 32 | 0xffffffff
) - (key << 32), start)";

pub(super) fn position(key: i64, seq: u32) -> i64 {
    key << 32 | i64::from(seq)
}

impl Db {
    pub(super) fn open(path: PathBuf) -> DbResult<Self> {
        // Closing a file drops every lock that this process has on it, SQLite's too.
        static CREATING: Mutex<()> = Mutex::new(());
        let creating = CREATING.lock();
        create_private_file(&path)?;
        drop(creating);
        let sql = schema::open(&path)?;
        for end in ["-wal", "-shm"] {
            let mut beside = path.clone().into_os_string();
            beside.push(end);
            make_private(beside.as_ref(), false);
        }
        keep_out_of_git(&path);
        let has_sums = schema::has_sums(&sql)?;
        Ok(Self { sql, live: Live::new(&path)?, path, has_sums, is_nonblocking: Cell::default() })
    }

    pub(super) fn execute(&self, sql: &str, params: impl Params) -> DbResult<usize> {
        Ok(self.sql.prepare_cached(sql)?.execute(params)?)
    }

    /// The first row, if there is one.
    pub(super) fn row<T>(&self, sql: &str, params: impl Params) -> DbResult<Option<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        Ok(self.sql.prepare_cached(sql)?.query_row(params, |row| row.try_into()).optional()?)
    }

    /// Does `work` on one snapshot.
    pub(super) fn reading<T>(&self, work: impl FnOnce() -> DbResult<T>) -> DbResult<T> {
        self.transaction("BEGIN", work)
    }

    /// Does `work` as the only writer, all or nothing.
    pub(super) fn writing<T>(&self, work: impl FnOnce() -> DbResult<T>) -> DbResult<T> {
        self.transaction("BEGIN IMMEDIATE", work)
    }

    fn transaction<T>(&self, begin: &str, work: impl FnOnce() -> DbResult<T>) -> DbResult<T> {
        self.execute(begin, [])?;
        let result = work().and_then(|value| self.execute("COMMIT", []).map(|_| value));
        if !self.sql.is_autocommit() {
            self.execute("ROLLBACK", [])?;
        }
        result
    }

    pub(super) fn find(&self, run: &RunId) -> DbResult<Option<Run>> {
        let row =
            self.row("SELECT key, epoch, holder, held FROM runs WHERE id = ?", [run.as_str()])?;
        Ok(row.map(|(key, epoch, holder, held)| Run { key, epoch: Epoch(epoch), holder, held }))
    }

    pub(super) fn run(&self, run: &RunId) -> DbResult<Run> {
        Ok(self.find(run)?.ok_or_else(|| StoreError::NotFound(run.clone()))?)
    }

    /// The segments of the journal under `key`, the last first.
    pub(super) fn segments(&self, key: i64) -> impl Iterator<Item = DbResult<Segment>> {
        let segment = move |key, end| {
            match self.row("SELECT base, start FROM runs WHERE key = ?", [key])? {
                // Starts only fall, so not even a damaged store can lead in a circle.
                Some((base, start)) if start < end && Option::is_some(&base) == (start > 0) => {
                    Ok(Segment { key, start, end, base })
                }
                _ => Err(OperationError::Damaged("the records that it shares are missing".into())),
            }
        };
        std::iter::successors(Some(segment(key, OPEN)), move |fork| {
            let fork = fork.as_ref().ok()?;
            Some(segment(fork.base?, fork.start))
        })
    }
}
