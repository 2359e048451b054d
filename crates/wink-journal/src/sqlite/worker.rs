//! The thread that owns the connection, and commits appends in groups.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use futures_channel::oneshot;
use rusqlite::Connection;

use super::{failure, statements};
use crate::{Append, StoreError};

/// The most appends in one transaction, which bounds how long other processes wait.
const MAX_GROUP: usize = 512;

type Reply = oneshot::Sender<Result<(), StoreError>>;

pub(super) enum Job {
    Append(Append, Reply),
    Other(Box<dyn FnOnce(&Connection) + Send>),
}

#[derive(Debug)]
pub(super) struct Worker(Option<(Sender<Job>, JoinHandle<()>)>);

impl Worker {
    pub(super) fn start(db: Connection, path: PathBuf) -> std::io::Result<Self> {
        let (sender, jobs) = channel();
        let builder = std::thread::Builder::new().name("wink-sqlite".to_owned());
        Ok(Self(Some((sender, builder.spawn(move || serve(&db, &path, &jobs))?))))
    }

    /// If the thread is gone the job is dropped, which its caller sees as a closed reply.
    pub(super) fn send(&self, job: Job) {
        if let Some((sender, _)) = &self.0 {
            _ = sender.send(job);
        }
    }
}

impl Drop for Worker {
    /// Waits for the connection to close, which folds the write-ahead log into the one file.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

fn serve(db: &Connection, path: &Path, jobs: &Receiver<Job>) {
    let (mut appends, mut replies) = (Vec::new(), Vec::new());
    while let Ok(first) = jobs.recv() {
        for job in std::iter::once(first).chain(jobs.try_iter()).take(MAX_GROUP) {
            match job {
                Job::Append(append, reply) => {
                    appends.push(append);
                    replies.push(reply);
                }
                Job::Other(work) => work(db),
            }
        }
        for (reply, result) in replies.drain(..).zip(commit_group(db, path, &appends)) {
            _ = reply.send(result);
        }
        appends.clear();
    }
}

/// If the group fails, each append is tried alone, so that one run's trouble harms no other.
fn commit_group(db: &Connection, path: &Path, group: &[Append]) -> Vec<Result<(), StoreError>> {
    if group.is_empty() {
        return Vec::new();
    }
    commit(db, group).unwrap_or_else(|cause| match group {
        [_] => vec![Err(failure(path, cause))],
        _ => group.chunks(1).flat_map(|alone| commit_group(db, path, alone)).collect(),
    })
}

fn commit(db: &Connection, group: &[Append]) -> rusqlite::Result<Vec<Result<(), StoreError>>> {
    let run = |sql| db.prepare_cached(sql)?.execute([]);
    let sync = group.iter().any(|append| append.sync);
    if sync {
        db.pragma_update(None, "synchronous", "FULL")?;
    }
    let results = run("BEGIN IMMEDIATE").and_then(|_| {
        let results = group.iter().map(|append| statements::append(db, append));
        let results = results.collect::<Result<_, _>>()?;
        run("COMMIT").map(|_| results)
    });
    if !db.is_autocommit() {
        run("ROLLBACK")?;
    }
    if sync {
        db.pragma_update(None, "synchronous", "NORMAL")?;
    }
    results
}
