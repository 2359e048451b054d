//! A store in one SQLite file, safe to share between processes.

mod append;
mod db;
mod delete;
mod fault;
mod guest;
mod hold;
mod live;
mod read;
mod schema;
mod shortcut;
mod spend;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_channel::oneshot;
use wink_core::{BoxFuture, Digest, RunId};

use self::db::Db;
use self::fault::{DbResult, OperationError};
use self::worker::{Job, Worker, Write};
use crate::watch::Watch;
use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Result, Store, StoreError};
use crate::{SpendStore, StoreFuture};

/// Keeps journals in a SQLite file. Clones share one connection, on a thread of its own.
///
/// An append survives a killed process once it returns, and a power cut too if it asks to
/// [sync](Append::sync). Appends that arrive together are committed together. While one run has
/// the store to itself, its small appends are written on its own thread, unless they must wait.
///
/// A hold belongs to the handle that got it, and to its clones. From its first hold until it is
/// dropped, a handle keeps a file locked in the folder `PATH-live`.
///
/// ```no_run
/// let store = wink_journal::SqliteStore::open(".wink/runs.db")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SqliteStore {
    path: Arc<PathBuf>,
    worker: Arc<Worker>,
    /// Which file was at `path` when it was opened.
    file: Option<u64>,
    has_sums: bool,
}

impl SqliteStore {
    /// Opens the store at `path`, creating it and its folder if they are missing.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be opened, is not a wink store, or has a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let given = path.as_ref();
        let open = || -> DbResult<Self> {
            // Being absolute also keeps SQLite from reading the name as `:memory:` or a URI.
            let path = std::path::absolute(given)?;
            let db = Db::open(path.clone())?;
            let has_sums = db.has_sums;
            let worker = Arc::new(Worker::start(db)?);
            Ok(Self { file: identity(&path), path: Arc::new(path), worker, has_sums })
        };
        open().map_err(|fault| fault.explain(given, None))
    }

    fn submit<T: Send + 'static>(
        &self,
        job: impl FnOnce(oneshot::Sender<Result<T>>) -> Job + Send + 'static,
    ) -> StoreFuture<'_, T> {
        Box::pin(async move {
            let (reply, answer) = oneshot::channel();
            self.worker.send(job(reply));
            let stopped = |_| {
                OperationError::Other("its thread has stopped".into()).explain(&self.path, None)
            };
            answer.await.map_err(stopped)?
        })
    }

    /// Does `work` on the store's thread. Any damage that it meets is that of `run`.
    fn about<T: Send + 'static>(
        &self,
        run: RunId,
        work: impl FnOnce(&Db, &RunId) -> DbResult<T> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        self.on_thread(move |db| work(db, &run).map_err(|it| it.explain(&db.path, Some(&run))))
    }

    fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Db) -> Result<T, StoreError> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        self.submit(|reply| Job::Other(Box::new(move |db| _ = reply.send(work(db)))))
    }
}

impl Store for SqliteStore {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        Box::pin(async {
            let outcome = match self.worker.append_at_once(&append) {
                Some(outcome) => outcome,
                None => self.submit(|reply| Job::Write(Write::Append(append, reply))).await,
            };
            // SQLite writes on into a file that has been deleted, and nobody could read that again.
            if identity(&self.path) == self.file {
                return outcome;
            }
            let path = self.path.display();
            Err(StoreError::Backend(format!(
                "the store {path} was deleted or replaced while in use: start again"
            )))
        })
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        self.about(claim.run.clone(), move |db, _| db.claim(&claim))
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.worker.send(Job::Write(Write::Release(run.clone(), epoch)));
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        let (watch, fired) = Watch::new(run, epoch);
        self.worker.watch(watch);
        fired
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.about(read.run, move |db, run| db.reading(|| db.read(run, read.from)))
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.about(run.clone(), move |db, run| db.reading(|| db.blob(run, digest)))
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        self.about(run.clone(), |db, run| db.reading(|| db.blobs(run)))
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        self.on_thread(move |db| db.list(&query).map_err(|fault| fault.explain(&db.path, None)))
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        self.about(run.clone(), Db::delete)
    }

    fn spend(&self) -> Option<&dyn SpendStore> {
        self.has_sums.then_some(self)
    }

    fn local_path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}

/// What tells the file at `path` from another that takes its place.
fn identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return path.metadata().ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file));
    #[cfg(not(unix))]
    path.exists().then_some(0)
}
