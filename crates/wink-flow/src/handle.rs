//! A stage that has finished.

use wink_fs::{ChangeSet, Workspace};
use wink_runtime::{Outcome, Runner, StoredRun, Summary};

use crate::lineage::Lineage;
use crate::{Result, Transcript};

/// What a stage left. Only awaiting a [`Stage`](crate::Stage) gives one, so nothing can be read of a
/// stage that has not completed.
#[derive(Debug)]
pub struct Handle<O> {
    output: O,
    summary: Summary,
    workspace: Workspace,
    runner: Runner,
    pub(crate) lineage: Lineage,
}

impl<O> Handle<O> {
    pub(crate) fn new(runner: Runner, outcome: Outcome<O>, lineage: Lineage) -> Result<Self> {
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
        self.lineage.own.changes.clone()
    }

    /// Reads its conversation from the journal. If it made several attempts, that is the winner's.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub fn transcript(&self) -> impl Future<Output = Result<Transcript>> + Send + use<O> {
        let runner = self.runner.clone();
        let id = self.summary.winner.as_ref().unwrap_or(&self.summary.id).clone();
        async move {
            Ok(Transcript(StoredRun::load_own(runner.store(), &id).await?.transcript().to_vec()))
        }
    }
}
