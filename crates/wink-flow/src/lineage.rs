//! The stages that a stage comes after, and merging their work.
//!
//! Stages form a graph, in which each points to those that it comes directly after. Their work merges in
//! one order: each stage after its own predecessors, and those in the order that the flow named them. A stage
//! starts from what its predecessor started from, so it merges only the work that is new to that. Of
//! several it takes the one with the most work behind it, unless the order matters to some file.

use std::collections::HashSet;
use std::sync::Arc;

use rpds::{HashTrieSetSync, RedBlackTreeMapSync};
use wink_core::RunId;
use wink_fs::{ChangeSet, Workspace};
use wink_runtime::DeferredCall;

use crate::{FlowError, Result};

/// The most paths that the error of a conflict names.
const MAX_LISTED: usize = 20;

/// A stage's own work, and the work that it started from.
#[derive(Clone, derive_more::Debug)]
#[debug("Lineage({:?})", self.own.run)]
pub(crate) struct Lineage {
    pub(crate) before: Arc<Merged>,
    pub(crate) own: Arc<Work>,
}

/// One stage's own file changes and deferred calls.
pub(crate) struct Work {
    pub(crate) name: String,
    pub(crate) run: RunId,
    /// Whether that id was made from a list of all earlier stages, and not of the nearest alone.
    pub(crate) has_listed_id: bool,
    pub(crate) changes: ChangeSet,
    pub(crate) deferred: Vec<DeferredCall>,
    /// The stages that it came directly after.
    pub(crate) after: Vec<Arc<Work>>,
}

impl Drop for Work {
    /// Without recursion, since a chain may be longer than the stack is deep.
    fn drop(&mut self) {
        let mut unused = std::mem::take(&mut self.after);
        while let Some(work) = unused.pop() {
            unused
                .extend(Arc::into_inner(work).into_iter().flat_map(|mut it| it.after.split_off(0)));
        }
    }
}

/// Files, and the stages' work that has been merged into them.
pub(crate) struct Merged {
    pub(crate) files: Workspace,
    /// The stages that were added. Those that they came after were merged with them.
    added: Vec<Arc<Work>>,
    /// All the stages that have been merged.
    runs: HashTrieSetSync<RunId>,
    /// For each changed path, the stage that changed it last.
    writers: RedBlackTreeMapSync<String, RunId>,
    /// Whether two of those stages changed one file, and neither came after the other. Unless so, any
    /// order that respects the graph gives the same files.
    order_matters: bool,
}

impl Merged {
    pub(crate) fn over(files: &Workspace) -> Self {
        Self {
            files: files.fork(),
            added: Vec::new(),
            runs: HashTrieSetSync::default(),
            writers: RedBlackTreeMapSync::default(),
            order_matters: false,
        }
    }

    /// `files` with the work of `stages`.
    pub(crate) fn joining(files: &Workspace, stages: &[Lineage]) -> Result<Self> {
        let longest = (0..stages.len()).rev().max_by_key(|at| stages[*at].before.len());
        let Some(longest) = longest else { return Ok(Self::over(files)) };
        match Self::starting_from(&stages[longest], stages) {
            Ok(merged) if !merged.order_matters || longest == 0 => Ok(merged),
            _ => Self::starting_from(&stages[0], stages),
        }
    }

    /// What `first` began with, then its own work, and then that of the other `stages`.
    fn starting_from(first: &Lineage, stages: &[Lineage]) -> Result<Self> {
        let before = &first.before;
        let (runs, writers) = (before.runs.clone(), before.writers.clone());
        let mut merged = Self { runs, writers, ..Self::over(&before.files) };
        for stage in [first].into_iter().chain(stages) {
            merged.order_matters =
                merged.order_matters || stage.before.order_matters || merged.overlaps(stage);
            merged.add_only(&stage.own, |_| true)?;
        }
        merged.added = stages.iter().map(|stage| Arc::clone(&stage.own)).collect();
        Ok(merged)
    }

    /// Whether the work that a stage would add changes a file that work unknown to it has changed here.
    fn overlaps(&self, Lineage { before, own }: &Lineage) -> bool {
        let news = in_order(std::slice::from_ref(own), |run| self.runs.contains(run));
        let files = news.iter().flat_map(|work| work.changes.files());
        files
            .flat_map(|file| self.writers_around(file.path()))
            .any(|run| !before.runs.contains(run))
    }

    /// The last writers of `path`, of the paths above it, and of those below it.
    fn writers_around<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a RunId> {
        let above = path.match_indices('/').map(|(at, _)| &path[..at]);
        let below = self.writers.range(format!("{path}/")..format!("{path}0"));
        above.chain([path]).filter_map(|it| self.writers.get(it)).chain(below.map(|(_, run)| run))
    }

    /// How many stages have been merged.
    pub(crate) fn len(&self) -> usize {
        self.runs.size()
    }

    /// Their ids, in order.
    pub(crate) fn runs(&self) -> Vec<RunId> {
        in_order(&self.added, |_| false).iter().map(|work| work.run.clone()).collect()
    }

    /// Adds what is new of `stage` and of those that it came after, for the paths of which `is_kept`
    /// holds, and gives that work in order. It adds nothing if some of it conflicts.
    pub(crate) fn add_only(
        &mut self,
        stage: &Arc<Work>,
        is_kept: impl Fn(&str) -> bool,
    ) -> Result<Vec<Arc<Work>>> {
        let news = in_order(std::slice::from_ref(stage), |run| self.runs.contains(run));
        let trial = self.files.duplicate();
        for (at, work) in news.iter().enumerate() {
            let changes = work.changes.clone().only(&is_kept);
            if let paths @ [_, ..] = &trial.conflicts(&changes)[..] {
                let earlier = [&in_order(&self.added, |_| false), &news[..at]].concat();
                return Err(conflict(work, paths, &earlier));
            }
            trial.merge(&changes);
        }
        self.files = trial;
        for work in &news {
            self.runs.insert_mut(work.run.clone());
            for file in work.changes.files() {
                self.writers.insert_mut(file.path().to_owned(), work.run.clone());
            }
        }
        self.added.push(Arc::clone(stage));
        Ok(news)
    }
}

/// `stages` and all that they came after, each once and in the order in which they merge. One that
/// `is_merged` is left out, with all before it.
fn in_order(stages: &[Arc<Work>], is_merged: impl Fn(&RunId) -> bool) -> Vec<Arc<Work>> {
    let mut ordered = Vec::new();
    let mut seen = HashSet::new();
    // Each with whether its predecessors have been placed.
    let mut pending: Vec<_> = stages.iter().rev().map(|work| (work, false)).collect();
    while let Some((work, is_due)) = pending.pop() {
        if is_due {
            ordered.push(Arc::clone(work));
        } else if !is_merged(&work.run) && seen.insert(&work.run) {
            pending.push((work, true));
            pending.extend(work.after.iter().rev().map(|earlier| (earlier, false)));
        }
    }
    ordered
}

/// The error for `work`, whose changes to `paths` conflict with some of the `earlier` work.
fn conflict(work: &Work, paths: &[&str], earlier: &[Arc<Work>]) -> FlowError {
    let others = earlier.iter().filter(|it| it.changes.files().any(|f| paths.contains(&f.path())));
    let other = others.map(|it| format!("`{}`", it.name)).min();
    let other = other.as_deref().unwrap_or("another");
    let fault = format!("both changed {}", paths[..paths.len().min(MAX_LISTED)].join(", "));
    let remedy = "have one of them come after the other";
    format!("stage `{}` and {other} {fault}: {remedy}", work.name).into()
}
