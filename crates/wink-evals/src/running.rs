//! Taking a sample's run as far as it goes, in this process or on a worker.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use wink_core::{BoxError, Limits, RunId};
use wink_fs::Workspace;
use wink_journal::Store;
#[cfg(feature = "queue")]
use wink_mailbox::worker::{Client, Request};
use wink_prompt::resources::Resources;
use wink_runtime::{Rewind, Rewound, Run, Runner, Summary, find_run, list_descendants};
use wink_session::Snapshot;
use wink_session::events::{StepStarted, ToolInvoked};

use crate::Variant;
use crate::plan::{Job, discard};
use crate::variant::Executor;

type Result<T> = std::result::Result<T, BoxError>;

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
    /// Takes the run of `job` as far as it goes, from wherever it had got to.
    pub(crate) async fn run(&self, job: &Job<'_>) -> Result<FinishedRun> {
        match &self.executor {
            Executor::Here(runner) => self.run_here(runner, job).await,
            #[cfg(feature = "queue")]
            Executor::Queue(client, template) => self.send(client, template, job).await,
        }
    }

    async fn run_here(&self, runner: &Runner, job: &Job<'_>) -> Result<FinishedRun> {
        let Job { id, sample, inputs, .. } = job;
        let stored = find_run(runner.store(), id).await.ok();
        // To resume it would be to give it a second try.
        if stored.as_ref().is_some_and(Summary::has_used_turn) {
            return self.stored(id, true).await;
        }
        let run = runner.run(&self.agent, &inputs.params);
        let run = self.files(job).await?.into_iter().fold(run, Run::workspace);
        let run = inputs.message.as_deref().into_iter().fold(run, Run::opening);
        let run = self.hooks.iter().fold(run, |run, prepare| prepare(run));
        let run = inputs.files.hidden.iter().fold(run, Run::hide);
        let run = self.limits(job, None).into_iter().fold(run, Run::limits);
        let run = run.label("experiment", json!(self.experiment)).label("sample", &*sample.id);
        let run = run.resources(&Resources::new().instance(self.experiment.clone()));
        let has_worked = Arc::new(AtomicBool::new(false));
        let worked = Arc::clone(&has_worked);
        let run = run.on(move |_: &StepStarted| worked.store(true, Ordering::Relaxed));
        let outcome = run.id(id.clone()).or_resume().await?;
        // A flow, or a run of attempts, takes no step of its own.
        let is_as_before = |it: Summary| it.kind.has_conversation() || !it.is_resumable();
        Ok(FinishedRun {
            child_calls: child_calls(runner.store(), outcome.summary()).await?,
            summary: outcome.summary().clone(),
            state: outcome.state().clone(),
            workspace: outcome.workspace().fork(),
            is_reused: !has_worked.load(Ordering::Relaxed) && stored.is_some_and(is_as_before),
        })
    }

    /// The files that the run of `job` starts from.
    async fn files(&self, job: &Job<'_>) -> Result<Option<Workspace>> {
        Ok(match job.sample.workspace.as_ref().or(self.usual_source()) {
            Some(source) => Some(Box::pin(self.mounts.mount(source, job.sample)).await?),
            None => self.workspace.as_deref().map(Workspace::fork),
        })
    }

    /// The limits that are `given`, with the time that the sample allows if no other deadline is set.
    fn limits(&self, job: &Job<'_>, given: Option<&Limits>) -> Option<Limits> {
        let Some(time) = job.sample.harbor.as_ref().and_then(|task| task.agent_timeout) else {
            return given.cloned();
        };
        let own = given.cloned().unwrap_or_default().or(&self.agent.limits().clone().per_run());
        Some(own.or(&Limits::default().with_deadline(time)))
    }

    #[cfg(feature = "queue")]
    async fn send(
        &self,
        client: &Client,
        template: &Request,
        job: &Job<'_>,
    ) -> Result<FinishedRun> {
        let Job { id, sample, inputs, .. } = job;
        let stored = find_run(client.store(), id).await;
        let is_reused = stored.is_ok_and(|run| !run.is_resumable() || run.has_used_turn());
        if !is_reused {
            let mut request =
                template.clone().experiment(self.experiment.clone()).label("sample", &*sample.id);
            request.id = id.clone();
            request.params.extend(inputs.params.clone());
            request.limits = self.limits(job, template.limits.as_ref());
            request.workspace = sample.workspace.clone().or(request.workspace);
            request.hidden.extend(inputs.files.hidden.iter().cloned());
            request.workdir =
                sample.harbor.as_ref().map(|it| it.workdir.clone()).or(request.workdir);
            request.message = inputs.message.clone().or(request.message);
            client.submit(&request).await?;
            if let Some(reason) = client.wait_today(id).await?.and_then(|it| it.dead_letter) {
                return Err(format!("it became a dead letter: {reason}").into());
            }
        }
        let mut run = self.stored(id, is_reused).await?;
        // The journal has only the changes. A check needs the other files too, so they are mounted here.
        if sample.check.is_some()
            && let Some(files) = self.files(job).await?
        {
            for path in &inputs.files.hidden {
                files.hide_within(path);
            }
            if let Some(store) = client.store().local_path() {
                files.hide(store);
            }
            files.merge(&run.workspace.staged());
            run.workspace = files;
        }
        Ok(run)
    }

    /// The run `id`, as it stands in the store.
    async fn stored(&self, id: &RunId, is_reused: bool) -> Result<FinishedRun> {
        let (store, prompt) = (self.store(), self.agent.prompt());
        let rewind = Rewind::new(id.clone()).reducers(prompt.reducers());
        let Rewound { summary, state, workspace, definition, .. } = rewind.load(store).await?;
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

async fn child_calls(store: &dyn Store, run: &Summary) -> Result<Vec<ToolInvoked>> {
    let mut calls = Vec::new();
    if run.child_steps > 0 {
        for child in list_descendants(store, &run.id).await? {
            let state = Rewind::new(child.id).load(store).await?.state;
            calls.extend(state.slice::<ToolInvoked>().iter().cloned());
        }
    }
    Ok(calls)
}
