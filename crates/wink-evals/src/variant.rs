//! One way to run an agent, and running a sample that way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Map, Value, json};
use wink_core::{BoxError, Digest, Experiment, RunId};
use wink_fs::Workspace;
use wink_journal::Store;
#[cfg(feature = "queue")]
use wink_mailbox::worker::{Client, Request, Source};
use wink_prompt::overrides::{OverrideId, OverrideStore, Overrides};
use wink_prompt::resources::Resources;
use wink_runtime::list_descendants;
use wink_runtime::{Agent, ErrorDetail, Rewind, Run, Runner, StageOverrides, Summary, find_run};
use wink_session::Snapshot;
use wink_session::events::{StepStarted, ToolInvoked};

use crate::Result;
use crate::plan::discard;

type Prepare = dyn Fn(Run<Value>) -> Run<Value> + Send + Sync;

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
    executor: Executor,
    workspace: Option<Arc<Workspace>>,
    hooks: Vec<Arc<Prepare>>,
    dependencies: Vec<Value>,
    /// Whether it may differ from another in ways that only its name shows.
    is_known_by_name: bool,
}

#[derive(Clone)]
enum Executor {
    Here(Runner),
    #[cfg(feature = "queue")]
    Queue(Client, Box<Request>),
}

/// A run that has come to an end, of whatever kind.
pub(crate) struct FinishedRun {
    pub(crate) summary: Summary,
    pub(crate) state: Snapshot,
    pub(crate) child_calls: Vec<ToolInvoked>,
    pub(crate) workspace: Workspace,
    /// Whether it had come to that end before.
    pub(crate) is_reused: bool,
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

    /// All that its runs depend on, apart from their samples.
    pub(crate) fn identity(&self) -> Value {
        let executor = match &self.executor {
            Executor::Here(runner) => json!(self.workspace.as_ref().map(|files| {
                json!([files.origin().mounts(), contents(files, runner.store())])
            })),
            #[cfg(feature = "queue")]
            Executor::Queue(client, request) => {
                let files = match &request.workspace {
                    Some(Source::Folder { path, .. }) => Workspace::open(path).ok(),
                    _ => self.workspace.as_deref().map(Workspace::fork),
                };
                let files = files.map(|it| contents(&it, client.store()));
                json!([request.workspace, request.limits, files])
            }
        };
        // The code of tools and flows is part of this program.
        let program =
            (self.agent.is_flow() || !self.agent.prompt().tools().is_empty()).then(|| {
                let file = std::env::current_exe().and_then(std::fs::metadata).ok()?;
                Some((file.len(), file.modified().ok()?))
            });
        let agent = &self.agent;
        let definition = self.agent.prompt().fingerprint();
        let Experiment { name, tag, model, flags, .. } = &self.experiment;
        let experiment = json!([self.is_known_by_name.then_some(name), tag, model, flags]);
        let stages = agent.stage_overrides().map(StageOverrides::digest);
        let limits = agent.limits();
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

    /// Takes the run `id` of `sample` as far as it goes, from wherever it had got to.
    pub(crate) async fn run(
        &self,
        id: RunId,
        sample: &str,
        params: &Map<String, Value>,
    ) -> Result<FinishedRun, String> {
        match &self.executor {
            Executor::Here(runner) => {
                // To resume it would be to give it as many steps again.
                if find_run(runner.store(), &id)
                    .await
                    .is_ok_and(|run| run.error_detail() == Some(ErrorDetail::DefaultStepLimit))
                {
                    let stored = self.stored(runner.store(), &id, true).await;
                    return stored.map_err(|error| error.to_string());
                }
                let mut run = runner.run(&self.agent, params);
                if let Some(workspace) = &self.workspace {
                    run = run.workspace(workspace.fork());
                }
                let run = self.hooks.iter().fold(run, |run, prepare| prepare(run));
                let run = run.label("experiment", json!(self.experiment)).label("sample", sample);
                let run = run.resources(&Resources::new().instance(self.experiment.clone()));
                let has_worked = Arc::new(AtomicBool::new(false));
                let worked = Arc::clone(&has_worked);
                let run = run.on(move |_: &StepStarted| worked.store(true, Ordering::Relaxed));
                let outcome = run.id(id).or_resume().await.map_err(|error| error.to_string())?;
                let summary = outcome.summary().clone();
                let state = outcome.state().clone();
                let is_reused = !has_worked.load(Ordering::Relaxed);
                let child_calls = child_calls(runner.store(), &summary)
                    .await
                    .map_err(|error| error.to_string())?;
                let workspace = outcome.workspace().fork();
                Ok(FinishedRun { summary, state, child_calls, workspace, is_reused })
            }
            #[cfg(feature = "queue")]
            Executor::Queue(client, template) => {
                let mut request = Request::clone(template);
                (request.id, request.experiment) = (id, Some(self.experiment.clone()));
                request.params.extend(params.clone());
                request.labels.insert("sample".to_owned(), sample.into());
                self.send(client, &request).await.map_err(|error| error.to_string())
            }
        }
    }

    #[cfg(feature = "queue")]
    async fn send(&self, client: &Client, request: &Request) -> Result<FinishedRun, BoxError> {
        let store = client.store();
        let id = &request.id;
        let stored = find_run(store, id).await;
        let is_reused = stored.is_ok_and(|run| {
            !run.is_resumable() || run.error_detail() == Some(ErrorDetail::DefaultStepLimit)
        });
        if !is_reused {
            client.submit(request).await?;
            if let Some(reason) = client.wait(id).await?.dead_letter {
                return Err(format!("it became a dead letter: {reason}").into());
            }
        }
        self.stored(store, id, is_reused).await
    }

    /// The run `id`, as it stands in `store`.
    async fn stored(
        &self,
        store: &dyn Store,
        id: &RunId,
        is_reused: bool,
    ) -> Result<FinishedRun, BoxError> {
        let prompt = self.agent.prompt();
        let rewind = Rewind::new(id.clone()).reducers(prompt.reducers());
        let wink_runtime::Rewound { summary, state, workspace, definition, .. } =
            rewind.load(store).await?;
        // Kept under this id, it would pass for a run of today's agent for ever.
        if summary.steps > 0 && prompt.fingerprint().changes_since(&definition).next().is_some() {
            discard(store, id).await?;
            let remedy = "restart the workers with this agent and its overrides";
            return Err(format!("a worker ran another definition: {remedy}").into());
        }
        let child_calls = child_calls(store, &summary).await?;
        Ok(FinishedRun { summary, state, child_calls, workspace, is_reused })
    }
}

async fn child_calls(store: &dyn Store, run: &Summary) -> Result<Vec<ToolInvoked>, BoxError> {
    let mut calls = Vec::new();
    if run.child_steps > 0 {
        for child in list_descendants(store, &run.id).await? {
            let state = Rewind::new(child.id).load(store).await?.state;
            calls.extend(state.slice::<ToolInvoked>().iter().cloned());
        }
    }
    Ok(calls)
}

/// A hash of the files that a run would see.
fn contents(files: &Workspace, store: &dyn Store) -> Digest {
    store.local_path().into_iter().for_each(|path| files.hide(path));
    files.digest()
}
