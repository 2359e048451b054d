//! `wink trigger`: one job, from its trigger to its delivery, with no server.

use serde_json::json;
use wink_agents::RunId;
use wink_agents::delivery::Delivered;
use wink_agents::launch::json;
use wink_agents::runtime::Status;
use wink_agents::serve::{Config, Triggered};

use super::worker;
use crate::args::{Global, TriggerArgs, WorkerFlags};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::signals::{self, Signals};
use crate::{Result, ending, logging, queues};

pub(crate) async fn trigger(args: &TriggerArgs, global: &Global) -> Result<Exit> {
    let flags = WorkerFlags { drain: true, ..args.worker.clone() };
    let server = super::server(&[], Config::read(&args.config)?, &flags, global)?;
    let mut triggered = None;
    let work = async |stop| {
        triggered = Some(server.run_job(&args.job, args.trigger(), stop).await?);
        Ok(())
    };
    worker::until_signal(Signals::catch()?, global, work).await?;
    match triggered.filter(|_| !signals::was_caught()) {
        Some(Triggered::Run(id)) => report(&id, args, global).await,
        Some(Triggered::Ignored(reason)) => {
            global.print(&json!({"ignored": reason}), [format!("nothing starts: {reason}")])?;
            Ok(Exit::Success)
        }
        None => {
            logging::advice(format!("go on with {}", finish_command(args, global)));
            Ok(Exit::Stopped)
        }
    }
}

async fn report(id: &RunId, args: &TriggerArgs, global: &Global) -> Result<Exit> {
    let queued = global.launcher().queued(id, None).await?;
    if let Some(dead) = queued.as_ref().filter(|it| it.is_dead()) {
        let message = format!("request {id} is {}", queues::describe(dead, global));
        return Err(Failure::new(Exit::Failed, message));
    }
    let run = global.load(id).await?;
    let (summary, delivered) = (run.summary(), Delivered::of(&run));
    let object = json::run(&*global.existing_store()?, &run, queued.as_ref()).await?;
    let output = summary.output.as_ref().filter(|_| summary.pending.is_empty());
    let line = delivered.as_ref().map(ToString::to_string).or(output.map(ending::output_text));
    global.print(&object, line)?;
    ending::explain(summary);
    if !summary.pending.is_empty() {
        ending::list_pending(summary, global);
        logging::advice(format!("then go on with {}", finish_command(args, global)));
        return Ok(Status::Waiting.into());
    }
    Ok(summary.status.into())
}

fn finish_command(args: &TriggerArgs, global: &Global) -> String {
    let config = crate::args::quoted(&args.config.display().to_string());
    global.command(format_args!("serve --drain --config {config}"))
}
