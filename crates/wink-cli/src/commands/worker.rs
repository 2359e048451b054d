//! `wink worker`.

use std::future::ready;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use wink_agents::journal::Store;
use wink_agents::mailbox::worker::{Job, JobError, Response, Service, Worker};
use wink_agents::runtime::Run;

use crate::args::{Global, LogFormat, WorkerArgs};
use crate::definition::Definition;
use crate::exit::{Exit, Failure};
use crate::queues::Queues;
use crate::setup::{Variants, check_labels, known_tools};
use crate::signals::Signals;
use crate::terminal::{self, note};
use crate::{logging, response};

pub(super) async fn worker(args: &WorkerArgs, global: &Global) -> Result<Exit, Failure> {
    let mut signals = Signals::catch()?;
    let agents = agents(args, global)?;
    let queues = Queues::open(global)?;
    // A wrong URL or password ends the process, for its supervisor to show.
    queues.broker.queues().await?;
    allow_more_files();

    let format = global.log_format;
    let mut service = Service::new().watchdog(args.watchdog, move |queue| abandon(queue, format));
    if let Some(address) = args.health {
        let taken = |cause| format!("--health {address}: {cause}; choose another port or address");
        service = service.health_at(address).map_err(taken)?;
    }
    if let Some(address) = service.health_address() {
        logging::advice(format, &format!("health and metrics are on http://{address}"));
    }
    let (responses, mut untold) = mpsc::unbounded_channel();
    for variants in agents {
        let (responses, is_checked) = (responses.clone(), variants.definition.agent().has_checks());
        let worker = serving(variants, &queues, args, global)?;
        service = service
            .worker(worker.on_response(move |it| _ = responses.send((it.clone(), is_checked))));
    }
    let over = Notify::new();
    let telling = async {
        loop {
            let (response, is_checked) = tokio::select! { biased; Some(next) = untold.recv() => next, () = over.notified() => break };
            tell(&response, is_checked.then_some(&*queues.store), global).await;
        }
    };

    let stop = Notify::new();
    let impatience = async {
        signals.next().await;
        stop.notify_one();
        if global.is_chatty() {
            note("stopping: handing runs back; a second signal exits at once");
        }
        signals.next().await;
    };
    let serving = async {
        let served = service.run(stop.notified()).await;
        over.notify_one();
        served
    };
    tokio::select! { (served, ()) = async { tokio::join!(serving, telling) } => match served {
            Ok(()) => Ok(Exit::Success),
            Err(error) => Err(Failure { exit: Exit::Failed, message: error.to_string() }),
        },
        () = impatience => Ok(Exit::Stopped),
    }
}

/// Checks all that it can before a request is taken.
fn agents(args: &WorkerArgs, global: &Global) -> Result<Vec<Variants>, Failure> {
    let mut definitions: Vec<Definition> = Vec::new();
    for name in &args.agents {
        let definition = Definition::named(name, &global.program)?;
        let queue = definition.agent().name();
        if let Some(first) = definitions.iter().find(|first| first.agent().name() == queue) {
            let (first, second) = (first.name(), definition.name());
            return Err(format!("{first} and {second} are both {queue}: serve only one").into());
        }
        definition.workspace(args.workspace.as_deref())?;
        definitions.push(definition);
    }
    let allowed = known_tools(&args.allowed_tools, definitions.iter().flat_map(Definition::agents))
        .map_err(|fault| format!("--allow-tool: {fault}"))?;
    let checked = |definition| {
        let flags = (&args.model, &args.tag, &args.limits);
        let variants = Variants::new(definition, flags, allowed.clone(), global)?;
        variants.rig(None).map(|_| variants)
    };
    definitions.into_iter().map(checked).collect()
}

fn serving(
    variants: Variants,
    queues: &Queues,
    args: &WorkerArgs,
    global: &Global,
) -> Result<Worker<Value>, Failure> {
    let (usual, store) = (variants.rig(None)?, Arc::clone(&queues.store));
    if global.is_chatty() {
        let (agent, model, store) = (usual.agent.name(), usual.model.name(), global.store());
        note(format_args!("serving {agent} on {model} from {store}"));
    }
    let worker =
        Worker::new(usual.runner(Arc::clone(&store)), &usual.agent, Arc::clone(&queues.broker))?;
    let preparer = Preparer { variants, store, workspace: args.workspace.clone() };
    let worker = worker
        .concurrency(args.concurrency.get())
        .lease(args.lease)
        .stall_after(args.stall)
        .grace(args.grace)
        .max_attempts(args.max_attempts.get())
        .on_change(args.on_change)
        .checkouts(&args.checkouts)
        .prepare(move |job| ready(preparer.run(job)));
    let worker =
        args.allowed_folders.iter().chain(&args.workspace).fold(worker, Worker::allow_folder);
    Ok(if args.drain { worker.until_drained() } else { worker })
}

/// Sets up a request's run as `wink run` would.
struct Preparer {
    variants: Variants,
    store: Arc<dyn Store>,
    workspace: Option<PathBuf>,
}

impl Preparer {
    fn run(&self, Job { mut request, folder, .. }: Job) -> Result<Run<Value>, JobError> {
        let reject = |failure: Failure| JobError::reject(failure.message);
        let (definition, experiment) = (&self.variants.definition, request.experiment.as_ref());
        check_labels(&request.labels).map_err(reject)?;
        self.variants.check_requested(experiment).map_err(reject)?;
        let rig = self.variants.rig(experiment).map_err(reject)?;
        definition.set_flagged(&mut request.params, experiment);
        let run = rig.runner(Arc::clone(&self.store)).run(&rig.agent, request.params);
        let run = rig.equip(run);
        // Another machine may have the folder.
        let files = definition.workspace(folder.as_ref().or(self.workspace.as_ref()).map(|f| &**f));
        let files = files.map_err(|failure| JobError::retry(failure.message))?;
        // With nothing to mount, a run that has begun keeps the mounts that it had.
        Ok(if files.origin().mounts().is_empty() { run } else { run.workspace(files) })
    }
}

/// Prints a response. `store` is given if its run may have a verification.
async fn tell(response: &Response, store: Option<&dyn Store>, global: &Global) {
    let verification = match store {
        Some(store) => response::verification(response, store).await.unwrap_or_else(|failure| {
            logging::warning(global.log_format, &failure.message);
            None
        }),
        None => None,
    };
    if global.json {
        _ = terminal::json(&response::json(response, verification.as_ref()));
    } else if global.is_chatty() {
        note(response::line(response, verification.as_ref()));
    }
}

/// Each run in flight holds a connection, and the usual soft limit is 1,024 files.
fn allow_more_files() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// Ends the process, for its supervisor to start another. Its runs are safe in their journals.
fn abandon(queue: &str, format: LogFormat) {
    let message = format!("the loop of {queue} is stuck, so the watchdog ends this process");
    // A stderr that nobody reads may be what is stuck.
    _ = thread::Builder::new().spawn(move || logging::error(format, &message));
    thread::sleep(Duration::from_millis(500));
    process::exit(Exit::Failed as i32);
}
