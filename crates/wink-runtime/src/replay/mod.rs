//! Holding a stored run against today's definition, offline.

mod compare;

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use wink_core::RunId;
use wink_journal::Store;
use wink_prompt::Policy;

use crate::catalogue::listing;
use crate::journal::Journal;
use crate::{Agent, ReadError, Summary};

/// Finds the first place where an agent would have sent its model something else than a stored run
/// did: in the prompt, the tools, a denial, an opened section, feedback or a request for repair.
///
/// Replies and tool results come from the journal. No model, tool or completion check is called, no
/// host folder is read, and nothing is written. To run the tools too, use the recorded model of
/// `wink-testkit`.
#[must_use = "a replay does nothing until it is checked"]
pub struct Replay<O> {
    agent: Agent<O>,
    id: RunId,
    policies: Vec<Arc<dyn Policy>>,
}

/// What a [`Replay`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replayed {
    /// The stored run.
    pub summary: Summary,
    /// The first difference, if there is one.
    pub divergence: Option<Divergence>,
}

/// A place where a definition and a stored run part ways.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// The step whose request or calls would differ, from 1.
    pub step: u32,
    /// What would differ, such as `the instructions`.
    pub place: String,
    /// What the run had there.
    pub recorded: String,
    /// What the definition gives.
    pub current: String,
}

impl<O> Replay<O> {
    /// A replay of the stored run `id` on `agent`.
    pub fn new(agent: &Agent<O>, id: RunId) -> Self {
        Self { agent: agent.clone(), id, policies: Vec::new() }
    }

    /// Adds a policy that the run was [given](crate::Run::policy) beside its prompt's.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.policies.push(Arc::new(policy));
        self
    }

    /// Reads the run from `store`, and compares.
    ///
    /// # Errors
    ///
    /// Fails if there is no such run, or it is damaged or was written by a newer release.
    pub async fn check(self, store: &dyn Store) -> Result<Replayed, ReadError> {
        let is_held = listing(store, &self.id).await?.is_held;
        let journal = Journal::read(store, &self.id).await?.with_files(store).await?;
        let summary = journal.ledger.summary.clone();
        let divergence = match journal.narrowing() {
            // A flow sends nothing itself, and each of its stages is replayed as a run.
            _ if self.agent.conductor.is_some() => None,
            Some(_) => compare::compare(&self.agent.helper(), &self.policies, journal).err(),
            None => compare::compare(&self.agent, &self.policies, journal).err(),
        };
        Ok(Replayed { summary: if is_held { summary } else { summary.unheld() }, divergence })
    }
}

impl<O> fmt::Debug for Replay<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("agent", &self.agent)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}
