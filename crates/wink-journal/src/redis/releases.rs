//! Releases on their way to the server. Nobody waits for one, yet it must come before any later
//! operation on its run.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{Shared, join, join_all};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use wink_core::{BoxFuture, RunId};

use super::runs::Runs;
use crate::Epoch;

type Release = Shared<BoxFuture<'static, ()>>;

/// The latest release of each run, with how many it has outstanding.
#[derive(Clone, Debug, Default)]
pub(super) struct Releases(Arc<Mutex<HashMap<RunId, (Release, usize)>>>);

impl Releases {
    pub(super) fn start(&self, runs: Runs, run: &RunId, epoch: Epoch) {
        let mut all = self.0.lock();
        let (earlier, outstanding) = all.remove(run).unzip();
        let id = run.clone();
        let list = Arc::downgrade(&self.0);
        let release = async move {
            join_all(earlier).await;
            // If this fails the run stays held, until it is taken over or the store is dropped.
            _ = join(runs.ask::<()>("release", &id, &epoch.0), runs.abandon_hold(&id, epoch)).await;
            if let Some(list) = list.upgrade() {
                let mut all = list.lock();
                match all.get_mut(&id) {
                    Some((_, outstanding @ 2..)) => *outstanding -= 1,
                    _ => drop(all.remove(&id)),
                }
            }
        };
        let release = release.boxed().shared();
        all.insert(run.clone(), (release.clone(), outstanding.unwrap_or(0) + 1));
        drop(all);
        // Outside a runtime it is left to the next operation.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(release);
        }
    }

    /// Waits for the releases of `run`, or else of all runs.
    pub(super) async fn finish(&self, run: Option<&RunId>) {
        let release = |(release, _): &(Release, usize)| release.clone();
        let releases: Vec<_> = match run {
            Some(run) => self.0.lock().get(run).map(release).into_iter().collect(),
            None => self.0.lock().values().map(release).collect(),
        };
        join_all(releases).await;
    }
}
