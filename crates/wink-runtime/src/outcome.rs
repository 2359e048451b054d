//! What a run hands back.

use wink_fs::Workspace;
use wink_session::Snapshot;

use crate::{RunError, Summary};

/// A run that has completed, failed, stopped or begun to wait, with the state and files that it left.
#[derive(Debug)]
pub struct Outcome<O = String> {
    pub(crate) summary: Summary,
    pub(crate) result: Result<O, RunError>,
    pub(crate) state: Snapshot,
    pub(crate) workspace: Workspace,
}

impl<O> Outcome<O> {
    /// The run's id, status, steps and usage.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The typed result.
    ///
    /// # Errors
    ///
    /// Says why the run has none.
    pub fn output(&self) -> Result<&O, RunError> {
        self.result.as_ref().map_err(Clone::clone)
    }

    /// Takes the typed result.
    ///
    /// # Errors
    ///
    /// Says why the run has none.
    pub fn into_output(self) -> Result<O, RunError> {
        self.result
    }

    /// The slices after the last committed call.
    pub fn state(&self) -> &Snapshot {
        &self.state
    }

    /// The files after the last committed call. Nothing has been written to the host.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }
}
