//! One way to run an agent.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::{Experiment, RunId};
use wink_fs::Workspace;
use wink_journal::Store;
use wink_mailbox::Source;
#[cfg(feature = "queue")]
use wink_mailbox::worker::{Client, Request};
use wink_prompt::overrides::{OverrideId, OverrideStore, Overrides};
use wink_runtime::{Agent, Run, Runner, StageOverrides};
#[cfg(feature = "sandbox")]
use wink_tools::shell::{Bubblewrap, Shell};

use crate::inputs::Files;
use crate::plan::discard;
use crate::{Mounts, Result};

pub(crate) type Prepare = dyn Fn(Run<Value>) -> Run<Value> + Send + Sync;

/// An [`Experiment`] with what it takes to run it: an agent, and a model or a queue.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// let terse = wink_evals::Variant::new("terse", &runner, &agent).with_flag("style", "terse");
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use]
#[debug("Variant({:?})", self.experiment)]
pub struct Variant {
    pub(crate) experiment: Experiment,
    pub(crate) agent: Agent<Value>,
    pub(crate) executor: Executor,
    pub(crate) workspace: Option<Arc<Workspace>>,
    pub(crate) mounts: Mounts,
    /// Those in which its commands run, if it was told.
    #[cfg(feature = "sandbox")]
    sandboxes: Option<Vec<Shell>>,
    pub(crate) hooks: Vec<Arc<Prepare>>,
    /// The agents of a flow's stages, without overrides.
    pub(crate) stages: Vec<Agent<Value>>,
    dependencies: Vec<Value>,
    /// Whether it may differ from another in ways that only its name shows.
    is_known_by_name: bool,
}

#[derive(Clone)]
pub(crate) enum Executor {
    Here(Runner),
    #[cfg(feature = "queue")]
    Queue(Client, Box<Request>),
}

impl Variant {
    /// `agent` on the model of `runner`, in this process.
    pub fn new<O: 'static>(name: impl Into<String>, runner: &Runner, agent: &Agent<O>) -> Self {
        let experiment = Experiment::new(name).with_model(runner.model_name());
        Self::at(Executor::Here(runner.clone()), experiment, agent.erased())
    }

    /// `agent` on the workers of `client`, which must have the same definition. Each sample is sent
    /// as a copy of `request`, with its workspace, limits, labels and the model of its experiment.
    #[cfg(feature = "queue")]
    pub fn queued<O: 'static>(
        name: impl Into<String>,
        client: &Client,
        agent: &Agent<O>,
        request: Request,
    ) -> Self {
        let mut experiment = request.experiment.clone().unwrap_or_else(|| Experiment::new(""));
        experiment.name = name.into();
        Self::at(Executor::Queue(client.clone(), Box::new(request)), experiment, agent.erased())
    }

    fn at(executor: Executor, experiment: Experiment, agent: Agent<Value>) -> Self {
        let (hooks, dependencies) = (Vec::new(), Vec::new());
        Self {
            experiment,
            agent,
            executor,
            workspace: None,
            mounts: Mounts::default(),
            #[cfg(feature = "sandbox")]
            sandboxes: None,
            stages: Vec::new(),
            hooks,
            dependencies,
            is_known_by_name: true,
        }
    }

    /// Takes the name, the tag and the flags of `experiment`, for an agent that has the tag's
    /// overrides already. The name then only labels it: under another, it keeps its stored runs.
    /// So tell [`depending_on`](Self::depending_on) of all else that sets it apart.
    pub fn described_by(mut self, experiment: &Experiment) -> Self {
        let model = self.experiment.model.take();
        self.experiment = experiment.clone();
        self.experiment.model = model;
        Self { is_known_by_name: false, ..self }
    }

    /// Applies the overrides that `store` has under `tag`, to the agent or to the stages of a flow.
    ///
    /// # Errors
    ///
    /// Fails if the tag is unknown, or an entry is malformed or stale.
    pub fn with_tag(self, tag: &str, store: &dyn OverrideStore) -> Result<Self> {
        let id = OverrideId::new(self.agent.prompt(), tag)?;
        let of_stages = if self.agent.is_flow() { store.list(id.tag())? } else { Vec::new() };
        // A flow's tag need only be known to one of its stages.
        let overrides = match store.load(&id)? {
            None if !of_stages.is_empty() => Overrides::new(&id, store.origin(&id)),
            _ => store.resolve(&id)?,
        };
        let (agent, report) = self.agent.with_overrides(&overrides)?;
        report.check_fresh(&overrides)?;
        let agent = agent.with_stage_overrides(StageOverrides::new(of_stages).refusing_stale());
        Ok(Self { experiment: self.experiment.with_tag(tag), agent, ..self })
    }

    /// Sets a flag. Tools find it in the [`Experiment`] resource, and a param of the same name gets
    /// its value.
    pub fn with_flag(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { experiment: self.experiment.with_flag(name, value), ..self }
    }

    /// Gives each run in this process a private copy of `workspace`.
    pub fn with_workspace(self, workspace: Workspace) -> Self {
        Self { workspace: Some(Arc::new(workspace)), ..self }
    }

    /// Sets how the workspace of a sample that has its own is mounted in this process.
    pub fn with_mounts(self, mounts: Mounts) -> Self {
        Self { mounts, ..self }
    }

    /// Names the shells in which its commands run. A sample runs again when an
    /// [ignored file that they see](Shell::ignored_paths) changes. By default an agent with any tool
    /// is taken to have a shell with the default settings.
    #[cfg(feature = "sandbox")]
    pub fn with_sandboxes(self, shells: impl IntoIterator<Item = Shell>) -> Self {
        Self { sandboxes: Some(shells.into_iter().collect()), ..self }
    }

    /// Names the agent of one of a flow's stages, without overrides, so that an
    /// [optimizer](crate::optimize::Gepa) can reword it.
    pub fn with_stage<O: 'static>(mut self, agent: &Agent<O>) -> Self {
        self.stages.push(agent.erased());
        self
    }

    /// Passes each run in this process through `prepare`, to add policies, resources or seeds.
    pub fn prepare(
        mut self,
        prepare: impl Fn(Run<Value>) -> Run<Value> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(Arc::new(prepare));
        self
    }

    /// Names something else that results depend on, such as a server's URL or a model's settings.
    /// Stored runs are used again only while it is the same.
    pub fn depending_on(mut self, value: impl Into<Value>) -> Self {
        self.dependencies.push(value.into());
        self
    }

    pub(crate) fn store(&self) -> &dyn Store {
        match &self.executor {
            Executor::Here(runner) => runner.store(),
            #[cfg(feature = "queue")]
            Executor::Queue(client, _) => client.store(),
        }
    }

    #[cfg(feature = "sandbox")]
    pub(crate) fn sandboxes(&self) -> Vec<Shell> {
        let usual = || Vec::from_iter(self.has_code().then(|| Shell::new(Bubblewrap::new())));
        self.sandboxes.clone().unwrap_or_else(usual)
    }

    fn has_code(&self) -> bool {
        self.agent.is_flow() || !self.agent.prompt().tools().is_empty()
    }

    /// What workers mount for a sample that has no workspace of its own, if they are told.
    pub(crate) fn usual_source(&self) -> Option<&Source> {
        match &self.executor {
            Executor::Here(_) => None,
            #[cfg(feature = "queue")]
            Executor::Queue(_, request) => request.workspace.as_ref(),
        }
    }

    /// All that its runs depend on, apart from their samples. `usual` is its own workspace.
    pub(crate) fn identity(&self, usual: &Files) -> Value {
        let executor = match &self.executor {
            Executor::Here(_) => {
                json!(
                    self.workspace.as_ref().map(|it| json!([it.origin().mounts(), usual.identity]))
                )
            }
            #[cfg(feature = "queue")]
            Executor::Queue(_, request) => {
                json!([request.workspace, request.limits, usual.identity])
            }
        };
        // The code of tools and flows is part of this program.
        let program = self.has_code().then(program_stamp);
        let agent = &self.agent;
        let definition = self.agent.prompt().fingerprint();
        let Experiment { name, tag, model, flags, .. } = &self.experiment;
        let experiment = json!([self.is_known_by_name.then_some(name), tag, model, flags]);
        let stages = agent.stage_overrides().map(StageOverrides::digest);
        let limits = agent.limits().clone().per_run();
        let name = agent.name();
        json!([name, definition, limits, experiment, executor, program, stages, self.dependencies])
    }

    /// Deletes the run `id`, and its request.
    pub(crate) async fn forget(&self, id: &RunId) -> Result<()> {
        match &self.executor {
            Executor::Here(runner) => discard(runner.store(), id).await,
            #[cfg(feature = "queue")]
            Executor::Queue(client, _) => {
                client.mailbox().remove(id.as_str()).await.map_err(crate::EvalError::invalid)?;
                discard(client.store(), id).await
            }
        }
    }
}

/// The size and the time of this program's file, which change with its code.
pub(crate) fn program_stamp() -> Option<(u64, std::time::SystemTime)> {
    let file = std::env::current_exe().and_then(std::fs::metadata).ok()?;
    Some((file.len(), file.modified().ok()?))
}
