//! What one worker shows of itself.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use wink_runtime::{Runner, Status, Summary};

use crate::Mailbox;

/// A loop that has been silent for this long is not ready.
const STALE: Duration = Duration::from_secs(10);

/// The things that are counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Counter {
    Completed,
    Failed,
    Stopped,
    Waiting,
    Retried,
    Postponed,
    DailyLimit,
    Dead,
    HandedBack,
    LeaseLost,
    /// An attempt ended with its run failed, whatever then became of the request.
    RunFailed,
    Step,
    Call,
}

impl Counter {
    pub(super) fn of(run: &Summary) -> Self {
        match run.status {
            Status::Completed => Self::Completed,
            Status::Failed => Self::Failed,
            Status::Waiting => Self::Waiting,
            _ => Self::Stopped,
        }
    }
}

#[derive(Debug)]
pub(super) struct Gauges {
    pub(super) mailbox: Mailbox<Value>,
    pub(super) runner: Runner,
    counters: [AtomicU64; Counter::Call as usize + 1],
    active: AtomicU64,
    is_ready: AtomicBool,
    /// When the loop last showed life, unless it has ended.
    beat: Mutex<Option<Instant>>,
}

/// Counts as one active request until it is dropped.
pub(super) struct Active<'a>(&'a AtomicU64);

impl Drop for Active<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Gauges {
    pub(super) fn new(mailbox: Mailbox<Value>, runner: Runner) -> Self {
        let (counters, active, is_ready) = Default::default();
        let beat = Mutex::new(Some(Instant::now()));
        Self { mailbox, runner, counters, active, is_ready, beat }
    }

    pub(super) fn count(&self, counter: Counter) {
        self.counters[counter as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn total(&self, counter: Counter) -> u64 {
        self.counters[counter as usize].load(Relaxed)
    }

    pub(super) fn activate(&self) -> Active<'_> {
        self.active.fetch_add(1, Relaxed);
        Active(&self.active)
    }

    pub(super) fn active(&self) -> u64 {
        self.active.load(Relaxed)
    }

    pub(super) fn set_ready(&self, is_ready: bool) {
        self.is_ready.store(is_ready, Relaxed);
    }

    pub(super) fn is_ready(&self) -> bool {
        self.is_ready.load(Relaxed) && self.last_beat().is_some_and(|beat| beat.elapsed() < STALE)
    }

    pub(super) fn beat(&self) {
        *self.last_beat() = Some(Instant::now());
    }

    pub(super) fn end(&self) {
        *self.last_beat() = None;
    }

    pub(super) fn last_beat(&self) -> MutexGuard<'_, Option<Instant>> {
        self.beat.lock()
    }
}
