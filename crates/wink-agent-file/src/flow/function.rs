//! The function of a flow file: each stage starts once all that it needs has completed.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Map, Value};
use wink_flow::{Flow, FlowError, Handle};
use wink_journal::MemoryStore;
use wink_runtime::{Agent, ErrorKind, Runner};
use wink_verify::Attempts;

use crate::flow::plan::{Plan, Planned};
use crate::flow::text::{Piece, Template};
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

type Finished = HashMap<String, Arc<Handle<Value>>>;

pub(crate) async fn run(
    plan: Arc<Plan>,
    flow: Flow,
    mut params: Map<String, Value>,
) -> Result<Value, FlowError> {
    for (name, default) in &plan.params {
        params.entry(name).or_insert_with(|| default.clone().unwrap_or_default());
    }
    let mut left = Vec::from_iter(&plan.stages);
    let mut running = FuturesUnordered::new();
    let mut finished = Finished::new();
    let mut errors = Vec::new();
    loop {
        let is_ready =
            |stage: &&Planned| stage.needs.iter().all(|need| finished.contains_key(need));
        while running.len() < plan.max_concurrent
            && let Some(at) = left.iter().position(is_ready)
        {
            let stage = left.remove(at);
            let flow = &flow;
            let inputs = Inputs { params: &params, finished: finished.clone(), stage };
            running.push(async move { (&stage.about.name, inputs.run(flow).await) });
        }
        match running.next().await {
            Some((name, Ok(handle))) => _ = finished.insert(name.clone(), Arc::new(handle)),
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
    for handle in plan.stages.iter().filter_map(|stage| finished.get(&stage.about.name)) {
        flow.keep(handle)?;
    }
    let output = |name: &String| Some((name.clone(), finished.get(name)?.output().clone()));
    Ok(Value::Object(plan.names.iter().filter_map(output).collect()))
}

struct Inputs<'a> {
    stage: &'a Planned,
    params: &'a Map<String, Value>,
    finished: Finished,
}

impl Inputs<'_> {
    async fn run(&self, flow: &Flow) -> Result<Handle<Value>, FlowError> {
        let Planned { about, needs, files, turns, .. } = self.stage;
        let mut params = Map::new();
        for (name, Template { value, texts }) in &self.stage.params {
            let mut value = value.clone();
            for (pointer, pieces) in texts {
                let filled = match &pieces[..] {
                    // Alone, one of the flow's params keeps its type.
                    [Piece::Param(param)] => self.params.get(param).cloned().unwrap_or_default(),
                    pieces => self.fill(pieces).await?.into(),
                };
                if let Some(text) = value.pointer_mut(pointer) {
                    *text = filled;
                }
            }
            params.insert(name.clone(), value);
        }
        let mut stage = flow.stage(&about.name, &agent(flow, about)?, params);
        stage = runner(flow, about)?.iter().fold(stage, wink_flow::Stage::on);
        stage =
            about.file.programs_digest().into_iter().fold(stage, wink_flow::Stage::depending_on);
        let finished = needs.iter().filter_map(|need| self.finished.get(need));
        stage = finished.fold(stage, |it, need| it.after(need));
        for (path, pieces) in files {
            stage = stage.file(path, self.fill(pieces).await?);
        }
        if turns.is_empty() {
            return stage.await;
        }
        let mut talk = stage.talk();
        talk.begin().await?;
        for pieces in turns {
            talk.say(self.fill(pieces).await?).await?;
        }
        talk.finish().await
    }

    async fn fill(&self, pieces: &[Piece]) -> Result<String, FlowError> {
        let written =
            |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let read = |stage: &str| {
            self.finished.get(stage).ok_or(format!("stage `{stage}` has not finished"))
        };
        let mut text = String::new();
        for piece in pieces {
            text += &match piece {
                Piece::Plain(plain) => plain.clone(),
                Piece::Param(name) => self.params.get(name).map(written).unwrap_or_default(),
                Piece::Output(stage, keys) => {
                    let pointer = keys.iter().fold(String::new(), |path, key| path + "/" + key);
                    let found = read(stage)?.output().pointer(&pointer).map(written);
                    let field = keys.join(".");
                    found.ok_or(format!("the output of stage `{stage}` has no `{field}`"))?
                }
                Piece::Transcript(stage) => {
                    let transcript = read(stage)?.transcript().await?;
                    self.stage
                        .transcript_tokens
                        .map_or_else(|| transcript.to_string(), |n| transcript.within(n))
                }
            };
        }
        Ok(text)
    }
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
