//! The store together with its queues, and where a request stands in them.

use std::time::Duration;

use wink_agents::Backend;
use wink_agents::launch::Queued;
use wink_agents::mailbox::{Receive, State};

use crate::Result;
use crate::args::Global;

/// The store and its queues, for a command that shares them with other processes.
pub(crate) fn open(global: &Global) -> Result<Backend> {
    if !global.keeps_runs() {
        let remedy =
            "give --store a SQLite file, a `postgres://` URL or a `redis://` URL, or leave it out";
        return Err(format!("no other process can reach a queue in `memory`: {remedy}").into());
    }
    Ok(global.launcher().open()?)
}

/// Where `queued` stands, as the end of a sentence that begins "it is".
pub(crate) fn describe(Queued { message, .. }: &Queued, global: &Global) -> String {
    let why = message.error.as_deref().map(|why| format!(" ({why})")).unwrap_or_default();
    match message.state {
        State::Dead => format!("a dead letter{why}: {}", retry_hint(&message.id, global)),
        State::InFlight => "queued, and a worker has it".to_owned(),
        State::Delayed => format!("queued, to be tried again{why}"),
        State::Parked => "queued, and set aside until a decision or the next day".to_owned(),
        _ => "queued, and waits for a worker".to_owned(),
    }
}

pub(crate) fn retry_hint(id: &str, global: &Global) -> String {
    format!("queue it again with {}", global.command(format_args!("queue retry {id}")))
}

/// As [`open`], for a command that serves until it is stopped. A wrong URL or password, or a server
/// that is read-only or can lose writes, ends the process for its supervisor to show.
pub(crate) async fn open_to_serve(global: &Global) -> Result<Backend> {
    let backend = open(global)?;
    // It leases nothing, but needs all that a lease does.
    let mut nothing = Receive::new("wink/doctor", Duration::ZERO);
    nothing.max = 0;
    backend.broker.receive(nothing).await?;
    Ok(backend)
}
