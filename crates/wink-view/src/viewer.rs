//! The viewer's settings, from which both routers are made.

use std::fmt::Display;
use std::sync::Arc;

use axum::Router;
use serde_json::Value;
use wink_journal::Store;
use wink_launch::{LaunchError, Launcher};
use wink_runtime::Agent;

use crate::{Route, api, page};

/// Shows the store of a [`Launcher`], and never changes a run. See the [crate's example](crate).
#[derive(Clone, derive_more::Debug)]
#[must_use]
pub struct Viewer {
    pub(crate) launcher: Launcher,
    pub(crate) agents: Vec<Agent<Value>>,
    pub(crate) store_name: String,
    has_sign_in: bool,
    #[debug(skip)]
    command_line: Arc<dyn Fn(&str) -> String + Send + Sync>,
}

impl Viewer {
    /// A viewer without sign-in. Its inbox shows the commands that decide each request.
    pub fn new(launcher: Launcher) -> Self {
        Self {
            launcher,
            agents: Vec::new(),
            store_name: "the store".to_owned(),
            has_sign_in: false,
            command_line: Arc::new(|words| format!("wink {words}")),
        }
    }

    /// Makes the page ask for a token, and send it as `Authorization: Bearer` with each request.
    /// An approver or an operator can then decide in the inbox.
    ///
    /// The page needs two routes beside it, which `wink-serve` has: `GET v1/me`, which gives
    /// `{name, role}`, and `POST v1/runs/{id}/decisions`. Checking the token is up to those routes,
    /// and to the layer that you put around the [API](Self::api).
    pub fn with_sign_in(self) -> Self {
        Self { has_sign_in: true, ..self }
    }

    /// Rebuilds the state of `agent`'s runs with its own reducers. Other runs get the stock ones,
    /// which are all that an agent file has.
    pub fn with_agent(mut self, agent: Agent<Value>) -> Self {
        self.agents.push(agent);
        self
    }

    /// Sets what the page calls the store when that has no runs.
    pub fn with_store_name(self, name: impl Into<String>) -> Self {
        Self { store_name: name.into(), ..self }
    }

    /// Sets how a suggested command is written, given arguments such as `resume r1`. By default
    /// `wink` is put before them.
    pub fn with_command_line(self, write: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self { command_line: Arc::new(write), ..self }
    }

    /// The page at `/`, and its scripts and styles. They hold nothing from the store.
    ///
    /// All of the page's URLs are relative, so it works under any prefix. End the prefix with a
    /// slash, as in `/wink/`. Under `/wink`, that path redirects to `/wink/index.html`.
    pub fn page(&self) -> Router {
        page::router(self.has_sign_in)
    }

    /// The [routes](Self::routes) under `/api/`, which only read. Mount them beside the page.
    ///
    /// They have **no authentication**, and show every prompt, call and file of every run. An error
    /// is `{"error": {"code", "message"}}`, with the status 400, 404 or 500.
    pub fn api(&self) -> Router {
        api::router(self.clone())
    }

    /// Every route of the [API](Self::api). Each answers `GET` with JSON, whose fields serve the page
    /// and may change in any release.
    pub fn routes() -> Vec<Route> {
        api::routes()
    }

    /// The store, which is empty and is not created if it is missing.
    pub(crate) fn store(&self) -> Result<Arc<dyn Store>, LaunchError> {
        Ok(self.launcher.open_existing()?.store)
    }

    pub(crate) fn command_line(&self, words: impl Display) -> String {
        (self.command_line)(&words.to_string())
    }
}
