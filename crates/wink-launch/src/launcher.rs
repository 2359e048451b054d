//! What all of a program's launches share: a store, its own definitions and its suites.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use wink_agent_file::{AgentFile, Suites};
use wink_core::RunId;
use wink_journal::StoreError;
use wink_mailbox::Backend;
use wink_prompt::overrides::Stale;
use wink_runtime::StoredRun;

use crate::{AppliedOverrides, Definition, LaunchError, MissingAgent, Result, RunSettings};
use crate::{SavedRun, Untrusted};

/// Runs nest no deeper, though imports could make a cycle of them.
pub(crate) const MAX_DEPTH: usize = 16;

/// Where a [`Launcher`] keeps runs: a [`Backend`] that is open already, or the `StoreLocation` of
/// `wink-agents`. It is opened only after all else has been checked, so a mistake creates no store.
pub trait Storage: Send + Sync + 'static {
    /// Opens it, creating it if it is missing.
    ///
    /// # Errors
    ///
    /// Fails if it is no usable store.
    fn open(&self) -> Result<Backend, StoreError>;

    /// Opens it without creating it. One that is missing has no runs.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    fn open_existing(&self) -> Result<Backend, StoreError> {
        self.open()
    }
}

impl Storage for Backend {
    fn open(&self) -> Result<Backend, StoreError> {
        Ok(self.clone())
    }
}

/// Something that a person may want to know of a launch, and that does not stop it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// An entry in the override file at this path no longer fits the prompt, and is skipped.
    StaleOverride(&'a str, &'a Stale),
    /// The override file at this path is in use.
    UsingOverrides(&'a str),
    /// A worker cannot use an override file as it is now, and keeps the last version that was valid.
    InvalidOverrides(&'a LaunchError),
    /// The agent has file tools, but no folder is mounted.
    NothingMounted,
}

/// Launches runs into one store. Cloning is cheap. See the [crate's example](crate).
#[derive(Clone, derive_more::Debug)]
#[debug("Launcher({:?})", self.suites)]
#[must_use]
pub struct Launcher {
    storage: Arc<dyn Storage>,
    opened: Arc<OnceLock<Backend>>,
    pub(crate) definitions: Arc<Vec<Definition>>,
    suites: Suites,
    pub(crate) has_span_content: bool,
    pub(crate) notify: Arc<dyn Fn(Notice<'_>) + Send + Sync>,
}

impl Launcher {
    /// A launcher with the stock suites and no definitions of its own.
    pub fn new(storage: impl Storage) -> Self {
        Self {
            storage: Arc::new(storage),
            opened: Arc::default(),
            definitions: Arc::default(),
            suites: Suites::default(),
            has_span_content: false,
            notify: Arc::new(log),
        }
    }

    /// Adds a definition that [can be named](Self::definition), and whose stored runs can be
    /// resumed by their id alone.
    pub fn with_definition(mut self, definition: impl Into<Definition>) -> Self {
        Arc::make_mut(&mut self.definitions).push(definition.into());
        self
    }

    /// Sets the suites with which agent files are built.
    pub fn with_suites(self, suites: Suites) -> Self {
        Self { suites, ..self }
    }

    /// As [`Runner::with_span_content`](wink_runtime::Runner::with_span_content), for all its runs.
    pub fn with_span_content(self, has_span_content: bool) -> Self {
        Self { has_span_content, ..self }
    }

    /// Calls `callback` with each notice. By default a stale or invalid override is logged as a warning.
    pub fn on_notice(self, callback: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Self {
        Self { notify: Arc::new(callback), ..self }
    }

    /// The suites with which agent files are built.
    pub fn suites(&self) -> &Suites {
        &self.suites
    }

    /// Its store and queues, which are created if they are missing.
    ///
    /// # Errors
    ///
    /// Fails if they cannot be opened.
    pub fn open(&self) -> Result<Backend> {
        let opened = self.opened.get().cloned();
        let backend = opened.map_or_else(|| self.storage.open(), Ok).map_err(LaunchError::Open)?;
        Ok(self.opened.get_or_init(|| backend).clone())
    }

    /// Its store and queues, which are empty if they are missing.
    ///
    /// # Errors
    ///
    /// Fails if they cannot be opened.
    pub fn open_existing(&self) -> Result<Backend> {
        let opened = self.opened.get().cloned();
        opened.map_or_else(|| self.storage.open_existing(), Ok).map_err(LaunchError::Open)
    }

    /// Its own definition whose key or `ns/key` is `name`, or else the agent file at that path.
    ///
    /// # Errors
    ///
    /// Fails if there is neither, several definitions have that key, or the file has a mistake.
    pub fn definition(&self, name: impl AsRef<Path>) -> Result<Definition> {
        let path = name.as_ref();
        let name = path.to_string_lossy();
        match self.own_definition(&name)? {
            Some(own) => Ok(own.clone()),
            None if !self.definitions.is_empty() && !path.exists() => {
                Err(self.unknown(&name, false))
            }
            None => Ok(AgentFile::read(path)?.build(&self.suites)?.into()),
        }
    }

    /// The definition that `saved` was launched with, as it is today.
    ///
    /// # Errors
    ///
    /// Fails if it is gone, or if an imported run names a file that may send a key somewhere.
    pub fn definition_of(&self, saved: &SavedRun) -> Result<Definition> {
        let summary = saved.run.summary();
        let agent = match saved.settings.agent_file.as_deref().map(Path::new) {
            Some(path) if path.exists() => {
                let file = AgentFile::read(path)?;
                if saved.is_imported && file.may_send_secrets() {
                    saved.check_trusted(Untrusted::AgentFile(path.to_owned()))?;
                }
                return Ok(file.build(&self.suites)?.into());
            }
            Some(path) => MissingAgent::File(path.to_owned()),
            None => match self.own_definition(&summary.agent)? {
                Some(own) => return Ok(own.clone()),
                None if saved.has_begun() => MissingAgent::BuiltIn(summary.agent.clone()),
                None => MissingAgent::NeverBegan,
            },
        };
        Err(LaunchError::MissingAgent { run: summary.id.clone(), agent })
    }

    /// The stored run `id`.
    ///
    /// # Errors
    ///
    /// Fails if there is no such run, or it cannot be read.
    pub async fn load(&self, id: &RunId) -> Result<SavedRun> {
        let store = self.open_existing()?.store;
        SavedRun::new(StoredRun::load(&store, id).await?, &store).await
    }

    /// As [`load`](Self::load), but gives `None` if there is no such run.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot be read.
    pub async fn find(&self, id: &RunId) -> Result<Option<SavedRun>> {
        match self.load(id).await {
            Err(LaunchError::Read(error)) if error.is_not_found() => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    /// The run `id` or, if that is a stage or a helper, the run at the top of its tree.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub async fn load_root(&self, id: &RunId) -> Result<SavedRun> {
        let mut saved = self.load(id).await?;
        for _ in 0..MAX_DEPTH {
            let Some(parent) = saved.run.summary().child_of() else { break };
            saved = self.load(parent).await?;
        }
        Ok(saved)
    }

    /// As [`Definition::apply_overrides`], with a notice for each stale entry.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn apply_overrides(
        &self,
        definition: &Definition,
        settings: &RunSettings,
    ) -> Result<AppliedOverrides> {
        let applied = definition.apply_overrides(settings)?;
        self.notify_stale(&applied);
        Ok(applied)
    }

    pub(crate) fn notify_stale(&self, applied: &AppliedOverrides) {
        for AppliedOverrides { overrides, report, .. } in applied.all() {
            for stale in report.stale() {
                (self.notify)(Notice::StaleOverride(overrides.origin(), stale));
            }
        }
    }

    pub(crate) fn own_definition(&self, name: &str) -> Result<Option<&Definition>> {
        let is_named =
            |it: &&Definition| it.agent().prompt().key() == name || it.agent().name() == name;
        let mut named = self.definitions.iter().filter(is_named);
        let first = named.next();
        if named.next().is_some() { Err(self.unknown(name, true)) } else { Ok(first) }
    }

    fn unknown(&self, name: &str, is_ambiguous: bool) -> LaunchError {
        let known = self.definitions.iter().map(|it| it.agent().name()).collect();
        LaunchError::UnknownAgent { name: name.to_owned(), is_ambiguous, known }
    }
}

fn log(notice: Notice<'_>) {
    match notice {
        Notice::StaleOverride(file, stale) => {
            tracing::warn!(event = "overrides.stale", "{file}: {stale}");
        }
        Notice::InvalidOverrides(error) => {
            tracing::warn!(event = "overrides.invalid", %error, "keeping the last valid overrides");
        }
        _ => {}
    }
}
