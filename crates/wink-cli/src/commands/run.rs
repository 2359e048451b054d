//! `wink run`.

use serde_json::Value;
use tokio::signal::unix::{SignalKind, signal};
use wink_agents::Model;
use wink_agents::adapters::{ConfigError, HttpModel};
use wink_agents::file::AgentFile;
use wink_agents::runtime::{Agent, Outcome, Runner};
use wink_agents::tools::policies::Allowlist;

use super::inspect::{output_text, summary_json};
use super::overrides::Tagged;
use super::params;
use crate::args::{Global, LogFormat, RunArgs};
use crate::exit::{Exit, Failure};
use crate::logging;
use crate::progress::Watcher;
use crate::terminal::{self, counted, note};

pub(super) async fn run(args: RunArgs, global: &Global) -> Result<Exit, Failure> {
    let (file, params) = params::load(&args.agent)?;
    let Tagged { agent, overrides, .. } =
        Tagged::load(&file, &args.agent.agent, &args.agent.tag)?.warn(global);
    let allowlist = allowlist(&args.allowed_tools, &agent)?;
    let model = model(&args, &file)?;
    let prices = file.prices(model.name())?;
    let workspace = file.workspace(args.workspace.as_deref())?;
    let is_chatty = !global.quiet && global.log_format == LogFormat::Text;
    let watcher = is_chatty.then(|| Watcher::new(model.name()));
    let reads_files =
        file.agent().prompt().tools().iter().any(|t| t.tool().spec().name() == "read_file");
    if is_chatty && reads_files && workspace.origin().mounts().is_empty() {
        note("note: no folder is mounted, so the agent sees no files; give --workspace DIR");
    }
    if is_chatty && !overrides.is_empty() {
        note(format_args!("note: using the overrides in {}", overrides.origin()));
    }

    let (agent_path, base_url) =
        (std::path::absolute(&args.agent.agent)?, model.base_url().to_owned());
    let runner = Runner::new(model, global.store().open()?).with_prices(prices);
    let mut run = runner
        .run(&agent, params)
        .workspace(workspace)
        .label("agent_file", agent_path.to_string_lossy())
        .label("base_url", base_url)
        .label("tag", args.agent.tag.tag.trim())
        .stop_on(interrupted()?);
    if !overrides.is_empty() {
        run = run.label("overrides", std::path::absolute(overrides.origin())?.to_string_lossy());
    }
    if let Some(allowlist) = allowlist {
        run = run.label("allowed_tools", args.allowed_tools).policy(allowlist);
    }
    if let Some(id) = args.id {
        run = run.id(id);
    }
    if let Some(watcher) = &watcher {
        run = watcher.watch(run);
    }
    let outcome = run.await?;

    let summary = outcome.summary();
    if let Some(watcher) = &watcher {
        watcher.finish(summary);
        mention_changes(&outcome, runner.store().local_path().is_some(), global);
    }
    if let Some(error) = &summary.error {
        logging::error(global.log_format, &error.message);
    }
    if global.json {
        terminal::json(&summary_json(summary)?)?;
    } else if let Some(output) = &summary.output {
        terminal::result(output_text(output) + "\n")?;
    }
    Ok(summary.status.into())
}

fn allowlist(names: &[String], agent: &Agent<Value>) -> Result<Option<Allowlist>, Failure> {
    let tools: Vec<_> = agent.prompt().tools().iter().map(|t| t.tool().spec().name()).collect();
    let names: Vec<_> = names.iter().map(|name| name.trim()).collect();
    if let Some(name) = names.iter().find(|name| !tools.contains(name)) {
        let tools = if tools.is_empty() { "none".to_owned() } else { tools.join(", ") };
        return Err(format!("--allow-tool: the agent has no tool `{name}`; it has {tools}").into());
    }
    Ok((!names.is_empty()).then(|| Allowlist::new(names)))
}

fn model(args: &RunArgs, file: &AgentFile) -> Result<HttpModel, Failure> {
    let in_file = file.model();
    let in_env = std::env::var("WINK_MODEL").ok().filter(|name| !name.is_empty());
    let name = args.model.as_deref().or(in_file).or(in_env.as_deref()).ok_or_else(|| {
        format!(
            "{} names no model: give one such as `--model openai:gpt-5`, add `model` to \
             the file, or set WINK_MODEL",
            args.agent.agent.display()
        )
    })?;
    let mut builder = file.model_builder(name)?;
    if let Some(url) = &args.base_url {
        builder = builder.base_url(url);
    }
    builder.build().map_err(|error| match error {
        ConfigError::UnknownModel { .. } if args.model.is_none() && in_file.is_some() => {
            file.model_error(error).into()
        }
        _ => error.into(),
    })
}

/// Completes on Ctrl-C or SIGTERM.
fn interrupted() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

fn mention_changes(outcome: &Outcome<Value>, is_kept: bool, global: &Global) {
    let count = outcome.workspace().staged().files().len();
    let (files, id, store) = (counted(count, "file"), &outcome.summary().id, global.store_flag());
    match (count, is_kept) {
        (0, _) => {}
        (_, true) => note(format_args!(
            "staged changes to {files}: see them with `wink diff {id}{store}`, and write them \
             with `wink apply {id}{store}`"
        )),
        (_, false) => {
            note(format_args!("changes to {files} are dropped, as `memory` keeps nothing"));
        }
    }
}
