//! What a run's journal says of its deliveries. These serde forms are permanent.
//!
//! A record is written only after the forge has everything, so a delivery that has none is done
//! again from the start. Each of its steps then finds its own earlier work on the forge.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::{Digest, RunId};
use wink_fs::MountOrigin;
use wink_runtime::{HeldRun, Status, StoredRun};

use crate::{Delivered, Result};

const DELIVERY: &str = "delivery";
pub(crate) const CATCH_UP: &str = "catch_up";

/// The latest delivery of a run.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    /// A fork has the records of its original, which are not its own deliveries.
    run: RunId,
    turn: u32,
    status: Status,
    #[serde(flatten)]
    pub(crate) delivered: Delivered,
    /// Whether a comment says why nothing was delivered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_explained: bool,
    /// The latest pull request, which may be from an earlier turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pull_request: Option<Pushed>,
}

/// A commit that is in a pull request.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pushed {
    pub(crate) number: u64,
    pub(crate) url: String,
    pub(crate) branch: String,
    #[serde(flatten)]
    pub(crate) synced: Synced,
}

/// Which of the run's versions of its files a commit of the branch has.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Synced {
    pub(crate) commit: String,
    /// How far the run had got when this was recorded.
    turn: u32,
    steps: u32,
    /// The commit has each file as it was after this many of the run's [`StoredRun::commits`].
    changes: usize,
    /// The files for which that number is smaller, since the run has undelivered work in them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    undelivered: BTreeMap<String, usize>,
}

impl Record {
    pub(crate) fn new(run: &StoredRun, delivered: Delivered) -> Self {
        Self {
            run: run.summary().id.clone(),
            turn: run.turns(),
            status: run.summary().status,
            delivered,
            is_explained: false,
            pull_request: Self::latest(run).and_then(|earlier| earlier.pull_request),
        }
    }

    pub(crate) fn latest(run: &StoredRun) -> Option<Self> {
        Self::deserialize(run.annotation(DELIVERY)?).ok().filter(|it| it.run == run.summary().id)
    }

    pub(crate) fn current(run: &StoredRun) -> Option<Self> {
        Self::latest(run).filter(|it| it.turn == run.turns() && it.status == run.summary().status)
    }

    /// Adds it to the journal, unless that has it already, and lets go of the run.
    pub(crate) async fn write(self, held: Box<HeldRun<'_>>) -> Result<Delivered> {
        let value = json!(self);
        if held.run().annotation(DELIVERY) != Some(&value) {
            Box::pin(held.annotate(DELIVERY, value)).await?;
        }
        Ok(self.delivered)
    }
}

impl Pushed {
    pub(crate) fn delivered(&self) -> Delivered {
        Delivered::PullRequest {
            number: self.number,
            url: self.url.clone(),
            branch: self.branch.clone(),
            commit: self.synced.commit.clone(),
        }
    }
}

impl Synced {
    pub(crate) fn new(
        run: &StoredRun,
        commit: String,
        changes: usize,
        undelivered: BTreeMap<String, usize>,
    ) -> Self {
        Self { commit, turn: run.turns(), steps: run.summary().steps, changes, undelivered }
    }

    /// That of the latest push or catch-up. Nothing is pushed between a catch-up and further work, so
    /// of two at the same step the catch-up is the later.
    pub(crate) fn latest(run: &StoredRun) -> Option<Self> {
        let pushed = Record::latest(run).and_then(|record| record.pull_request);
        let both = pushed.map(|it| it.synced).into_iter().chain(Self::caught_up(run));
        both.max_by_key(|it| (it.turn, it.steps))
    }

    /// That of a catch-up after which the run has done no work, and so has checked nothing.
    pub(crate) fn unchecked(run: &StoredRun) -> Option<Self> {
        Self::caught_up(run).filter(|it| it.turn == run.turns() && it.steps == run.summary().steps)
    }

    fn caught_up(run: &StoredRun) -> Option<Self> {
        Self::deserialize(run.annotation(CATCH_UP)?).ok()
    }

    /// How many of the run's changes the commit's version of the workspace's `path` reflects.
    pub(crate) fn changes_of(&self, path: &str) -> usize {
        self.undelivered.get(path).copied().unwrap_or(self.changes)
    }
}

/// Names what the current turn of `run` says `about` something, in whatever store. A job that is
/// repeated on the same commits then finds what it has said already.
pub(crate) fn remark_key(run: &StoredRun, about: &str) -> String {
    let commits: Vec<_> = run.origin().mounts().iter().filter_map(MountOrigin::commit).collect();
    let key = Digest::of_json(json!([run.summary().id, run.turns(), commits, about]));
    format!("{key:.24}")
}

/// Names the current turn of `run` on the forge. The start time tells apart runs that have one id in
/// different stores.
pub(crate) fn turn_key(run: &StoredRun) -> String {
    let summary = run.summary();
    let key = Digest::of_json(json!([summary.id, summary.started_at.as_millis(), run.turns()]));
    format!("{key:.24}")
}
