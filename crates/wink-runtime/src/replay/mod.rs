//! Holding a stored run against today's definition, offline.

mod compare;
mod flow;

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde_json::Value;
use wink_core::{BoxFuture, RunId};
use wink_journal::Store;
use wink_prompt::resources::Resources;
use wink_prompt::{Allowlist, Policy};

pub(crate) use self::flow::FlowReplay;
use crate::journal::{Journal, LayerCache, Ledger};
use crate::{Agent, ReadError, RunKind, Summary, find_run, list_children};

/// Finds the first place where an agent would have sent its model something else than a stored run
/// did: in the prompt, the tools, a denial, an opened section, feedback or a request for repair.
///
/// Replies and tool results come from the journal. No model, tool or completion check is called,
/// and nothing is written. To run the tools too, use the recorded model of `wink-testkit`.
///
/// Helpers and stages are replayed with their parent, apart from those on a harness. A flow's
/// function is called again, as on a resumption, and gets the stored result of each stage.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// let replay = wink_runtime::Replay::new(&agent, "review-1".parse()?);
/// assert_eq!(replay.check(runner.store()).await?.divergence, None);
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[must_use = "a replay does nothing until it is checked"]
#[debug("Replay({:?}, {:?})", self.agent, self.id)]
pub struct Replay<O> {
    agent: Agent<O>,
    id: RunId,
    policies: Vec<Arc<dyn Policy>>,
    resources: Resources,
    only: Option<RunId>,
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
        Self {
            agent: agent.clone(),
            id,
            policies: Vec::new(),
            resources: Resources::new(),
            only: None,
        }
    }

    /// Adds a policy that the run was [given](crate::Run::policy) beside its prompt's.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.policies.push(Arc::new(policy));
        self
    }

    /// Adds resources that a flow's function needs.
    pub fn resources(self, resources: &Resources) -> Self {
        Self { resources: self.resources.and(resources), ..self }
    }

    /// Compares only `child`, a stage or a helper at any depth, and the runs below it.
    pub fn only(self, child: RunId) -> Self {
        Self { only: Some(child), ..self }
    }

    /// Reads the run from `store`, and compares.
    ///
    /// # Errors
    ///
    /// Fails if there is no such run, or it is damaged or was written by a newer release.
    pub async fn check(self, store: &dyn Store) -> Result<Replayed, ReadError>
    where
        O: 'static,
    {
        let summary = find_run(store, self.only.as_ref().unwrap_or(&self.id)).await?;
        let (target, was_reached) = (summary.id.clone(), Arc::default());
        let (resources, layers) = (self.resources, LayerCache::default());
        let scope = Scope { target, is_inside: false, was_reached, resources, layers };
        let divergence = visit(store, self.agent.erased(), &self.id, &self.policies, scope).await?;
        Ok(Replayed { summary, divergence })
    }
}

/// Which runs of a tree are compared: `target`, and those below it.
#[derive(Clone)]
struct Scope {
    target: RunId,
    is_inside: bool,
    /// Set once `target` is compared. A changed flow may never start it.
    was_reached: Arc<OnceLock<()>>,
    layers: LayerCache,
    resources: Resources,
}

/// Compares the run `id` and its children with `agent`.
fn visit<'a>(
    store: &'a dyn Store,
    agent: Agent<Value>,
    id: &'a RunId,
    policies: &'a [Arc<dyn Policy>],
    mut scope: Scope,
) -> BoxFuture<'a, Result<Option<Divergence>, ReadError>> {
    Box::pin(async move {
        let journal = Journal::read(store, id).await?.with_files(store).await?;
        if *id == scope.target {
            scope.is_inside = true;
            scope.was_reached.get_or_init(|| ());
        }
        let inherited = with_allowlist(&journal.ledger, policies);
        if agent.is_flow() && journal.ledger.summary.kind == RunKind::Flow {
            let journal = journal.with_inherited(store).await?;
            return flow::replay(store, &agent, journal, inherited, scope).await;
        }
        let kind = journal.ledger.summary.kind;
        let is_compared = *id == scope.target || scope.is_inside && kind != RunKind::Harness;
        if is_compared && kind != RunKind::Attempts {
            let files = journal.inherited(store, &scope.layers).await?;
            let compared = match journal.narrowing() {
                Some(_) => compare::compare(&agent.helper(), policies, journal, &files),
                None => compare::compare(&agent, policies, journal, &files),
            };
            if let Err(divergence) = compared {
                return Ok(Some(scope.placed(divergence, id)));
            }
        }
        for helper in list_children(store, id).await? {
            let found = visit(store, agent.clone(), &helper.id, &inherited, scope.clone()).await?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    })
}

impl Scope {
    /// `divergence` of the run `id`, which it names if that is not the target.
    fn placed(&self, mut divergence: Divergence, id: &RunId) -> Divergence {
        if *id != self.target {
            divergence.place = format!("{} of its child {id}", divergence.place);
        }
        divergence
    }
}

/// `policies`, after the allowlist that the run of `ledger` has.
fn with_allowlist(ledger: &Ledger, policies: &[Arc<dyn Policy>]) -> Vec<Arc<dyn Policy>> {
    let allowlist =
        ledger.config.allowlist.iter().map(|names| Arc::new(Allowlist::new(names)) as _);
    allowlist.chain(policies.iter().cloned()).collect()
}
