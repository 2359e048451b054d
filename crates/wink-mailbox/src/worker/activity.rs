//! What an attempt's run is doing, as its lease and a graceful stop need to know.

use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use wink_core::RunId;
use wink_runtime::{ChildEvent, ChildProgress, Run};
use wink_session::events::{ModelReplied, Retry, StepStarted, ToolInvoked, ToolStarted};

use super::gauges::{Counter, Gauges};
use super::service::Stop;

#[derive(Debug, Default)]
pub(super) struct Activity {
    /// Whether a model request or a tool call is under way.
    is_busy: AtomicBool,
    /// The children that are at work.
    children: Mutex<HashSet<RunId>>,
    /// How many of those have finished.
    finished: AtomicU64,
    /// How many model requests have been sent again, which is no progress and no stall.
    retries: AtomicU64,
    pub(super) first_progress: Notify,
}

impl Activity {
    pub(super) fn finished(&self) -> u64 {
        self.finished.load(Relaxed)
    }

    /// A count that grows for as long as the run is not stuck.
    pub(super) fn events(&self) -> u64 {
        self.finished() + self.retries.load(Relaxed)
    }

    fn retried(&self) {
        self.retries.fetch_add(1, Relaxed);
    }

    fn progress(&self) {
        if self.finished.fetch_add(1, Relaxed) == 0 {
            self.first_progress.notify_one();
        }
    }

    /// `run`, reporting here. After `stop` it ends once it is not busy, or `grace` has passed.
    pub(super) fn watch<O>(
        self: &Arc<Self>,
        run: Run<O>,
        gauges: &Arc<Gauges>,
        (stop, grace): (Stop, Duration),
    ) -> Run<O> {
        let begin = || {
            let activity = Arc::clone(self);
            move || activity.is_busy.store(true, Relaxed)
        };
        let finish = |counter| {
            let activity = Arc::clone(self);
            let gauges = Arc::clone(gauges);
            move || {
                gauges.count(counter);
                activity.is_busy.store(false, Relaxed);
                activity.progress();
            }
        };
        let asking = begin();
        let calling = begin();
        let activity = Arc::clone(self);
        let asked = finish(Counter::Step);
        let called = finish(Counter::Call);
        let run = run.on(move |_: &StepStarted| asking()).on(move |_: &ToolStarted| calling());
        let run = run.on(move |_: &ModelReplied| asked()).on(move |_: &ToolInvoked| called());
        let [own, parent] = [self, self].map(Arc::clone);
        let run = run.on(move |_: &Retry| own.retried());
        let run = run.on(move |child: &ChildEvent| match child.progress {
            ChildProgress::Started(_) => _ = parent.children.lock().insert(child.run.clone()),
            ChildProgress::Ended(_) => _ = parent.children.lock().remove(&child.run),
            ChildProgress::Retrying(_) => parent.retried(),
            _ => parent.progress(),
        });
        let winding_down = Arc::new(AtomicBool::new(false));
        let run = run.pause_children_on(Arc::clone(&winding_down));
        run.stop_on(async move {
            stop.wait().await;
            winding_down.store(true, Relaxed);
            // This needs no waking, since a run polls its signal before it begins anything.
            let idle = poll_fn(|_| {
                if activity.is_busy.load(Relaxed) || !activity.children.lock().is_empty() {
                    Poll::Pending
                } else {
                    Poll::Ready(())
                }
            });
            _ = tokio::time::timeout(grace, idle).await;
        })
    }
}
