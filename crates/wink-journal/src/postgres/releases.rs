//! Releases on their way to the server. Nobody waits for one, yet it must come before any later
//! operation. One that fails is repeated, or its run would be held for as long as the handle lives.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::sleep;
use wink_core::{BoxFuture, RunId};

use super::changes::Change;
use super::link::Batcher;
use crate::Epoch;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

/// Gives whether it reached the server.
type Release = Shared<BoxFuture<'static, bool>>;

pub(super) struct Releases {
    changes: Batcher<Change>,
    /// Changes are made in order, so this ends after all the earlier ones.
    last: Mutex<Option<Release>>,
}

impl Releases {
    pub(super) fn new(changes: Batcher<Change>) -> Self {
        Self { changes, last: Mutex::default() }
    }

    pub(super) fn start(self: &Arc<Self>, run: &RunId, epoch: Epoch) {
        let mut last = self.last.lock();
        let answer = self.changes.submit(Change::release(run.clone(), epoch));
        let release = last.insert(answer.map(|answer| answer.is_ok()).boxed().shared()).clone();
        // Outside a runtime it is left to the next operation.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(repeat(release, Arc::downgrade(self), run.clone(), epoch));
        }
    }

    /// Waits for the first attempts at the releases so far.
    pub(super) async fn finish(&self) {
        let last = self.last.lock().clone();
        if let Some(last) = last {
            last.await;
        }
    }
}

async fn repeat(first: Release, releases: Weak<Releases>, run: RunId, epoch: Epoch) {
    let mut is_done = first.await;
    while !is_done {
        sleep(PAUSE_AFTER_FAILURE).await;
        let again = |it: Arc<Releases>| it.changes.submit(Change::release(run.clone(), epoch));
        let Some(answer) = releases.upgrade().map(again) else { return };
        is_done = answer.await.is_ok();
    }
}
