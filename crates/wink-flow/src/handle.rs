//! A stage that has finished.

use std::collections::HashMap;
use std::sync::Arc;

use wink_core::RunId;
use wink_fs::{ChangeSet, Workspace};
use wink_runtime::{DeferredCall, Outcome, Runner, StoredRun, Summary};

use crate::{Result, Transcript};

/// What a stage left. Only awaiting a [`Stage`](crate::Stage) gives one, so nothing can be read of a
/// stage that has not completed.
#[derive(Debug)]
pub struct Handle<O> {
    output: O,
    summary: Summary,
    workspace: Workspace,
    runner: Runner,
    /// The work of the stages that it came after, in an order that merges, and then its own.
    pub(crate) lineage: Vec<Arc<Work>>,
}

/// One stage's own file changes and deferred calls.
#[derive(Clone, Debug)]
pub(crate) struct Work {
    pub(crate) name: String,
    pub(crate) run: RunId,
    pub(crate) changes: ChangeSet,
    pub(crate) deferred: Vec<DeferredCall>,
}

/// Files, and the stages' work that has been merged into them.
pub(crate) struct Merged {
    pub(crate) files: Workspace,
    works: HashMap<RunId, Arc<Work>>,
}

impl Merged {
    pub(crate) fn over(files: &Workspace) -> Self {
        Self { files: files.fork(), works: HashMap::new() }
    }

    /// The deferred calls of what is new of `lineage`, in order.
    pub(crate) fn new_calls(&self, lineage: &[Arc<Work>]) -> Vec<DeferredCall> {
        let news = lineage.iter().filter(|work| !self.works.contains_key(&work.run));
        news.flat_map(|work| work.deferred.clone()).collect()
    }

    /// As [`add`](Self::add), for the paths of which `is_kept` holds.
    pub(crate) fn add_only(
        &mut self,
        lineage: &[Arc<Work>],
        is_kept: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let news = lineage.iter().filter(|work| !self.works.contains_key(&work.run));
        let narrowed = |work: &Arc<Work>| {
            let mut work = Work::clone(work);
            work.changes = work.changes.only(&is_kept);
            Arc::new(work)
        };
        self.add(&news.map(narrowed).collect::<Vec<_>>())
    }

    /// Adds what is new of `lineage`, or nothing if some of it conflicts.
    pub(crate) fn add(&mut self, lineage: &[Arc<Work>]) -> Result<()> {
        let news: Vec<_> = lineage.iter().filter(|it| !self.works.contains_key(&it.run)).collect();
        let trial = self.files.fork();
        for (at, work) in news.iter().enumerate() {
            if let paths @ [_, ..] = &trial.conflicts(&work.changes)[..] {
                let earlier = self.works.values().chain(news[..at].iter().copied());
                let others =
                    earlier.filter(|it| it.changes.files().any(|f| paths.contains(&f.path())));
                let other = others.map(|it| format!("`{}`", it.name)).min();
                let name = &work.name;
                let other = other.as_deref().unwrap_or("another");
                let fault = format!("both changed {}", paths[..paths.len().min(20)].join(", "));
                let remedy = "have one of them come after the other";
                return Err(format!("stage `{name}` and {other} {fault}: {remedy}").into());
            }
            trial.merge(&work.changes);
        }
        self.files.merge(&trial.changes());
        self.works.extend(news.into_iter().map(|work| (work.run.clone(), Arc::clone(work))));
        Ok(())
    }
}

impl<O> Handle<O> {
    pub(crate) fn new(
        runner: Runner,
        outcome: Outcome<O>,
        lineage: Vec<Arc<Work>>,
    ) -> Result<Self> {
        let summary = outcome.summary().clone();
        let workspace = outcome.workspace().fork();
        Ok(Self { output: outcome.into_output()?, summary, workspace, runner, lineage })
    }

    /// The typed result.
    pub fn output(&self) -> &O {
        &self.output
    }

    /// Takes the typed result.
    pub fn into_output(self) -> O {
        self.output
    }

    /// Its run's id, steps and usage.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Its files, among which are its artifacts. Writing to them changes no stage.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The files that it changed itself.
    pub fn changes(&self) -> ChangeSet {
        self.lineage.last().map(|own| own.changes.clone()).unwrap_or_default()
    }

    /// Reads its conversation from the journal. If it made several attempts, that is the winner's.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub fn transcript(&self) -> impl Future<Output = Result<Transcript>> + Send + use<O> {
        let runner = self.runner.clone();
        let id = self.summary.winner.as_ref().unwrap_or(&self.summary.id).clone();
        async move { Ok(Transcript(StoredRun::load(runner.store(), &id).await?.transcript().to_vec())) }
    }
}
