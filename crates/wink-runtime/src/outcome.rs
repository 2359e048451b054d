//! What a run hands back.

use wink_fs::Workspace;
use wink_session::Snapshot;

use crate::{Result, Summary};

/// A run that has completed, failed, stopped or begun to wait, with the state and files that it left.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// let outcome = runner.run(&agent, ()).await?;
/// match outcome.output() {
///     Ok(text) => println!("{text}"),
///     Err(error) => println!("{}: {error}", outcome.summary().status),
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Outcome<O = String> {
    pub(crate) summary: Summary,
    pub(crate) result: Result<O>,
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
    pub fn output(&self) -> Result<&O> {
        self.result.as_ref().map_err(Clone::clone)
    }

    /// Takes the typed result.
    ///
    /// # Errors
    ///
    /// Says why the run has none.
    pub fn into_output(self) -> Result<O> {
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
