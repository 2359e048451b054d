//! The hook by which `wink-mailbox` keeps its queues in a store's file. It is no public API.
//!
//! Sharing the write-ahead log means that an acknowledgement cannot outlive a record before it.

use std::sync::mpsc;

use rusqlite::Connection;

use super::SqliteStore;
use super::fault::OperationError;
use super::worker::{Job, Write};
use crate::StoreFuture;

impl SqliteStore {
    /// Does `work` on one snapshot of what is committed, without the write lock.
    #[doc(hidden)]
    pub fn read_sql<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        self.submit(|reply| {
            Job::Read(Box::new(move |db| {
                let found = db.reading(|| Ok(work(&db.sql)?));
                _ = reply.send(found.map_err(|fault| fault.explain(&db.path, None)));
            }))
        })
    }

    /// Does `work` in the next group commit. If the group is rolled back, it is done again alone.
    #[doc(hidden)]
    pub fn write_sql<T: Send + 'static>(
        &self,
        sync: bool,
        work: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        Box::pin(async move {
            let (sender, tries) = mpsc::channel();
            let work = Box::new(move |sql: &Connection| work(sql).map(|it| _ = sender.send(it)));
            self.submit(move |reply| Job::Write(Write::Guest { sync, work, reply })).await?;
            let skipped =
                || OperationError::Other("a write was skipped".into()).explain(&self.path, None);
            tries.try_iter().last().ok_or_else(skipped)
        })
    }
}
