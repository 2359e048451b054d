//! A store in one SQLite file, safe to share between processes.

mod schema;
mod statements;
mod worker;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_channel::oneshot;
use rusqlite::Connection;
use wink_core::{Digest, RunId};

use self::worker::{Job, Worker};
use crate::{Append, Epoch, Listing, Query, Read, Record, Store, StoreError, StoreFuture};

/// Keeps journals in a SQLite file. Clones share one connection, on a thread of its own.
///
/// An append survives a killed process once it returns, and a power cut too if it asks to
/// [sync](Append::sync). Appends that arrive together are committed together.
#[derive(Clone, Debug)]
pub struct SqliteStore {
    path: Arc<PathBuf>,
    worker: Arc<Worker>,
}

/// The result of a statement: SQLite may fail, or work and show that the request is wrong.
type Answer<T> = rusqlite::Result<Result<T, StoreError>>;

impl SqliteStore {
    /// Opens the store at `path`, creating it and its folder if they are missing.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be opened, is not a wink store, or has a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let given = path.as_ref();
        let open = || -> Result<Self, Box<dyn std::error::Error>> {
            // Being absolute also keeps SQLite from reading the name as `:memory:` or a URI.
            let path = std::path::absolute(given)?;
            path.parent().map(std::fs::create_dir_all).transpose()?;
            let worker = Worker::start(schema::open(&path)?, path.clone())?;
            Ok(Self { path: Arc::new(path), worker: Arc::new(worker) })
        };
        open().map_err(|cause| failure(given, cause))
    }

    fn submit<T: Send + 'static>(
        &self,
        job: impl FnOnce(oneshot::Sender<Result<T, StoreError>>) -> Job + Send + 'static,
    ) -> StoreFuture<'_, T> {
        Box::pin(async move {
            let (reply, answer) = oneshot::channel();
            self.worker.send(job(reply));
            answer.await.map_err(|_| failure(&self.path, "its thread has stopped"))?
        })
    }

    fn run<T: Send + 'static>(
        &self,
        statement: impl FnOnce(&Connection) -> Answer<T> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        let path = Arc::clone(&self.path);
        self.submit(|reply| {
            Job::Other(Box::new(move |db| {
                _ = reply.send(statement(db).unwrap_or_else(|cause| Err(failure(&path, cause))));
            }))
        })
    }
}

fn failure(path: &Path, cause: impl Display) -> StoreError {
    StoreError::Backend(format!("cannot use the run store {}: {cause}", path.display()))
}

impl Store for SqliteStore {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        self.submit(|reply| Job::Append(append, reply))
    }

    fn claim<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Epoch> {
        let run = run.clone();
        self.run(move |db| statements::claim(db, run))
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.run(move |db| statements::read(db, read))
    }

    fn blob<'a>(&'a self, _: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.run(move |db| statements::blob(db, digest).map(Ok))
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        self.run(move |db| statements::list(db, &query).map(Ok))
    }

    fn local_path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}
