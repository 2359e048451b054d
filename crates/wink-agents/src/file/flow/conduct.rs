//! The function of a flow file: each stage starts once all that it needs has completed.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Map, Value};
use wink_flow::{Flow, FlowError, Handle};
use wink_harness::Vendor;
use wink_journal::MemoryStore;
use wink_runtime::{ErrorKind, Runner};

use super::plan::{Plan, Planned};
use super::text::{Piece, Template};
use super::{Lineup, StageFile};

/// The most failed stages that an error names.
const MAX_LISTED: usize = 10;

type Finished = HashMap<String, Arc<Handle<Value>>>;

pub(super) async fn conduct(
    plan: Arc<Plan>,
    flow: Flow,
    mut params: Map<String, Value>,
) -> Result<Value, FlowError> {
    for (name, default) in &plan.params {
        params.entry(name).or_insert_with(|| default.clone().unwrap_or_default());
    }
    let (mut left, mut running) = (Vec::from_iter(&plan.stages), FuturesUnordered::new());
    let (mut finished, mut errors) = (Finished::new(), Vec::new());
    loop {
        let is_ready =
            |stage: &&Planned| stage.needs.iter().all(|need| finished.contains_key(need));
        while running.len() < plan.max_concurrent
            && let Some(at) = left.iter().position(is_ready)
        {
            let (stage, flow) = (left.remove(at), &flow);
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
    let failures: Vec<_> = failures.take(MAX_LISTED).map(ToString::to_string).collect();
    if !failures.is_empty() {
        return Err(failures.join("; ").into());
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
        let lineup = flow.resource::<Lineup>().ok();
        let mut stage = match lineup.as_ref().and_then(|lineup| lineup.0.get(&about.name)) {
            Some((agent, runner)) => flow.stage(&about.name, agent, params).on(runner),
            None => runner(about)?
                .iter()
                .fold(flow.stage(&about.name, about.file.agent(), params), wink_flow::Stage::on),
        };
        stage =
            about.file.programs_digest().into_iter().fold(stage, wink_flow::Stage::depending_on);
        stage = needs
            .iter()
            .filter_map(|need| self.finished.get(need))
            .fold(stage, |it, need| it.after(need));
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
                    found.ok_or(format!(
                        "the output of stage `{stage}` has no `{}`",
                        keys.join(".")
                    ))?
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

/// A runner on the model that is named for `stage`, if one is. A stage uses no store of its own.
fn runner(stage: &StageFile) -> Result<Option<Runner>, FlowError> {
    let (file, unused) = (&stage.file, MemoryStore::new());
    let Some(name) = stage.model.as_deref().or(file.model()) else { return Ok(None) };
    let runner = if Vendor::recognises(name) {
        Runner::on_harness(file.vendor_builder(name)?.build()?, unused)
    } else {
        Runner::new(file.model_builder(name)?.build()?, unused)
    };
    Ok(Some(runner.with_prices(file.prices(name)?)))
}
