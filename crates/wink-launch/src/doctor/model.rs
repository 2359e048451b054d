//! Whether a model answers, and calls a tool.

use std::future::ready;
use std::time::Duration;

use serde_json::{Value, json};
use wink_adapters::{HttpModel, suggested};
use wink_agent_file::{Engine, EngineError};
use wink_core::{BoxError, Effect, History, Limits, Message, Model, ModelError, ModelErrorKind};
use wink_core::{Request, ToolSpec};
use wink_journal::MemoryStore;
use wink_prompt::{Prompt, Section, ToolError, Toolset, tool};
use wink_runtime::{Agent, StoredRun};

use super::{Check, FIX_FILE};
use crate::engines::Engines;
use crate::plan::checked_prices;
use crate::{Definition, LaunchError, RunSettings};

const TOOL: &str = "ping";
const ABOUT: &str = "Check the connection.";
const TASK: &str = "Call the tool `ping` once, now.";
/// A local model may have to be loaded first.
const TIMEOUT: Duration = Duration::from_mins(5);
/// An agent on a smaller window spends its time compacting.
const SMALL_WINDOW: u64 = 16_000;
const NO_CALL: &str = "Choose a model that calls tools, and no `tool_choice` of \"none\". On a local server, check its tool parser too.";

pub(super) async fn check(definition: &Definition, settings: &RunSettings) -> Vec<Check> {
    let error = match Engines::choose(definition, settings, None) {
        Ok(engines) => return check_engines(definition, &engines).await,
        Err(error) => error,
    };
    // If only a fallback is at fault, the models before it can still be tried.
    let alone = definition.clone().without_fallbacks();
    let mut checks = match Engines::choose(&alone, settings, None) {
        Ok(engines) => check_engines(&alone, &engines).await,
        Err(_) => Vec::new(),
    };
    checks.push(unusable(&error));
    checks
}

async fn check_engines(definition: &Definition, engines: &Engines) -> Vec<Check> {
    let own = engines.stages.is_empty().then(|| (None, definition.clone(), engines));
    let stages = definition.stages().zip(&engines.stages);
    let stages =
        stages.map(|((stage, definition), engines)| (Some(&stage.name), definition, engines));
    let mut checks = Vec::new();
    let mut tried = Vec::new();
    for (stage, definition, engines) in own.into_iter().chain(stages).collect::<Vec<_>>() {
        for (at, engine) in engines.asked().iter().enumerate() {
            let names: Vec<_> = engine.prices().into_iter().map(|(name, _)| name).collect();
            if !tried.contains(&names) {
                let attempt = (at > 0).then(|| format!("attempt {}", at + 1));
                let places = || stage.into_iter().chain(&attempt);
                let found = check_engine(&definition, engine).await.into_iter();
                checks.extend(
                    found.map(|check| places().fold(check, |it, place| it.of_stage(place))),
                );
                tried.push(names);
            }
        }
    }
    checks
}

fn unusable(error: &LaunchError) -> Check {
    let remedy = match error {
        LaunchError::Stage { name, source } => return unusable(source).of_stage(name),
        LaunchError::NoModel(_) => {
            let remedy = format!("Choose one, such as {}, or set WINK_MODEL.", suggested::OPENAI);
            return Check::fault("model", "no model is named", remedy);
        }
        LaunchError::Engine(EngineError::Model(cause) | EngineError::UnknownName(cause)) => {
            sentence(&cause.remedy())
        }
        LaunchError::Engine(EngineError::Fallback { name, source, .. }) => {
            return Check::fault(
                format_args!("fallback:{name}"),
                source,
                sentence(&source.remedy()),
            );
        }
        LaunchError::Engine(EngineError::SharedKey(name) | EngineError::FallbackHarness(name)) => {
            return Check::fault(
                format_args!("fallback:{name}"),
                error,
                "Change `fallback_models`, or do as that says.",
            );
        }
        LaunchError::File(_) | LaunchError::Engine(EngineError::File(_)) => FIX_FILE.to_owned(),
        _ => "Install the program or set the variable that is named, or choose another model."
            .to_owned(),
    };
    Check::fault("model", error, remedy)
}

fn sentence(clause: &str) -> String {
    let mut rest = clause.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).chain(['.']).collect()
}

async fn check_engine(definition: &Definition, engine: &Engine) -> Vec<Check> {
    if let Err(error) = checked_prices(definition, engine) {
        return vec![unusable(&error)];
    }
    let mut checks = Vec::new();
    for model in engine.models() {
        let name = if checks.is_empty() {
            "model".to_owned()
        } else {
            format!("fallback:{}", model.name())
        };
        checks.push(check_model(&name, model, definition).await);
    }
    if checks.is_empty() {
        let name = engine.name();
        checks.push(match calls_on_harness(engine).await {
            Ok(true) => Check::ok("model", format_args!("{name} called a tool")),
            Ok(false) => Check::fault("model", format_args!("{name} called no tool"), NO_CALL),
            Err(cause) => {
                Check::fault("model", cause, "Check the harness's key, model and server.")
            }
        });
    }
    checks
}

async fn check_model(check: &str, model: &HttpModel, definition: &Definition) -> Check {
    let mut history = History::new("You test a connection.");
    history.push(Message::user(TASK));
    let tools = [ToolSpec::new(TOOL, ABOUT, json!({"type": "object", "properties": {}}))];
    let mut request = Request::new(&history);
    request.tools = &tools;
    let late =
        |_| ModelError::new(ModelErrorKind::Unavailable, format!("no reply came in {TIMEOUT:?}"));
    let reply = tokio::time::timeout(TIMEOUT, model.reply(request)).await.map_err(late).flatten();

    let place = format!("{} at {}", model.name(), model.base_url());
    let retired = model.retirement().map(|warning| format!("{warning}."));
    match reply {
        Err(error) => {
            let remedy = match (error.kind(), retired) {
                (ModelErrorKind::BadRequest, Some(retired)) => retired,
                (kind, _) => error.remedy().unwrap_or(usual_remedy(kind)).to_owned(),
            };
            Check::fault(check, format_args!("{}: {error}", model.name()), remedy)
        }
        Ok(reply) if reply.calls().all(|call| call.name != TOOL) => Check::fault(
            check,
            format_args!("{place} answered, but did not call the tool"),
            NO_CALL,
        ),
        Ok(_) => {
            let served = model.context_tokens().await;
            let window = definition.agent().limits().context_tokens.or(served);
            let size =
                window.map_or_else(|| "unknown".to_owned(), |tokens| format!("{tokens} tokens"));
            let prices = definition.prices_of(model.name(), model.prices());
            let prices = if prices.is_ok_and(|it| it.is_known()) { "known" } else { "unknown" };
            let detail =
                format!("{place} called a tool; its window is {size}, and its prices are {prices}");
            let is_ollama = model.name().starts_with("ollama:");
            let larger = served.filter(|tokens| is_ollama && *tokens < SMALL_WINDOW).map(|_| {
                "Agents do better with a larger window: start Ollama with \
                 OLLAMA_CONTEXT_LENGTH=64000, or raise the model's own num_ctx."
                    .to_owned()
            });
            Check { remedy: retired.or(larger), ..Check::ok(check, detail) }
        }
    }
}

fn usual_remedy(kind: ModelErrorKind) -> &'static str {
    match kind {
        ModelErrorKind::Quota => "Add credit, or raise the account's limit.",
        ModelErrorKind::Unavailable => {
            "Try again later. `fallback_models` lets a run go on meanwhile."
        }
        _ => "Check the model's name, its server and the agent's `[settings]`.",
    }
}

async fn calls_on_harness(engine: &Engine) -> Result<bool, BoxError> {
    let ping =
        tool(TOOL, ABOUT, |_: serde_json::Map<String, Value>, _| ready(Ok::<_, ToolError>("pong")));
    let tools = Toolset::new().tool(ping.with_effect(Effect::ReadOnly));
    let prompt =
        Prompt::builder("wink", "doctor").section(Section::new("task", "Task", TASK).tools(tools));
    let limits = Limits::default().with_max_steps(3).with_deadline(TIMEOUT);
    let agent = Agent::<String>::new(prompt.build()?)?.with_limits(limits);
    let runner = engine.runner(MemoryStore::new());
    let outcome = runner.run(&agent, ()).await?;
    let has_called =
        !StoredRun::load(runner.store(), &outcome.summary().id).await?.calls().is_empty();
    Ok(has_called || outcome.into_output().map(|_| false)?)
}
