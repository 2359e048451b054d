//! What the routes and the background work of a server share.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::watch;
use wink_core::{Limits, RunId};
use wink_journal::Store;
use wink_launch::{Definition, Launcher, REPLY_LABEL};
use wink_mailbox::worker::{AllowedFolders, Client, Request};
use wink_mailbox::{Backend, Checkouts, Sending};

use crate::jobs::{Job, Repository};
use crate::notices::Channel;
use crate::tasks::Queues;
use crate::{Result, ServeError, Tokens};

pub(crate) struct Context {
    pub(crate) launcher: Launcher,
    pub(crate) backend: Backend,
    pub(crate) queues: Queues,
    pub(crate) tokens: Tokens,
    /// By `ns/key`.
    pub(crate) agents: BTreeMap<String, ServedAgent>,
    pub(crate) repositories: BTreeMap<String, Repository>,
    pub(crate) jobs: BTreeMap<String, Job>,
    pub(crate) channels: BTreeMap<String, Channel>,
    pub(crate) checkouts: Checkouts,
    /// With no slash at its end.
    pub(crate) public_url: Option<String>,
    pub(crate) expire_after: Duration,
    pub(crate) is_stopping: watch::Sender<bool>,
}

/// An agent for which this server has a worker.
pub(crate) struct ServedAgent {
    pub(crate) definition: Definition,
    pub(crate) client: Client,
    pub(crate) folders: AllowedFolders,
    pub(crate) limits: Limits,
}

impl Context {
    pub(crate) fn store(&self) -> &dyn Store {
        self.backend.store.as_ref()
    }

    pub(crate) fn agent(&self, name: &str) -> Result<&ServedAgent> {
        self.agents.get(name).ok_or_else(|| unknown("agent", name, &self.agents))
    }

    pub(crate) fn job(&self, name: &str) -> Result<&Job> {
        self.jobs.get(name).ok_or_else(|| unknown("job", name, &self.jobs))
    }

    pub(crate) fn repository(&self, name: &str) -> Result<&Repository> {
        self.repositories.get(name).ok_or_else(|| unknown("repository", name, &self.repositories))
    }

    /// Prepares to queue `request`, so that a server hears of its end whoever brings that about.
    pub(crate) fn submit(&self, agent: &str, request: Request) -> Result<Sending> {
        let responses = &self.queues.responses;
        let request = request.label(REPLY_LABEL, responses.name());
        Ok(self.agent(agent)?.client.submit(&request).reply_to(responses))
    }

    /// The address of `page` in the viewer, such as `inbox`.
    pub(crate) fn link(&self, page: &str) -> Option<String> {
        self.public_url.as_ref().map(|url| format!("{url}/#/{page}"))
    }

    pub(crate) fn run_link(&self, id: &RunId) -> Option<String> {
        self.link(&format!("runs/{id}"))
    }

    pub(crate) async fn stopping(&self) {
        _ = self.is_stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }
}

pub(crate) fn unknown<T>(
    kind: &'static str,
    name: &str,
    known: &BTreeMap<String, T>,
) -> ServeError {
    ServeError::Unknown { kind, name: name.to_owned(), known: known.keys().cloned().collect() }
}
