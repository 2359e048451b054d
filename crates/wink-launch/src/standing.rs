//! Where an id stands: in the store, in a queue, or in both.

use wink_core::RunId;
use wink_mailbox::worker::{Client, ClientError, Request};
use wink_mailbox::{Envelope, State};
use wink_runtime::{Decision, ReadError, Status, Summary, find_run};

use crate::{Launcher, Result};

/// A request in a queue.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Queued {
    /// The agent whose queue it is, as `ns/key`.
    pub agent: String,
    /// Its message.
    pub message: Envelope,
}

impl Queued {
    /// Whether it is a dead letter.
    pub fn is_dead(&self) -> bool {
        self.message.state == State::Dead
    }

    /// What it asks, unless this release cannot read that.
    pub fn request(&self) -> Option<Request> {
        serde_json::from_str(&self.message.body).ok()
    }
}

impl Launcher {
    /// The summary of the run `id`, if there is one.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or `id` names something else.
    pub async fn summary(&self, id: &RunId) -> Result<Option<Summary>> {
        match find_run(&self.open_existing()?.store, id).await {
            Err(error) if ReadError::is_not_found(&error) => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    /// The request `id`, if it is in the queue of `agent`, or in any queue if that is not known.
    ///
    /// # Errors
    ///
    /// Fails if the queues cannot be read.
    pub async fn queued(&self, id: &RunId, agent: Option<&str>) -> Result<Option<Queued>> {
        let broker = self.open_existing()?.broker;
        let agents = match agent {
            Some(agent) => vec![agent.to_owned()],
            None => broker.queues().await?,
        };
        for agent in agents {
            if let Some(message) = broker.find(&agent, id.as_str()).await? {
                return Ok(Some(Queued { agent, message }));
            }
        }
        Ok(None)
    }

    /// Cancels the run `id`, or its request if no worker has begun on that. If it has completed, whatever it
    /// still asks for, such as its delivery, is denied.
    ///
    /// # Errors
    ///
    /// Fails if there is neither.
    pub async fn cancel(&self, id: &RunId) -> Result<Summary> {
        let run = self.summary(id).await?;
        let completed = run.iter().filter(|run| run.status == Status::Completed);
        for request in completed.flat_map(|run| &run.pending) {
            let denial = Decision::Deny("The run was cancelled.".to_owned());
            self.decide_as(id, Some(&request.id), denial, None).await?;
        }
        let agent = run.map(|run| run.agent);
        let Some(queued) = self.queued(id, agent.as_deref()).await? else {
            return Ok(wink_runtime::cancel(&self.open_existing()?.store, id).await?);
        };
        self.client(&queued.agent)?.cancel(id).await.map_err(|error| match error {
            ClientError::Read(error) => error.into(),
            ClientError::Mailbox(error) => error.into(),
            other => std::io::Error::other(other).into(),
        })
    }

    /// A client of the workers for `agent`, named `ns/key`.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be opened, or `agent` cannot name a queue.
    pub fn client(&self, agent: &str) -> Result<Client> {
        let backend = self.open()?;
        Ok(Client::new(backend.broker, backend.store, agent)?)
    }
}
