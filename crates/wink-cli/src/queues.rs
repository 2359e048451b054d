//! The store together with its queues, and where a request stands in them.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_agents::journal::StoreError;
use wink_agents::mailbox::worker::Client;
use wink_agents::mailbox::{Broker, Envelope, State};
use wink_agents::runtime::{ReadError, Summary, find_run};
use wink_agents::{Backend, RunId};

use crate::Result;
use crate::args::Global;

/// A request in the queue of `agent`.
pub(crate) struct Queued {
    pub(crate) agent: String,
    pub(crate) message: Envelope,
}

/// The store and its queues, for a command that shares them with other processes.
pub(crate) fn open(global: &Global) -> Result<Backend> {
    if !global.keeps_runs() {
        let remedy = "give --store a SQLite file or a `redis://` URL, or leave it out";
        return Err(format!("no other process can reach a queue in `memory`: {remedy}").into());
    }
    Ok(global.launcher().open()?)
}

pub(crate) fn client(backend: &Backend, agent: &str) -> Result<Client> {
    Ok(Client::new(Arc::clone(&backend.broker), Arc::clone(&backend.store), agent)?)
}

/// The run `id`, if there is one.
pub(crate) async fn run(backend: &Backend, id: &RunId) -> Result<Option<Summary>, ReadError> {
    match find_run(&backend.store, id).await {
        Err(ReadError::Store(StoreError::NotFound(_))) => Ok(None),
        found => found.map(Some),
    }
}

/// The request `id`. With its `run` known, only that agent's queue is looked in.
pub(crate) async fn request(
    backend: &Backend,
    id: &RunId,
    run: Option<&Summary>,
) -> Result<Option<Queued>> {
    let agents = match run {
        Some(run) => vec![run.agent.clone()],
        None => backend.broker.queues().await?,
    };
    for agent in agents {
        if let Some(message) = backend.broker.find(&agent, id.as_str()).await? {
            return Ok(Some(Queued { agent, message }));
        }
    }
    Ok(None)
}

impl Queued {
    pub(crate) fn is_dead(&self) -> bool {
        self.message.state == State::Dead
    }

    /// Where it stands, as the end of a sentence that begins "it is".
    pub(crate) fn describe(&self, global: &Global) -> String {
        let why = self.message.error.as_deref().map(|why| format!(" ({why})")).unwrap_or_default();
        match self.message.state {
            State::Dead => format!("a dead letter{why}: {}", retry_hint(&self.message.id, global)),
            State::InFlight => "queued, and a worker has it".to_owned(),
            State::Delayed => format!("queued, to be tried again{why}"),
            State::Parked => "queued, and set aside until a decision".to_owned(),
            _ => "queued, and waits for a worker".to_owned(),
        }
    }
}

pub(crate) fn retry_hint(id: &str, global: &Global) -> String {
    format!("queue it again with {}", global.command(format_args!("queue retry {id}")))
}

pub(crate) fn message_json(message: &Envelope) -> Value {
    let Envelope { id, state, sent_at, deliveries, attempts, error, died_at, .. } = message;
    json!({
        "id": id, "state": state, "sent_at": sent_at, "deliveries": deliveries,
        "attempts": attempts, "reason": error, "died_at": died_at,
    })
}
