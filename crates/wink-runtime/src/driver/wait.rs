//! The time in which a run only waits for a person, which is no working time.
//!
//! A run waits while one of its own checks does, or while every child that it has running does. Each
//! wait stops the timer, is announced to the parent, and ends with a record of its length.

use std::time::Duration;

use futures_channel::mpsc::UnboundedSender;
use wink_core::{BoxFuture, Timestamp};

use super::Driver;
use crate::Result;
use crate::children::{ChildChange, DriverCommand, Parent};
use crate::journal::{CheckFinished, Entry, millis};

/// How many of a run's children are running, and how many of those wait for a person.
#[derive(Default)]
pub(crate) struct Activity {
    running: usize,
    waiting: usize,
}

impl Activity {
    /// Counts a new child of `parent` as running, until the result is dropped.
    pub(super) fn start(&mut self, parent: &Parent) -> ChangeGuard {
        self.running += 1;
        ChangeGuard(parent.0.commands.clone(), ChildChange::Ended)
    }

    pub(super) fn apply(&mut self, change: ChildChange) {
        match change {
            ChildChange::Waits => self.waiting += 1,
            ChildChange::GoesOn => self.waiting -= 1,
            ChildChange::Ended => self.running -= 1,
        }
    }
}

/// Reports a change to a parent's driver when it is dropped, so that not even a panic loses that.
pub(super) struct ChangeGuard(UnboundedSender<DriverCommand>, ChildChange);

impl Drop for ChangeGuard {
    fn drop(&mut self) {
        _ = self.0.unbounded_send(DriverCommand::Child(self.1));
    }
}

/// A wait that has begun. Give it to [`Driver::end_wait`].
pub(super) struct Wait {
    since: Timestamp,
    announced: Option<ChangeGuard>,
}

impl Driver<'_> {
    /// Awaits the `person` whom a check has asked.
    pub(super) async fn wait_for(&mut self, person: BoxFuture<'static, ()>) -> Result<()> {
        let wait = self.begin_wait();
        let waited = self.interrupt.guard(person).await;
        self.end_wait(wait, waited).await
    }

    /// Begins a wait if children are running, and all of them wait. End it at the next command.
    pub(super) fn begin_wait_with_children(&mut self) -> Option<Wait> {
        let Activity { running, waiting } = self.children.as_ref()?.activity;
        (waiting > 0 && waiting == running).then(|| self.begin_wait())
    }

    fn begin_wait(&mut self) -> Wait {
        self.interrupt.time(self.clock, None, Duration::ZERO, self.rules.limits.deadline_at);
        let announced = self.options.parent().map(|parent| {
            _ = parent.0.commands.unbounded_send(DriverCommand::Child(ChildChange::Waits));
            ChangeGuard(parent.0.commands.clone(), ChildChange::GoesOn)
        });
        Wait { since: self.clock.now(), announced }
    }

    /// Journals the length of `wait` even if its `result` is an error, and then gives that result.
    pub(super) async fn end_wait<T>(&mut self, wait: Wait, result: Result<T>) -> Result<T> {
        drop(wait.announced);
        let waited_ms = Some(millis(self.clock.now().since(wait.since)));
        let finished = CheckFinished { waited_ms, ..CheckFinished::default() };
        let recorded = self.record(Entry::CheckFinished(finished)).await;
        self.start_timer();
        let value = result?;
        recorded?;
        Ok(value)
    }
}
