//! `wink digest`.

use serde_json::json;
use wink_agents::RunId;
use wink_agents::evals::EvalError;
use wink_agents::evals::optimize::{DigestOptimizer, Freshness, Optimizer, Target};
use wink_agents::session::events::ToolInvoked;

use crate::args::{DigestArgs, Global, TagArgs};
use crate::definition::Definition;
use crate::exit::{Exit, Failure};
use crate::setup::{Variants, flagged_limits, override_store};
use crate::signals::Signals;
use crate::terminal::{self, glimpse, note};

pub(super) async fn digest(args: &DigestArgs, global: &Global) -> Result<Exit, Failure> {
    let definition = Definition::named(&args.agent, &global.program)?;
    let (agent, workspace) =
        (definition.agent().clone(), definition.workspace(args.workspace.as_deref())?);
    if workspace.origin().mounts().is_empty() {
        return Err(
            "no folder is mounted, so there is nothing to explore: give --workspace DIR".into()
        );
    }
    if let Some(path) = global.store().open_existing()?.local_path() {
        workspace.hide(path);
    }
    let (overrides, id) = override_store(&definition, &args.tag)?;
    let saved =
        overrides.load(&id)?.map(|saved| DigestOptimizer::freshness(&agent, &saved, &workspace));
    let (status, words) = match saved.transpose()? {
        Some(Freshness::Current) => ("current", "the digest is up to date"),
        Some(Freshness::Stale) => ("stale", "files have changed since the digest was made"),
        _ => ("missing", "there is no digest"),
    };
    let report = |status: &str, words: &str| match overrides.origin(&id) {
        path if global.json => terminal::json(&json!({"path": path, "status": status})),
        path => terminal::report([format!("{path}: {words}")]),
    };
    if args.check || status == "current" && !args.fresh {
        report(status, words)?;
        return Ok(if status == "current" { Exit::Success } else { Exit::Failed });
    }

    let untagged = TagArgs { tag: None, overrides: None, ..args.tag.clone() };
    let rigs =
        Variants::new(definition, (&args.model, &untagged, &args.limits), Vec::new(), global)?;
    let mut runner = rigs.rig(None)?.runner(global.store().open()?);
    if let Some(path) = runner.store().local_path() {
        workspace.hide(path);
    }
    if global.is_chatty() {
        runner = runner.on(|call: &ToolInvoked| {
            note(format_args!(
                "step {}: {} {}",
                call.step,
                glimpse(&call.name, 64),
                glimpse(&call.arguments, 80)
            ));
        });
    }
    let round = args.fresh.then(RunId::random).transpose()?.map(|id| id.to_string());
    let optimizer = DigestOptimizer::new()
        .with_limits(flagged_limits(&args.limits)?)
        .round(round.unwrap_or_default());
    let (target, stop) =
        (Target::new(&runner, &agent).with_workspace(workspace), Signals::catch()?.any());
    let rewording = tokio::select! {
        found = optimizer.optimize(&target) => found.map_err(|error| match &error {
            EvalError::Run { error: cause, .. } => Failure { exit: cause.kind.status().into(), message: error.to_string() },
            _ => error.into(),
        })?,
        () = stop => return Ok(Exit::Stopped),
    };
    rewording.save(agent.prompt(), overrides.as_ref(), id.tag())?;
    report("written", "the digest is written: review it, and commit it")?;
    Ok(Exit::Success)
}
