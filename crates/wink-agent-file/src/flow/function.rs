//! The function of a flow file: each stage that is due runs an agent, asks a person or is skipped.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Map, Value};
use wink_flow::{Flow, FlowError, Handle};
use wink_journal::MemoryStore;
use wink_runtime::{Agent, ErrorKind, Runner};
use wink_verify::Attempts;

use crate::flow::inputs::{Ended, Inputs};
use crate::flow::plan::{Action, AgentStage, Plan};
use crate::flow::schedule::Schedule;
use crate::{Engine, StageFile};

/// The most failed stages that an error names.
const MAX_LISTED: usize = 10;

/// What the stages of a flow file run on. Give it to a run as a
/// [resource](wink_runtime::Run::resources). A stage that it leaves out runs on the model that the
/// flow file or its own file names, or else on the flow's.
#[derive(Clone, Debug, Default)]
pub struct StageRunners {
    stages: HashMap<String, Runner>,
    attempts: HashMap<String, Vec<Runner>>,
}

impl StageRunners {
    /// Runs the stage `name` on the model or harness of `runner`.
    #[must_use]
    pub fn with_stage(mut self, name: &str, runner: Runner) -> Self {
        self.stages.insert(name.to_owned(), runner);
        self
    }

    /// Runs the attempts of the stage `name` on `runners`, in place of the models of its `[attempts]`.
    #[must_use]
    pub fn with_attempts(mut self, name: &str, runners: Vec<Runner>) -> Self {
        self.attempts.insert(name.to_owned(), runners);
        self
    }
}

pub(crate) async fn run(
    plan: Arc<Plan>,
    flow: Flow,
    mut params: Map<String, Value>,
) -> Result<Value, FlowError> {
    for (name, default) in &plan.params {
        params.entry(name).or_insert_with(|| default.clone().unwrap_or_default());
    }
    let mut schedule = Schedule::new(&plan, &params);
    let mut running = FuturesUnordered::new();
    let mut errors = Vec::new();
    loop {
        while running.len() < plan.max_concurrent
            && let Some(inputs) = schedule.take_due()
        {
            let flow = &flow;
            running.push(async move { (inputs.stage, run_stage(flow, &inputs).await) });
        }
        match running.next().await {
            Some((stage, Ok(ended))) => errors.extend(schedule.end(stage, ended).await.err()),
            Some((_, Err(error))) => errors.push(error),
            None => break,
        }
    }
    let failures = errors.iter().filter(|error| error.kind() == ErrorKind::Flow);
    if let Some(failure) = failures.take(MAX_LISTED).cloned().reduce(|all, next| all.and(&next)) {
        return Err(failure);
    }
    if let Some(error) = errors.into_iter().min_by_key(|error| error.kind() == ErrorKind::Waiting) {
        return Err(error);
    }
    for run in plan.graph.order.iter().filter_map(|at| schedule.ended(*at)).flat_map(Ended::runs) {
        flow.keep_without_scratch(run, |path| plan.scratch.iter().any(|it| it.allows(path)))?;
    }
    let outputs = plan.stages.iter().filter_map(|stage| {
        schedule.ended(stage.at).map(|ended| (stage.name.clone(), ended.output().clone()))
    });
    Ok(Value::Object(outputs.collect()))
}

async fn run_stage(flow: &Flow, inputs: &Inputs<'_>) -> Result<Ended, FlowError> {
    if let Some(when) = &inputs.stage.when
        && !inputs.holds(when).await?
    {
        return Ok(Ended::Skipped(inputs.after()));
    }
    Ok(match &inputs.stage.action {
        Action::Run(stage) => Ended::Ran(Arc::new(run_agent(flow, stage, inputs).await?)),
        Action::Ask(asking) => Ended::Answered(asking.run(flow, inputs).await?, inputs.after()),
    })
}

async fn run_agent(
    flow: &Flow,
    AgentStage { about, params: given, files, turns }: &AgentStage,
    inputs: &Inputs<'_>,
) -> Result<Handle<Value>, FlowError> {
    let mut params = Map::new();
    for param in given {
        params.insert(param.name.clone(), param.typed(inputs.fill_value(&param.template).await?));
    }
    let mut stage = flow.stage(&about.name, &agent(flow, about)?, params).round(inputs.round());
    stage = runner(flow, about)?.iter().fold(stage, wink_flow::Stage::on);
    stage = about.file.programs_digest().into_iter().fold(stage, wink_flow::Stage::depending_on);
    stage = inputs.after().iter().fold(stage, |stage, earlier| stage.after(earlier));
    for (path, pieces) in files {
        stage = stage.file(path, inputs.fill(pieces).await?);
    }
    if turns.is_empty() {
        return stage.await;
    }
    let mut talk = stage.talk();
    talk.begin().await?;
    for pieces in turns {
        talk.say(inputs.fill(pieces).await?).await?;
    }
    talk.finish().await
}

/// The agent of `stage`, with any attempts.
fn agent(flow: &Flow, stage: &StageFile) -> Result<Agent<Value>, FlowError> {
    let agent = stage.file.agent();
    let Some(count) = stage.file.attempts().filter(|count| *count > 1) else {
        return Ok(agent.clone());
    };
    let chosen = flow.resource::<StageRunners>().ok();
    let chosen = chosen.and_then(|it| it.attempts.get(&stage.name).cloned());
    // A replay takes the stage's stored result, and makes no attempt.
    let names = if flow.is_replay() { Vec::new() } else { stage.file.attempt_models() };
    let runners =
        chosen.map_or_else(|| names.iter().map(|name| open(name, stage)).collect(), Ok)?;
    Ok(Attempts::new(count).on(runners).apply(agent)?)
}

/// The runner of `stage`, unless it has the flow's.
fn runner(flow: &Flow, stage: &StageFile) -> Result<Option<Runner>, FlowError> {
    let chosen = flow.resource::<StageRunners>().ok();
    let chosen = chosen.and_then(|it| it.stages.get(&stage.name).cloned());
    match stage.named_model().filter(|_| chosen.is_none() && !flow.is_replay()) {
        Some(name) => open(name, stage).map(Some),
        None => Ok(chosen),
    }
}

/// A runner on the model `name`, with the settings of `stage`. A stage uses no store of its own.
fn open(name: &str, stage: &StageFile) -> Result<Runner, FlowError> {
    if !Engine::is_harness(name) {
        stage.file.check_own_loop()?;
    }
    let engine = Engine::new(name, None, false, Some(&stage.file))?;
    let engine = engine.with_fallbacks(stage.file.fallback_models(), None, Some(&stage.file))?;
    let mut runner = engine.runner(MemoryStore::new());
    for (name, known) in engine.prices() {
        runner = runner.with_prices_of(name, stage.file.prices_over(name, known)?);
    }
    Ok(runner)
}
