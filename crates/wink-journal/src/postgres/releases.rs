//! Releases on their way to the server. Nobody waits for one, yet it must come before any later
//! operation. One that fails is repeated, or its run would be held for as long as the handle lives.
//! For the same reason a claim is released if its caller does not learn the epoch.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::sleep;
use wink_core::{BoxFuture, RunId};

use super::changes::{Change, Hold};
use super::link::{Batcher, LinkError};
use crate::{Claim, Epoch, Result};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

/// Gives whether it reached the server.
type Release = Shared<BoxFuture<'static, bool>>;

pub(super) struct Releases {
    changes: Batcher<Change>,
    /// Changes are made in order, so this ends after all the earlier ones.
    last: Mutex<Option<Release>>,
    /// Those that are not known to have reached the server.
    pending: Mutex<HashMap<RunId, Vec<Hold>>>,
    claims: AtomicU32,
}

/// Releases what a claim may have taken, unless it is told that the answer came.
struct Unanswered<'a> {
    releases: &'a Arc<Releases>,
    run: RunId,
    hold: Option<Hold>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(hold) = self.hold {
            self.releases.start(&self.run, hold);
        }
    }
}

impl Releases {
    pub(super) fn new(changes: Batcher<Change>) -> Self {
        let (last, pending, claims) = Default::default();
        Self { changes, last, pending, claims }
    }

    pub(super) fn start(self: &Arc<Self>, run: &RunId, hold: Hold) {
        let mut last = self.last.lock();
        let answer = self.attempt(run.clone(), hold);
        let release = last.insert(answer.map(|answer| answer.is_ok()).boxed().shared()).clone();
        // Outside a runtime it is left to the next operation.
        if let Ok(runtime) = Handle::try_current() {
            self.pending.lock().entry(run.clone()).or_default().push(hold);
            runtime.spawn(repeat(release, Arc::downgrade(self), run.clone(), hold));
        }
    }

    /// Waits for the first attempts at the releases so far.
    pub(super) async fn finish(&self) {
        let last = self.last.lock().clone();
        if let Some(last) = last {
            last.await;
        }
    }

    /// Makes `claim` once the earlier releases of its run have taken effect, also those that failed.
    pub(super) async fn claim(self: &Arc<Self>, claim: Claim) -> Result<Epoch> {
        let run = claim.run.clone();
        let pending = self.pending.lock().get(&run).cloned();
        for hold in pending.into_iter().flatten() {
            self.attempt(run.clone(), hold).await?;
        }
        let number = self.claims.fetch_add(1, Relaxed);
        let mut unanswered = Unanswered { releases: self, run, hold: Some(Hold::Claim(number)) };
        let answer = self.changes.submit(Change::claim(claim, number)).await?;
        unanswered.hold = None;
        Ok(answer?.0)
    }

    /// Puts a release in line at once.
    fn attempt(
        self: &Arc<Self>,
        run: RunId,
        hold: Hold,
    ) -> impl Future<Output = Result<(), LinkError>> + Send + use<> {
        let answer = self.changes.submit(Change::release(run.clone(), hold));
        let releases = Arc::downgrade(self);
        async move {
            _ = answer.await?;
            if let Some(releases) = releases.upgrade()
                && let Entry::Occupied(mut holds) = releases.pending.lock().entry(run)
            {
                holds.get_mut().retain(|other| *other != hold);
                if holds.get().is_empty() {
                    holds.remove();
                }
            }
            Ok(())
        }
    }

    fn is_pending(&self, run: &RunId, hold: Hold) -> bool {
        self.pending.lock().get(run).is_some_and(|holds| holds.contains(&hold))
    }
}

async fn repeat(first: Release, releases: Weak<Releases>, run: RunId, hold: Hold) {
    let mut is_done = first.await;
    while !is_done {
        sleep(PAUSE_AFTER_FAILURE).await;
        let releases = releases.upgrade().filter(|it| it.is_pending(&run, hold));
        let Some(answer) = releases.map(|it| it.attempt(run.clone(), hold)) else { return };
        is_done = answer.await.is_ok();
    }
}
