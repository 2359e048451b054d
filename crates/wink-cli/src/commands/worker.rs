//! `wink worker`, and the setup of workers that `wink serve` shares.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;
use tokio::sync::futures::OwnedNotified;
use tokio::sync::{Notify, mpsc};
use wink_agents::journal::Store;
use wink_agents::launch::{Definition, Experiments};
use wink_agents::mailbox::worker::{Response, Service, Worker};

use crate::args::{Global, WorkerArgs, WorkerFlags};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::signals::Signals;
use crate::{Result, logging, queues, response, terminal};

pub(super) async fn worker(args: &WorkerArgs, global: &Global) -> Result<Exit> {
    let (signals, flags) = (Signals::catch()?, &args.flags);
    let (agents, notes) = agents(&args.agents, flags, global)?;
    let backend = queues::open_to_serve(global).await?;

    let mut service = service(flags)?;
    let (responses, mut unprinted) = mpsc::unbounded_channel();
    for (experiments, note) in agents.into_iter().zip(notes) {
        global.note(note);
        let is_checked = experiments.definition().agent().has_checks();
        let responses = responses.clone();
        let worker = tuned(experiments.into_worker()?, flags);
        let worker = if flags.drain { worker.until_drained() } else { worker };
        service = service
            .worker(worker.on_response(move |it| _ = responses.send((it.clone(), is_checked))));
    }
    let over = Notify::new();
    let printing = async {
        loop {
            let (response, is_checked) = tokio::select! {
                biased;
                Some(next) = unprinted.recv() => next,
                () = over.notified() => break,
            };
            print_response(&response, is_checked.then_some(&*backend.store), global).await;
        }
    };
    until_signal(signals, global, async |stop| {
        let serving = async {
            let served = service.run(stop).await;
            over.notify_one();
            served
        };
        tokio::join!(serving, printing).0.map_err(|error| Failure::new(Exit::Failed, error))
    })
    .await
}

/// Does `work`, which is told to stop at the first signal. A second one abandons it.
pub(super) async fn until_signal(
    mut signals: Signals,
    global: &Global,
    work: impl AsyncFnOnce(OwnedNotified) -> Result<()>,
) -> Result<Exit> {
    let stop = Arc::new(Notify::new());
    let work = work(Arc::clone(&stop).notified_owned());
    let second_signal = async {
        signals.next().await;
        stop.notify_one();
        global.note("stopping: handing runs back; a second signal exits at once");
        signals.next().await;
    };
    tokio::select! {
        done = work => done.map(|()| Exit::Success),
        () = second_signal => Ok(Exit::Stopped),
    }
}

/// What the workers of this process run in.
pub(super) fn service(flags: &WorkerFlags) -> Result<Service> {
    allow_more_files();
    let mut service = Service::new().watchdog(flags.watchdog, abandon);
    if let Some(address) = flags.health {
        let taken = |cause| format!("--health {address}: {cause}; choose another port or address");
        service = service.health_at(address).map_err(taken)?;
    }
    if let Some(address) = service.health_address() {
        logging::info(format!("health and metrics are on http://{address}"));
    }
    Ok(service)
}

/// Checks all that it can before a request is taken. Gives the agents, and a note on each for once it is served.
pub(super) fn agents(
    names: &[PathBuf],
    flags: &WorkerFlags,
    global: &Global,
) -> Result<(Vec<Experiments>, Vec<String>)> {
    let mut definitions: Vec<Definition> = Vec::new();
    for name in names {
        let definition = global.launcher().definition(name)?;
        let queue = definition.agent().name();
        if let Some(first) = definitions.iter().find(|first| first.agent().name() == queue) {
            let (first, second) = (first.name(), definition.name());
            return Err(format!("{first} and {second} are both {queue}: serve only one").into());
        }
        definition.workspace(flags.workspace.as_deref())?;
        definitions.push(definition);
    }
    // A tool need only be known to one of the agents.
    let allowed = flags.tools.names();
    let approved = flags.approved.names();
    for name in allowed.iter().flatten().chain(&approved) {
        let checks = definitions.iter().map(|definition| definition.check_tools(&[name]));
        checks.reduce(Result::or).transpose()?;
    }
    let checked = |definition: Definition| {
        let mut settings = flags.model.settings(&flags.tag).with_limits(flags.limits.limits());
        settings.workspace.clone_from(&flags.workspace);
        settings.allowed_tools.clone_from(&allowed);
        settings.attempts = flags.attempts.count;
        settings.approved_tools.clone_from(&approved);
        for names in settings.allowed_tools.iter_mut().chain([&mut settings.approved_tools]) {
            names.retain(|name| definition.check_tools(&[name]).is_ok());
        }
        let name = definition.agent().name();
        let experiments = global.launcher().experiments(definition, settings);
        let note = format!("serving {name} on {} from {}", experiments.check()?, global.store());
        Ok((experiments, note))
    };
    definitions.into_iter().map(checked).collect()
}

pub(super) fn tuned(worker: Worker<Value>, flags: &WorkerFlags) -> Worker<Value> {
    let worker = worker
        .concurrency(flags.concurrency.get())
        .lease(flags.lease)
        .stall_after(flags.stall)
        .grace(flags.grace)
        .max_attempts(flags.max_attempts.get())
        .max_outage(flags.max_outage)
        .on_change(flags.on_change)
        .checkouts(&flags.checkouts);
    flags.allowed_folders.iter().fold(worker, Worker::allow_folder)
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
        tracing::warn!(event = "worker.file_limit_not_raised", %error, "cannot raise the limit on open files");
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
