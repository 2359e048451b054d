//! `wink run`, `wink resume` and `wink compact`.

use serde_json::json;
use wink_agents::prompt::resources::Resources;
use wink_agents::runtime::{StoredRun, Summary};
use wink_agents::verify::{Evidence, Verification};
use wink_agents::{Message, ReplyPart};

use super::digest::{self, StaleWatch};
use crate::args::{CompactArgs, DriveArgs, Global, ResumeArgs, RunArgs};
use crate::asking::{Asker, person};
use crate::definition::Definition;
use crate::exit::{Exit, Failure};
use crate::progress::{Watcher, compaction};
use crate::queues::Queues;
use crate::setup::{Past, Setup, Start};
use crate::signals::Signals;
use crate::terminal::{self, glimpse};
use crate::{ending, input, logging};

pub(super) async fn run(args: RunArgs, global: &Global) -> Result<Exit, Failure> {
    let definition = Definition::named(&args.agent.agent, &global.program)?;
    let mut setup = Setup::new(&definition, Start::New(&args.agent), &args.drive, global)?;
    if args.digest {
        setup.run =
            setup.run.seed(digest::explore(&setup.target, &args.drive.limits, global).await?);
    }
    let watch = (!args.digest && global.is_chatty()).then(|| StaleWatch::start(&setup));
    if let Some(id) = args.id {
        setup.run = setup.run.id(id);
    }
    let limits = setup.limits.clone();
    let (summary, verification) = drive(setup, &args.drive, global).await?;
    if let Some(watch) = watch {
        watch.mention(&args.agent, args.drive.workspace.as_deref(), global).await;
    }
    ending::report(&summary, verification, &limits, global)
}

pub(super) async fn resume(args: ResumeArgs, global: &Global) -> Result<Exit, Failure> {
    let past = Past::load_root(&args.past.id, global).await?;
    let summary = past.run.summary();
    if summary.id != args.past.id {
        let text = format!("note: that run is a child, and goes on with run {}", summary.id);
        logging::advice(global.log_format, &text);
    }
    if !summary.is_resumable() && args.message.is_none() {
        let verification = Evidence::of(&past.run)?.verification().cloned();
        return ending::report(summary, verification, past.limits(), global);
    }
    let definition = past.definition(args.past.agent.as_deref(), &global.program)?;
    let start =
        Start::Stored { past: &past, tag: &args.past.tag, accepts_changes: args.accept_changes };
    let mut setup = Setup::new(&definition, start, &args.drive, global)?;
    if let Some(message) = args.message {
        mention_dropped(&past.run, global);
        setup.run = setup.run.message(message);
    }
    drop(past);
    let limits = setup.limits.clone();
    let (summary, verification) = drive(setup, &args.drive, global).await?;
    requeue(&summary, global).await;
    ending::report(&summary, verification, &limits, global)
}

pub(super) async fn compact(args: CompactArgs, global: &Global) -> Result<(), Failure> {
    let past = Past::load(&args.past.id, global).await?;
    let definition = past.definition(args.past.agent.as_deref(), &global.program)?;
    let start = Start::Stored { past: &past, tag: &args.past.tag, accepts_changes: true };
    let drive = DriveArgs { model: args.model, ..DriveArgs::default() };
    let run = Setup::new(&definition, start, &drive, global)?.run.stop_on(Signals::catch()?.any());
    let compacted = run.compact().await.map_err(|error| ending::refused(error, global))?;
    if global.json {
        return terminal::json(&json!({"id": args.past.id, "compacted": compacted}));
    }
    terminal::report([compaction(compacted.as_ref())])
}

async fn drive(
    setup: Setup,
    args: &DriveArgs,
    global: &Global,
) -> Result<(Summary, Option<Verification>), Failure> {
    let mut run = setup.run.stop_on(Signals::catch()?.any());
    let watcher = global.is_chatty().then(|| Watcher::new(&setup.model));
    if let Some(watcher) = &watcher {
        run = watcher.watch(run);
    }
    if !args.no_input && input::is_attended() {
        let person = Resources::new().instance(person(watcher.clone()));
        run = run.ask(Asker::new(watcher.clone())).resources(&person);
    }
    let outcome = run.await.map_err(|error| ending::refused(error, global))?;
    if let Some(watcher) = &watcher {
        watcher.finish(outcome.summary());
        ending::mention_changes(&outcome.summary().id, &outcome.workspace().staged(), global);
    }
    Ok((outcome.summary().clone(), super::verify::conclude(&outcome, global)))
}

/// If a request is parked for `run`, a worker must learn that it waits no longer.
pub(super) async fn requeue(run: &Summary, global: &Global) {
    if !run.pending.is_empty() {
        return;
    }
    match async { Queues::existing(global)?.requeue(run).await }.await {
        Ok(true) => {
            let task = if run.is_finished() { "send its result" } else { "go on with it" };
            let text = format!("note: its request is queued again, for a worker to {task}");
            logging::advice(global.log_format, &text);
        }
        Ok(false) => {}
        Err(failure) => logging::warning(global.log_format, &failure.message),
    }
}

/// Names the calls of the latest reply that have not started, which a message takes the place of.
fn mention_dropped(run: &StoredRun, global: &Global) {
    let mut latest = run.transcript().iter().rev();
    let Some(Message::Assistant(parts)) = latest.find(|m| !matches!(m, Message::Tool(_))) else {
        return;
    };
    let calls = parts.iter().filter_map(|part| match part {
        ReplyPart::Call(call) => Some(format!("`{}`", glimpse(&call.name, 64))),
        _ => None,
    });
    let finished = run.calls().iter().filter(|call| call.step == run.summary().steps).count();
    let dropped: Vec<_> = calls.skip(finished + usize::from(run.in_doubt().is_some())).collect();
    if !dropped.is_empty() {
        let names = dropped.join(", ");
        let text =
            format!("note: a message drops the calls that have not run, approved or not: {names}");
        logging::advice(global.log_format, &text);
    }
}
