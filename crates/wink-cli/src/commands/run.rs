//! `wink run`, `wink resume` and `wink compact`.

use std::fs::File;
use std::io::Read;
use std::panic::resume_unwind;
use std::path::PathBuf;

use serde_json::{Value, json};
use wink_agents::launch::{Definition, RunSettings, SavedRun};
use wink_agents::prompt::resources::Resources;
use wink_agents::runtime::{Run, StoredRun, Summary};
use wink_agents::verify::{Evidence, Verification};
use wink_agents::{BoxError, Message, Part, ReplyPart};
use wink_internal::text::read_text;

use super::digest::{self, StaleWatch};
use crate::args::{CompactArgs, DriveArgs, Global, ResumeArgs, RunArgs, StartArgs, StoredArgs};
use crate::asking::{Asker, person};
use crate::exit::Exit;
use crate::progress::{Watcher, compaction};
use crate::signals::Signals;
use crate::terminal::preview;
use crate::{Result, ending, input, logging};

pub(super) async fn run(args: impl Into<StartArgs>, global: &Global) -> Result<Exit> {
    let StartArgs { message, run: args } = args.into();
    let definition = global.launcher().definition(&args.agent.agent)?;
    let settings = args.drive.settings(&args.agent.tag);
    let run = start(&args, &definition, &settings, global).await?;
    let run = message.into_iter().fold(run, Run::opening);
    let watch = (!args.digest && global.is_chatty())
        .then(|| StaleWatch::start(definition, settings, global));
    let limits = run.agent().limits().clone();
    let (summary, verification) =
        drive(args.id.into_iter().fold(run, Run::id), &args.drive, global).await?;
    if let Some(watch) = watch {
        watch.mention(&args.agent, args.drive.workspace.as_deref(), global).await;
    }
    ending::report(&summary, verification, &limits, global)
}

/// A new run, which has the workspace's digest if `args` ask for one.
pub(super) async fn start(
    args: &RunArgs,
    definition: &Definition,
    settings: &RunSettings,
    global: &Global,
) -> Result<Run<Value>> {
    let run = global.launcher().start(definition, args.agent.params.read(definition)?, settings)?;
    if definition.agent().is_flow() && !args.attach.is_empty() {
        return Err(
            "a flow has no first message for --attach: put the file in its workspace".into()
        );
    }
    let run = attachments(&args.attach)?.into_iter().fold(run, Run::attach);
    if !args.digest {
        return Ok(run);
    }
    let digest = digest::explore(run.runner(), definition, settings, global).await?;
    Ok(run.seed(digest))
}

/// The files of `--attach`, as a model takes them.
pub(super) fn attachments(paths: &[PathBuf]) -> Result<Vec<Part>> {
    const MAX_TEXT_BYTES: usize = 1 << 20;
    let read = |path: &PathBuf| -> Result<Part, BoxError> {
        let mut bytes = Vec::new();
        File::open(path)?.take(Part::MAX_MEDIA_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if Part::media_type(&bytes).is_some() {
            return Ok(Part::media(&name, &bytes)?);
        }
        if bytes.len() > MAX_TEXT_BYTES {
            return Err("it is no image or PDF, and is larger than 1 MiB".into());
        }
        let text = read_text(&*bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or("it is not a PNG, JPEG, GIF, WebP, PDF or text in UTF-8")?;
        Ok(Part::Text(format!("The attached file `{name}`:\n\n{}", text.replace("\r\n", "\n"))))
    };
    let unusable =
        |path: &PathBuf, cause| format!("cannot attach {}: {cause}", path.display()).into();
    paths.iter().map(|path| read(path).map_err(|cause| unusable(path, cause))).collect()
}

pub(super) async fn resume(args: ResumeArgs, global: &Global) -> Result<Exit> {
    let saved = global.launcher().load_root(&args.stored.id).await?;
    let summary = saved.run.summary();
    if summary.id != args.stored.id {
        logging::advice(format!("note: that run is a child, and goes on with run {}", summary.id));
    }
    if !summary.is_resumable() && args.message.is_none() {
        let verification = Evidence::of(&saved.run)?.verification().cloned();
        return ending::report(summary, verification, saved.run.limits(), global);
    }
    let mut settings = args.drive.settings(&args.stored.tag);
    settings.accept_changes = args.accept_changes;
    let mut run = reopen(&saved, &args.stored, &settings, global)?;
    if let Some(message) = args.message {
        mention_dropped(&saved.run);
        run = run.message(message);
    }
    drop(saved);
    let limits = run.agent().limits().clone();
    let (summary, verification) = drive(run, &args.drive, global).await?;
    requeue(&summary, global).await;
    ending::report(&summary, verification, &limits, global)
}

pub(super) async fn compact(args: CompactArgs, global: &Global) -> Result<()> {
    let saved = global.launcher().load(&args.stored.id).await?;
    let run = reopen(&saved, &args.stored, &args.model.settings(&args.stored.tag), global)?;
    let compacted = run.stop_on(Signals::catch()?.any()).compact().await?;
    let object = json!({"id": args.stored.id, "compacted": compacted});
    global.print(&object, [compaction(compacted.as_ref())])
}

fn reopen(
    saved: &SavedRun,
    args: &StoredArgs,
    settings: &RunSettings,
    global: &Global,
) -> Result<Run<Value>> {
    let launcher = global.launcher();
    let definition = match &args.agent {
        Some(name) => launcher.definition(name),
        None => launcher.definition_of(saved),
    };
    Ok(launcher.resume_with(saved, &definition?, settings)?)
}

async fn drive(
    run: Run<Value>,
    args: &DriveArgs,
    global: &Global,
) -> Result<(Summary, Option<Verification>)> {
    let mut run = run.stop_on(Signals::catch()?.any());
    let watcher = global.is_chatty().then(|| Watcher::new(run.runner().model_name()));
    if let Some(watcher) = &watcher {
        run = watcher.watch(run);
    }
    if !args.no_input && input::is_attended() {
        let person = Resources::new().instance(person(watcher.clone()));
        run = run.ask(Asker::new(watcher.clone())).resources(&person);
    }
    // Outside a task, each piece of a streamed reply would cost a system call.
    let task = tokio::spawn(run.into_future());
    let outcome = task.await.unwrap_or_else(|failure| resume_unwind(failure.into_panic()))?;
    if let Some(watcher) = &watcher {
        watcher.finish(outcome.summary());
        ending::mention_outcome(&outcome, global);
    }
    Ok((outcome.summary().clone(), super::verify::conclude(&outcome, global)))
}

/// If a request is parked for `run`, a worker must learn that it waits no longer.
pub(super) async fn requeue(run: &Summary, global: &Global) {
    if !run.pending.is_empty() {
        return;
    }
    match global.launcher().requeue(run).await {
        Ok(true) => {
            let task = if run.is_finished() { "send its result" } else { "go on with it" };
            logging::advice(format!("note: its request is queued again, for a worker to {task}"));
        }
        Ok(false) => {}
        Err(error) => logging::warning(error),
    }
}

/// Names the calls of the latest reply that have not started, which a message takes the place of.
fn mention_dropped(run: &StoredRun) {
    let mut latest = run.transcript().iter().rev();
    let Some(Message::Assistant(parts)) = latest.find(|m| !matches!(m, Message::Tool(_))) else {
        return;
    };
    let calls = parts.iter().filter_map(ReplyPart::as_call);
    let calls = calls.map(|call| format!("`{}`", preview(&call.name, 64)));
    let finished = run.calls().iter().filter(|call| call.step == run.summary().steps).count();
    let dropped: Vec<_> = calls.skip(finished + usize::from(run.in_doubt().is_some())).collect();
    if !dropped.is_empty() {
        let names = dropped.join(", ");
        logging::advice(format!(
            "note: a message drops the calls that have not run, approved or not: {names}"
        ));
    }
}
