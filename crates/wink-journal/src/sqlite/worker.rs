//! The thread that works the connection. It does jobs in order, and commits writes in groups.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use futures_channel::oneshot;
use rusqlite::Connection;
use wink_core::RunId;

use super::db::Db;
use super::fault::{DbResult, OperationError};
use super::hold::Watches;
use super::shortcut::RecentAppends;
use crate::watch::Watch;
use crate::{Append, Epoch, Result};

/// The most writes in one transaction, which bounds how long other processes wait.
const MAX_GROUP: usize = 512;
/// How often watches are polled, and releases that failed are tried again.
const POLL: Duration = Duration::from_millis(100);

type Outcome = Result<()>;
type Statements = Box<dyn Fn(&Connection) -> rusqlite::Result<()> + Send>;

pub(super) enum Job {
    Write(Write),
    Watch(Watch),
    /// A read that may pass the writes before it, and so does not split their group.
    Read(Box<dyn FnOnce(&Db) + Send>),
    Other(Box<dyn FnOnce(&Db) + Send>),
}

pub(super) enum Write {
    Append(Append, oneshot::Sender<Outcome>),
    Release(RunId, Epoch),
    Guest { sync: bool, work: Statements, reply: oneshot::Sender<Outcome> },
}

#[derive(derive_more::Debug)]
#[debug("Worker")]
pub(super) struct Worker {
    shared: Arc<Shared>,
    recent: Mutex<RecentAppends>,
    thread: Option<(Sender<Job>, JoinHandle<()>)>,
}

struct Shared {
    db: Mutex<Db>,
    /// The jobs that were sent and that the thread has not taken up, which no append may pass.
    queued: AtomicUsize,
    /// Watches of runs that exist, for the next poll to take up. `None` when no poll is due.
    new_watches: parking_lot::Mutex<Option<Vec<Watch>>>,
}

impl Worker {
    pub(super) fn start(db: Db) -> std::io::Result<Self> {
        let (queued, new_watches) = Default::default();
        let shared = Arc::new(Shared { db: Mutex::new(db), queued, new_watches });
        let ((sender, jobs), served) = (channel(), Arc::clone(&shared));
        let builder = std::thread::Builder::new().name("wink-sqlite".to_owned());
        let thread = Some((sender, builder.spawn(move || serve(&served, &jobs))?));
        Ok(Self { shared, recent: Mutex::default(), thread })
    }

    /// If the thread is gone the job is dropped, which its caller sees as a closed reply.
    pub(super) fn send(&self, job: Job) {
        if let Some((sender, _)) = &self.thread {
            self.shared.queued.fetch_add(1, Ordering::SeqCst);
            _ = sender.send(job);
        }
    }

    /// A run that has just appended is known to exist, so its watch need not wake the thread.
    pub(super) fn watch(&self, watch: Watch) {
        let exists = self.recent.lock().is_ok_and(|recent| recent.ended_with(&watch.run));
        match &mut *self.shared.new_watches.lock() {
            Some(new_watches) if exists => new_watches.push(watch),
            _ => self.send(Job::Watch(watch)),
        }
    }

    /// Gives `None` if `append` must be sent to the thread instead.
    pub(super) fn append_at_once(&self, append: &Append) -> Option<Outcome> {
        let is_alone = self.recent.lock().ok()?.admits(append);
        if !is_alone || self.shared.queued.load(Ordering::SeqCst) > 0 {
            return None;
        }
        self.shared.db.try_lock().ok()?.append_at_once(append)
    }
}

impl Drop for Worker {
    /// Waits for the jobs that were sent. The connection then closes, which folds the write-ahead log into the one file.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

fn serve(shared: &Shared, jobs: &Receiver<Job>) {
    let mut writes = Vec::new();
    let mut watches = Watches::default();
    let mut polled = Instant::now();
    loop {
        let first = if shared.new_watches.lock().is_none() && writes.is_empty() {
            jobs.recv().map_err(RecvTimeoutError::from)
        } else {
            jobs.recv_timeout(POLL.saturating_sub(polled.elapsed()))
        };
        if matches!(first, Err(RecvTimeoutError::Disconnected)) {
            return;
        }
        let Ok(db) = &shared.db.lock() else { return };
        // Should this fail, the jobs still get their answers, and it is tried again with the next.
        _ = db.set_nonblocking(false);
        for job in first.into_iter().chain(jobs.try_iter()).take(MAX_GROUP) {
            shared.queued.fetch_sub(1, Ordering::SeqCst);
            match job {
                Job::Write(write) => writes.push(write),
                Job::Watch(watch) => {
                    watches.add(db, watch, false);
                    shared.new_watches.lock().get_or_insert_default();
                }
                Job::Read(work) => work(db),
                Job::Other(work) => {
                    flush(db, &mut writes);
                    work(db);
                }
            }
        }
        flush(db, &mut writes);
        if polled.elapsed() >= POLL {
            poll(shared, db, &mut watches);
            polled = Instant::now();
        }
    }
}

/// Takes up the new watches, and polls them all. With none left, the polling ends.
fn poll(shared: &Shared, db: &Db, watches: &mut Watches) {
    let mut new_watches = shared.new_watches.lock();
    let taken = new_watches.take().unwrap_or_default();
    *new_watches = (!taken.is_empty() || !watches.is_empty()).then(Vec::new);
    drop(new_watches);
    for watch in taken.into_iter().filter(|watch| !watch.is_abandoned()) {
        watches.add(db, watch, true);
    }
    watches.poll(db);
}

/// Commits and answers `writes`. A release that fails, as on a full disk, stays among them: no one
/// else will try it again, and its run would be held for as long as this handle lives.
fn flush(db: &Db, writes: &mut Vec<Write>) {
    if writes.is_empty() {
        return;
    }
    let outcomes = commit_group(db, writes);
    for (write, outcome) in std::mem::take(writes).into_iter().zip(outcomes) {
        match write {
            Write::Append(_, reply) | Write::Guest { reply, .. } => _ = reply.send(outcome),
            Write::Release(..) => writes.extend(outcome.is_err().then_some(write)),
        }
    }
}

/// If the group fails, each write is tried alone, so that one run's trouble harms no other.
fn commit_group(db: &Db, group: &[Write]) -> Vec<Outcome> {
    commit(db, group).unwrap_or_else(|fault| match group {
        [Write::Append(Append { run, .. }, _) | Write::Release(run, _)] => {
            vec![Err(fault.explain(&db.path, Some(run)))]
        }
        [Write::Guest { .. }] => vec![Err(fault.explain(&db.path, None))],
        _ => group.chunks(1).flat_map(|alone| commit_group(db, alone)).collect(),
    })
}

fn commit(db: &Db, group: &[Write]) -> DbResult<Vec<Outcome>> {
    let sync = group.iter().any(|write| {
        matches!(write, Write::Append(it, _) if it.sync)
            || matches!(write, Write::Guest { sync: true, .. })
    });
    if sync {
        db.sql.pragma_update(None, "synchronous", "FULL")?;
    }
    let outcomes = db.writing(|| group.iter().map(|write| apply(db, write)).collect());
    if sync {
        db.sql.pragma_update(None, "synchronous", "NORMAL")?;
    }
    outcomes
}

/// A refusal has written nothing, so its group goes on.
fn apply(db: &Db, write: &Write) -> DbResult<Outcome> {
    let answer = match write {
        Write::Append(append, _) => db.append(append),
        Write::Release(run, epoch) => db.release(run, *epoch),
        Write::Guest { work, .. } => Ok(work(&db.sql)?),
    };
    match answer {
        Err(OperationError::Refused(refusal)) => Ok(Err(refusal)),
        answer => answer.map(Ok),
    }
}
