//! `wink digest`, and the digests that other commands start from.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tokio::task::{JoinHandle, spawn_blocking};
use wink_agents::evals::EvalError;
use wink_agents::evals::optimize::{DigestOptimizer, Freshness, Optimizer, Target};
use wink_agents::fs::Workspace;
use wink_agents::journal::Store;
use wink_agents::launch::{Definition, RunSettings};
use wink_agents::prompt::overrides::OverrideStore;
use wink_agents::runtime::{ErrorKind, Runner};
use wink_agents::session::events::ToolInvoked;
use wink_agents::tools::WorkspaceDigest;

use crate::Result;
use crate::args::{AgentArgs, DigestArgs, Global, quoted};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::progress::finished_call;
use crate::signals::Signals;
use crate::terminal::note;

/// How long a run that has ended waits to learn whether its digest was out of date.
const MAX_WAIT: Duration = Duration::from_secs(2);
const NOTHING_MOUNTED: &str =
    "no folder is mounted, so there is nothing to explore: give --workspace DIR";

pub(super) async fn digest(args: &DigestArgs, global: &Global) -> Result<Exit> {
    let definition = global.launcher().definition(&args.agent)?;
    let agent = definition.agent().clone();
    let mut settings = args.model.settings(&args.tag).with_limits(args.limits.limits());
    settings.workspace.clone_from(&args.workspace);
    let workspace = files(&definition, &settings, &*global.existing_store()?)?;
    let (overrides, id) = definition.override_store(&settings)?;
    let saved =
        overrides.load(&id)?.map(|saved| DigestOptimizer::freshness(&agent, &saved, &workspace));
    let (status, words) = match saved.transpose()? {
        Some(Freshness::Current) => ("current", "the digest is up to date"),
        Some(Freshness::Stale) => ("stale", "files have changed since the digest was made"),
        _ => ("missing", "there is no digest"),
    };
    let path = overrides.origin(&id);
    let report = |status: &str, words: &str| {
        global.print(&json!({"path": path, "status": status}), [format!("{path}: {words}")])
    };
    if args.check || status == "current" && !args.fresh {
        report(status, words)?;
        return Ok(if status == "current" { Exit::Success } else { Exit::Failed });
    }

    let runner =
        global.launcher().experiments(definition.clone(), settings.clone()).runner(None)?;
    let workspace = files(&definition, &settings, runner.store())?;
    let target = Target::new(&with_progress(runner, global), &agent).with_workspace(workspace);
    let optimizer = DigestOptimizer::new().with_limits(settings.limits);
    let optimizer = if args.fresh { optimizer.afresh() } else { optimizer };
    let rewording = unless_stopped(optimizer.optimize(&target)).await?;
    rewording.save(agent.prompt(), &overrides, id.tag())?;
    report("written", "the digest is written: review it, and commit it")?;
    Ok(Exit::Success)
}

/// The digest with which to seed a session.
pub(super) async fn explore(
    runner: &Runner,
    definition: &Definition,
    settings: &RunSettings,
    global: &Global,
) -> Result<WorkspaceDigest> {
    let target = Target::new(&with_progress(runner.clone(), global), definition.agent());
    let target = target.with_workspace(files(definition, settings, runner.store())?);
    let optimizer = DigestOptimizer::new().with_limits(settings.limits.clone());
    unless_stopped(Box::pin(optimizer.explore(&target))).await
}

/// The files to explore, without those of `store`.
fn files(definition: &Definition, settings: &RunSettings, store: &dyn Store) -> Result<Workspace> {
    let workspace = definition.workspace(settings.workspace.as_deref())?;
    if workspace.origin().mounts().is_empty() {
        return Err(NOTHING_MOUNTED.into());
    }
    store.local_path().into_iter().for_each(|path| workspace.hide(path));
    Ok(workspace)
}

fn with_progress(runner: Runner, global: &Global) -> Runner {
    if !global.is_chatty() {
        return runner;
    }
    runner.on(|call: &ToolInvoked| note(format_args!("exploring: {}", finished_call(call))))
}

/// Waits for `exploration`, unless a signal comes first.
async fn unless_stopped<T>(exploration: impl Future<Output = Result<T, EvalError>>) -> Result<T> {
    let stop = Signals::catch()?.any();
    let found = tokio::select! {
        found = exploration => found,
        () = stop => {
            return Err(Failure::new(Exit::Stopped, "the exploration was stopped"));
        }
    };
    found.map_err(|error| match &error {
        EvalError::Run { error: cause, .. } => {
            let is_limited = matches!(cause.kind, ErrorKind::Budget | ErrorKind::Deadline);
            let remedy =
                if is_limited { "; with a higher limit, the same command goes on" } else { "" };
            Failure::new(cause.kind.status().into(), format!("{error}{remedy}"))
        }
        _ => error.into(),
    })
}

/// Holds a run's digest override against its files, while the run goes on.
pub(super) struct StaleWatch(JoinHandle<bool>);

impl StaleWatch {
    pub(super) fn start(definition: Definition, settings: RunSettings, global: &Global) -> Self {
        let store = global.existing_store();
        Self(spawn_blocking(move || {
            let freshness = || {
                let applied = definition.apply_overrides(&settings).ok();
                let applied = applied.filter(|it| !it.overrides.is_empty())?;
                let files = files(&definition, &settings, &*store.ok()?).ok()?;
                DigestOptimizer::freshness(&applied.agent, &applied.overrides, &files).ok()
            };
            matches!(freshness(), Some(Freshness::Stale))
        }))
    }

    pub(super) async fn mention(self, args: &AgentArgs, workspace: Option<&Path>, global: &Global) {
        if !matches!(tokio::time::timeout(MAX_WAIT, self.0).await, Ok(Ok(true))) {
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
