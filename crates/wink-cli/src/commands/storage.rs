//! `wink cancel`, `delete`, `prune`, `export` and `import`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde_json::json;
use wink_agents::evals::atif;
use wink_agents::journal::{self, Query, StoreError};
use wink_agents::launch::{LaunchError, Queued, SavedRun};
use wink_agents::mailbox::State;
use wink_agents::runtime::{self, ErrorKind, ReadError, Status, Summary, SystemClock};
use wink_agents::{Clock, RunId};

use super::list::summaries;
use super::reports::{self, StoredReport};
use crate::args::{ExportArgs, ExportFormat, Global, ImportArgs, PruneArgs};
use crate::terminal::{self, counted, note};
use crate::{Result, logging};

pub(super) async fn cancel(id: &RunId, global: &Global) -> Result<()> {
    let asked = global.launcher().summary(id).await?.is_some_and(|run| !run.pending.is_empty());
    let summary = global.launcher().cancel(id).await?;
    global.print(
        &summary,
        [match &summary.error {
            Some(error) if error.kind == ErrorKind::Cancelled => format!("run {id} is cancelled"),
            _ if asked => format!("run {id} has {}, and its delivery is denied", summary.status),
            _ => format!("run {id} has already {}", summary.status),
        }],
    )
}

pub(super) async fn delete(id: &RunId, global: &Global) -> Result<()> {
    let backend = global.launcher().open_existing()?;
    // A damaged run can be deleted too.
    let run = global.launcher().summary(id).await;
    let noun = if matches!(run, Err(LaunchError::Read(ReadError::NotARun { .. }))) {
        "report"
    } else {
        "run"
    };
    let run = run.ok().flatten();
    let queued = global.launcher().queued(id, run.as_ref().map(|run| &*run.agent)).await?;
    // The request goes first, since a worker that found it without its run would start anew.
    if let Some(Queued { agent, message, .. }) = &queued {
        if message.state == State::InFlight || run.is_some_and(|run| run.status == Status::Running)
        {
            let cancel = global.command(format_args!("cancel {id}"));
            return Err(format!("run `{id}` is being worked on: stop it with {cancel}").into());
        }
        backend.broker.remove(agent, id.as_str()).await?;
    }
    let drops_work =
        runtime::unapplied_work(&backend.store, id).await.is_ok_and(|it| !it.is_empty());
    let deleted = match runtime::delete_run(&backend.store, id).await {
        Err(runtime::ReadError::Store(StoreError::NotFound(_))) if queued.is_some() => {
            vec![id.clone()]
        }
        deleted => deleted?,
    };
    if drops_work {
        logging::warning(format!(
            "run {id} had file changes or deferred calls that were never applied"
        ));
    }
    global.print(&json!({"deleted": deleted}), [format!("{noun} {id} is deleted")])
}

pub(super) async fn prune(args: &PruneArgs, global: &Global) -> Result<()> {
    let now = SystemClock.now();
    let is_due = |run: &Summary| {
        let is_over = run.is_finished() || args.include_stopped && run.status == Status::Stopped;
        is_over && now.since(run.updated_at) >= args.older_than
    };
    let backend = global.launcher().open_existing()?;
    let mut ids = Vec::new();
    let mut spared = 0;
    let runs = summaries(Query::default(), global).await?;
    let stored: HashSet<_> = runs.iter().map(|run| run.id.clone()).collect();
    // A child goes with its parent.
    let is_tied = |run: &Summary| run.child_of().is_some_and(|it| stored.contains(it));
    for run in runs.into_iter().filter(|run| is_due(run) && !is_tied(run)) {
        if !args.include_unapplied
            && !runtime::unapplied_work(&backend.store, &run.id).await.is_ok_and(|it| it.is_empty())
        {
            spared += 1;
            continue;
        }
        match global.launcher().queued(&run.id, Some(&run.agent)).await? {
            // A worker has yet to go on with it, or to send its result.
            Some(queued) if !queued.is_dead() => continue,
            Some(dead) if !args.dry_run => {
                backend.broker.remove(&dead.agent, run.id.as_str()).await?;
            }
            _ => {}
        }
        ids.push(run.id);
    }
    if !args.dry_run {
        let chosen: HashSet<_> = ids.into_iter().collect();
        let is_unwanted = |run: &Summary| chosen.contains(&run.id) && is_due(run);
        ids = if args.include_unapplied {
            runtime::prune_including_unapplied(&backend.store, is_unwanted).await
        } else {
            runtime::prune(&backend.store, is_unwanted).await
        }?;
    }
    if spared > 0 {
        logging::advice(format!(
            "note: kept {} with unapplied changes; --include-unapplied deletes those too",
            counted(spared, "run")
        ));
    }
    let runs = ids.len();
    let reports = reports::times(&backend.store).await?;
    for (id, _) in reports.into_iter().filter(|(_, at)| now.since(*at) >= args.older_than) {
        if !args.dry_run {
            match backend.store.delete(&id).await {
                Err(StoreError::NotFound(_)) => continue,
                deleted => deleted?,
            }
        }
        ids.push(id);
    }
    if global.json {
        return terminal::json(&json!({"deleted": ids, "dry_run": args.dry_run}));
    }
    if global.is_chatty() {
        let verb = if args.dry_run { "would delete" } else { "deleted" };
        let reports =
            (ids.len() > runs).then(|| format!(" and {}", counted(ids.len() - runs, "report")));
        note(format_args!("{verb} {}{}", counted(runs, "run"), reports.unwrap_or_default()));
    }
    terminal::report(ids.iter().map(RunId::to_string))
}

pub(super) async fn export(ExportArgs { id, format }: &ExportArgs, global: &Global) -> Result<()> {
    let store = global.existing_store()?;
    match format {
        ExportFormat::Atif => terminal::json(&atif::trajectory(&store, id).await?),
        ExportFormat::Jsonl => {
            let mut lines = Vec::new();
            runtime::export(&store, id, &mut lines).await?;
            terminal::result(lines)
        }
    }
}

pub(super) async fn import(args: ImportArgs, global: &Global) -> Result<()> {
    let is_stdin = args.file == Path::new("-");
    let place = if is_stdin { "stdin".to_owned() } else { args.file.display().to_string() };
    let input: Box<dyn BufRead + Send> = if is_stdin {
        Box::new(BufReader::new(io::stdin()))
    } else {
        let file = File::open(&args.file);
        let unread = |cause| format!("{place}: cannot read it: {cause}; check the path");
        Box::new(BufReader::new(file.map_err(unread)?))
    };
    let store = global.launcher().open()?.store;
    let id = journal::import(&store, input, args.id).await;
    let id = id.map_err(|error| crate::failure::Failure::from(error).at(&place))?;
    let loaded = match global.launcher().load(&id).await {
        Err(LaunchError::Read(ReadError::NotARun { kind, .. })) => {
            match StoredReport::load(&store, &id, &kind).await {
                Ok(report) => return report.adopt(id, &store, global).await,
                Err(failure) => Err(failure.message),
            }
        }
        loaded => loaded.map_err(|error| error.to_string()),
    };
    let SavedRun { run, settings, .. } = match loaded {
        Ok(saved) => saved,
        Err(fault) => {
            store.delete(&id).await?;
            return Err(format!("{place}: {fault}").into());
        }
    };
    if let Err(error) = runtime::count_spend(&store).await {
        logging::warning(format!("what run {id} spent will be counted later: {error}"));
    }
    // Whoever wrote the file chose these, and they decide what runs and where keys and files go.
    let mounts = run.origin().mounts().iter().map(|mount| mount.host_path().display());
    let command = run.summary().model.strip_prefix("acp:");
    let uses = (settings
        .agent_file
        .iter()
        .map(|path| format!("`resume` would run the agent file {path:?}")))
    .chain(
        command.map(|command| {
            format!("it ran the command {command:?}, which only --model runs again")
        }),
    )
    .chain(
        settings
            .overrides
            .iter()
            .map(|path| format!("`resume` would use the overrides in {path:?}")),
    )
    .chain(settings.login.map(|_| "it used a login, which `resume` needs --login for".to_owned()))
    .chain(
        settings
            .base_url
            .iter()
            .map(|url| format!("it used the server {url:?}, which gets no key unless you name it")),
    )
    .chain(
        mounts
            .map(|path| format!("`resume` would read, and `apply` write, {:?}", path.to_string())),
    );
    uses.for_each(|text| logging::advice(format!("note: {text}")));
    global.print(run.summary(), [id.to_string()])
}
