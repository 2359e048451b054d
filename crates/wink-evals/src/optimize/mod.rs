//! Finding better words for a prompt.
//!
//! An [`Optimizer`] works in runs of its own, and changes nothing. It proposes a [`Rewording`],
//! which is [saved](Rewording::save) as an ordinary override file for review in git.

mod digest;
mod gepa;
mod rewording;
mod stamp;

use serde_json::Value;
use wink_core::BoxFuture;
use wink_fs::Workspace;
use wink_runtime::{Agent, Runner};

pub use self::digest::{DigestOptimizer, Freshness};
pub use self::gepa::{Batch, Candidate, Ending, Gepa, HeldOut, Optimization, Section, Verdict};
pub use self::rewording::Rewording;
use crate::Result;

/// Proposes new words for an agent's prompt.
pub trait Optimizer: Send + Sync + 'static {
    /// Studies `target`. An empty rewording says that nothing better was found.
    fn optimize<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Result<Rewording>>;
}

/// What an [`Optimizer`] works on.
#[derive(Debug)]
#[non_exhaustive]
pub struct Target {
    /// The model and the store for the optimizer's own runs.
    pub runner: Runner,
    /// The agent as its author wrote it, without overrides.
    pub agent: Agent<Value>,
    /// The files that the agent works on.
    pub workspace: Workspace,
}

impl Target {
    /// `agent`, with no files.
    pub fn new<O: 'static>(runner: &Runner, agent: &Agent<O>) -> Self {
        Self { runner: runner.clone(), agent: agent.erased(), workspace: Workspace::new() }
    }

    /// Sets the files.
    #[must_use]
    pub fn with_workspace(self, workspace: Workspace) -> Self {
        Self { workspace, ..self }
    }
}
