//! `wink worker`.

use std::time::Duration;
use std::{process, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use wink_agents::journal::Store;
use wink_agents::launch::{Definition, Experiments};
use wink_agents::mailbox::worker::{Response, Service, Worker};

use crate::args::{Global, WorkerArgs};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::signals::Signals;
use crate::{Result, logging, queues, response, terminal};

pub(super) async fn worker(args: &WorkerArgs, global: &Global) -> Result<Exit> {
    let mut signals = Signals::catch()?;
    let agents = agents(args, global)?;
    let backend = queues::open(global)?;
    // A wrong URL or password ends the process, for its supervisor to show.
    backend.broker.queues().await?;
    allow_more_files();

    let mut service = Service::new().watchdog(args.watchdog, abandon);
    if let Some(address) = args.health {
        let taken = |cause| format!("--health {address}: {cause}; choose another port or address");
        service = service.health_at(address).map_err(taken)?;
    }
    if let Some(address) = service.health_address() {
        logging::advice(format!("health and metrics are on http://{address}"));
    }
    let (responses, mut unprinted) = mpsc::unbounded_channel();
    for (experiments, model) in agents {
        let agent = experiments.definition().agent();
        global.note(format_args!("serving {} on {model} from {}", agent.name(), global.store()));
        let is_checked = agent.has_checks();
        let responses = responses.clone();
        let worker = serving(experiments, args)?;
        service = service
            .worker(worker.on_response(move |it| _ = responses.send((it.clone(), is_checked))));
    }
    let over = Notify::new();
    let printing = async {
        loop {
            let (response, is_checked) = tokio::select! { biased; Some(next) = unprinted.recv() => next, () = over.notified() => break };
            print_response(&response, is_checked.then_some(&*backend.store), global).await;
        }
    };

    let stop = Notify::new();
    let second_signal = async {
        signals.next().await;
        stop.notify_one();
        global.note("stopping: handing runs back; a second signal exits at once");
        signals.next().await;
    };
    let serving = async {
        let served = service.run(stop.notified()).await;
        over.notify_one();
        served
    };
    tokio::select! { (served, ()) = async { tokio::join!(serving, printing) } => match served {
            Ok(()) => Ok(Exit::Success),
            Err(error) => Err(Failure::new(Exit::Failed, error)),
        },
        () = second_signal => Ok(Exit::Stopped),
    }
}

/// Checks all that it can before a request is taken. Gives each agent with its usual model.
fn agents(args: &WorkerArgs, global: &Global) -> Result<Vec<(Experiments, String)>> {
    let mut definitions: Vec<Definition> = Vec::new();
    for name in &args.agents {
        let definition = global.launcher().definition(name)?;
        let queue = definition.agent().name();
        if let Some(first) = definitions.iter().find(|first| first.agent().name() == queue) {
            let (first, second) = (first.name(), definition.name());
            return Err(format!("{first} and {second} are both {queue}: serve only one").into());
        }
        definition.workspace(args.workspace.as_deref())?;
        definitions.push(definition);
    }
    // A tool need only be known to one of the agents.
    let allowed = args.tools.names();
    for name in allowed.iter().flatten() {
        let checks = definitions.iter().map(|definition| definition.check_tools(&[name]));
        checks.reduce(Result::or).transpose()?;
    }
    let checked = |definition: Definition| {
        let mut settings = args.model.settings(&args.tag).with_limits(args.limits.limits());
        settings.workspace.clone_from(&args.workspace);
        settings.allowed_tools.clone_from(&allowed);
        settings.attempts = args.attempts.count;
        if let Some(names) = &mut settings.allowed_tools {
            names.retain(|name| definition.check_tools(&[name]).is_ok());
        }
        let experiments = global.launcher().experiments(definition, settings);
        Ok(experiments.check().map(|model| (experiments, model))?)
    };
    definitions.into_iter().map(checked).collect()
}

fn serving(experiments: Experiments, args: &WorkerArgs) -> Result<Worker<Value>> {
    let worker = experiments
        .into_worker()?
        .concurrency(args.concurrency.get())
        .lease(args.lease)
        .stall_after(args.stall)
        .grace(args.grace)
        .max_attempts(args.max_attempts.get())
        .max_outage(args.max_outage)
        .on_change(args.on_change)
        .checkouts(&args.checkouts);
    let worker = args.allowed_folders.iter().fold(worker, Worker::allow_folder);
    Ok(if args.drain { worker.until_drained() } else { worker })
}

/// Prints a response. `store` is given if its run may have a verification.
async fn print_response(response: &Response, store: Option<&dyn Store>, global: &Global) {
    let verification = match store {
        Some(store) => response::verification(response, store).await.unwrap_or_else(|failure| {
            logging::warning(&failure.message);
            None
        }),
        None => None,
    };
    if global.json {
        _ = terminal::json(&response::json(response, verification.as_ref()));
    } else {
        global.note(response::line(response, verification.as_ref()));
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
fn abandon(queue: &str) {
    let message = format!("the loop of {queue} is stuck, so the watchdog ends this process");
    // A stderr that nobody reads may be what is stuck.
    _ = thread::Builder::new().spawn(move || logging::error(message));
    thread::sleep(Duration::from_millis(500));
    process::exit(Exit::Failed as i32);
}
