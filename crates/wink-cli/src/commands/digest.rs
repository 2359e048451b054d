//! `wink digest`, and the digests that other commands start from.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tokio::task::{JoinHandle, spawn_blocking};
use wink_agents::evals::EvalError;
use wink_agents::evals::optimize::{DigestOptimizer, Freshness, Optimizer, Target};
use wink_agents::runtime::{ErrorKind, Runner};
use wink_agents::session::events::ToolInvoked;
use wink_agents::tools::WorkspaceDigest;

use crate::args::{AgentArgs, DigestArgs, Global, LimitArgs, quoted};
use crate::definition::Definition;
use crate::exit::{Exit, Failure};
use crate::progress::finished_call;
use crate::setup::{Setup, Variants, flagged_limits, override_store};
use crate::signals::Signals;
use crate::terminal::{self, note};

/// How long a run that has ended waits to learn whether its digest was out of date.
const PATIENCE: Duration = Duration::from_secs(2);
const NOTHING_MOUNTED: &str =
    "no folder is mounted, so there is nothing to explore: give --workspace DIR";

pub(super) async fn digest(args: &DigestArgs, global: &Global) -> Result<Exit, Failure> {
    let definition = Definition::named(&args.agent, &global.program)?;
    let (agent, workspace) =
        (definition.agent().clone(), definition.workspace(args.workspace.as_deref())?);
    if workspace.origin().mounts().is_empty() {
        return Err(NOTHING_MOUNTED.into());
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

    let flags = (&args.model, &args.tag, &args.limits);
    let rigs = Variants::new(definition, flags, Vec::new(), global)?;
    let runner = rigs.runner(None, global.store().open()?)?;
    if let Some(path) = runner.store().local_path() {
        workspace.hide(path);
    }
    let target = Target::new(&narrated(runner, global), &agent).with_workspace(workspace);
    let optimizer = DigestOptimizer::new().with_limits(flagged_limits(&args.limits)?);
    let optimizer = if args.fresh { optimizer.afresh() } else { optimizer };
    let rewording = attend(optimizer.optimize(&target)).await?;
    rewording.save(agent.prompt(), overrides.as_ref(), id.tag())?;
    report("written", "the digest is written: review it, and commit it")?;
    Ok(Exit::Success)
}

/// The digest with which to seed a session.
pub(super) async fn explore(
    target: &Target,
    limits: &LimitArgs,
    global: &Global,
) -> Result<WorkspaceDigest, Failure> {
    if target.workspace.origin().mounts().is_empty() {
        return Err(NOTHING_MOUNTED.into());
    }
    let runner = narrated(target.runner.clone(), global);
    let target = Target::new(&runner, &target.agent).with_workspace(target.workspace.fork());
    attend(DigestOptimizer::new().with_limits(flagged_limits(limits)?).explore(&target)).await
}

fn narrated(runner: Runner, global: &Global) -> Runner {
    if !global.is_chatty() {
        return runner;
    }
    runner.on(|call: &ToolInvoked| note(format_args!("exploring: {}", finished_call(call))))
}

/// Waits for `exploration`, unless a signal comes first.
async fn attend<T>(exploration: impl Future<Output = Result<T, EvalError>>) -> Result<T, Failure> {
    let stop = Signals::catch()?.any();
    let found = tokio::select! {
        found = exploration => found,
        () = stop => {
            return Err(Failure { exit: Exit::Stopped, message: "the exploration was stopped".to_owned() });
        }
    };
    found.map_err(|error| match &error {
        EvalError::Run { error: cause, .. } => {
            let is_limited = matches!(cause.kind, ErrorKind::Budget | ErrorKind::Deadline);
            let remedy =
                if is_limited { "; with a higher limit, the same command goes on" } else { "" };
            Failure { exit: cause.kind.status().into(), message: format!("{error}{remedy}") }
        }
        _ => error.into(),
    })
}

/// Holds a run's digest override against its files, while the run goes on.
pub(super) struct StaleWatch(JoinHandle<bool>);

impl StaleWatch {
    pub(super) fn start(Setup { agent, overrides, target, .. }: &Setup) -> Self {
        let (agent, overrides, files) = (agent.clone(), overrides.clone(), target.workspace.fork());
        Self(spawn_blocking(move || {
            matches!(DigestOptimizer::freshness(&agent, &overrides, &files), Ok(Freshness::Stale))
        }))
    }

    pub(super) async fn mention(self, args: &AgentArgs, workspace: Option<&Path>, global: &Global) {
        if !matches!(tokio::time::timeout(PATIENCE, self.0).await, Ok(Ok(true))) {
            return;
        }
        let given = [
            ("", Some(args.agent.as_path())),
            ("--workspace ", workspace),
            ("--tag ", args.tag.tag.as_deref().map(Path::new)),
            ("--overrides ", args.tag.overrides.as_deref()),
        ];
        let words = given.iter().filter_map(|(flag, value)| {
            Some(format!("{flag}{}", quoted(&(*value)?.to_string_lossy())))
        });
        let command =
            global.command(format_args!("digest {}", words.collect::<Vec<_>>().join(" ")));
        note(format_args!("note: the workspace digest is out of date: renew it with {command}"));
    }
}
