//! Setting up a server. All that can be checked is checked before a request is taken.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use wink_launch::{Definition, Experiments, Launcher, RunSettings};
use wink_mailbox::Checkouts;
use wink_mailbox::worker::{Service, Worker};
use wink_view::Viewer;

use crate::config::Secrets;
use crate::context::{Context, ServedAgent};
use crate::jobs::{Job, Repository};
use crate::notices::Channel;
use crate::tasks::Queues;
use crate::{Config, Result, ServeError, Server, Tokens, api};

/// The most requests that may wait for one agent.
const CAPACITY: u64 = 100_000;

type TuneWorker = Box<dyn Fn(Worker<Value>, &Definition) -> Worker<Value> + Send>;

/// Sets up a [`Server`].
#[derive(derive_more::Debug)]
#[debug("ServerBuilder({config:?})")]
#[must_use]
pub struct ServerBuilder {
    launcher: Launcher,
    config: Config,
    agents: Vec<Experiments>,
    tune_worker: TuneWorker,
    service: Service,
    viewer: Viewer,
    secrets: Secrets,
    checkouts: Checkouts,
    lease: Duration,
    drains: bool,
}

impl ServerBuilder {
    pub(crate) fn new(launcher: Launcher, config: Config) -> Self {
        Self {
            viewer: Viewer::new(launcher.clone()),
            launcher,
            config,
            agents: Vec::new(),
            tune_worker: Box::new(|worker, _| worker),
            service: Service::new(),
            secrets: Secrets::default(),
            checkouts: Checkouts::default(),
            lease: Duration::from_secs(30),
            drains: false,
        }
    }

    /// Serves an agent with the settings of `experiments`, which [`Launcher::experiments`] makes. A job
    /// names it by its key. The agent file of a job is served without this, with the default settings.
    pub fn agent(mut self, experiments: Experiments) -> Self {
        self.agents.push(experiments);
        self
    }

    /// Has `tune` adjust the worker of each agent, as to set its concurrency.
    pub fn workers(
        self,
        tune: impl Fn(Worker<Value>, &Definition) -> Worker<Value> + Send + 'static,
    ) -> Self {
        Self { tune_worker: Box::new(tune), ..self }
    }

    /// Runs the workers in `service`, which may have health routes and a watchdog.
    pub fn service(self, service: Service) -> Self {
        Self { service, ..self }
    }

    /// Shows `viewer`, in place of a plain one. It is given sign-in.
    pub fn viewer(self, viewer: Viewer) -> Self {
        Self { viewer, ..self }
    }

    /// Looks up the variables of the configuration with `lookup`, and not in the environment.
    pub fn secrets(self, lookup: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self { secrets: Secrets(Arc::new(lookup)), ..self }
    }

    /// Sets the folder that keeps git checkouts, by default `.wink/checkouts`.
    pub fn checkouts(self, folder: impl Into<PathBuf>) -> Self {
        Self { checkouts: Checkouts::new(folder), ..self }
    }

    /// Sets how long its work stays its own after it dies. The default is 30 seconds.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Has it stop once nothing is left to do but wait for people, as in a CI job. It then keeps no
    /// schedule, needs no webhook's secret, and leaves to a later server what still fails after a minute.
    pub fn until_drained(self) -> Self {
        Self { drains: true, ..self }
    }

    /// Makes the server, and opens its store.
    ///
    /// # Errors
    ///
    /// Fails if an agent or the configuration has a mistake, or a variable is not set.
    pub fn build(mut self) -> Result<Server> {
        let repositories = self.repositories()?;
        let jobs = self.jobs(&repositories)?;
        let channels = self.channels()?;
        let public_url = self.public_url()?;

        let backend = self.launcher.open()?;
        let tokens = Tokens::new(Arc::clone(&backend.store));
        tokens.check_store()?;
        let queues = Queues::new(&backend, self.lease, self.drains)?;
        let checkouts = repositories.values().fold(self.checkouts, |checkouts, repository| {
            let (user, password) = repository.forge.git_login();
            checkouts.with_login(&repository.forge.git_url(), user, password)
        });
        let (mut service, mut agents) = (self.service, BTreeMap::new());
        for experiments in self.agents {
            let definition = experiments.definition().clone();
            let worker = (self.tune_worker)(experiments.into_worker()?, &definition);
            let worker = worker.lease(self.lease).checkouts_from(checkouts.clone());
            let (name, folders) = (definition.agent().name(), worker.allowed_folders().clone());
            let agent = ServedAgent {
                client: self.launcher.client(&name)?.with_capacity(CAPACITY),
                definition,
                folders,
                limits: worker.agent().limits().clone().per_run(),
            };
            if agents.insert(name.clone(), agent).is_some() {
                return Err(ServeError::Refused(format!("{name} is given twice: serve it once")));
            }
            service = service.worker(worker.report_to(&queues.responses));
        }
        let context = Arc::new(Context {
            launcher: self.launcher,
            backend,
            queues,
            tokens,
            agents,
            repositories,
            jobs,
            channels,
            checkouts,
            public_url,
            expire_after: self.config.expire_after,
            is_stopping: watch::Sender::new(false),
        });
        let router = api::router(&context, self.viewer, self.config.requests_per_second);
        Ok(Server { context, service, router })
    }

    fn repositories(&self) -> Result<BTreeMap<String, Repository>> {
        let tables = self.config.repositories.iter().map(|(name, table)| {
            let made = Repository::new(table, &self.secrets, !self.drains);
            let made =
                made.map_err(|it| self.config.error(format_args!("repositories.{name}"), it));
            Ok((name.0.clone(), made?))
        });
        tables.collect()
    }

    /// Also serves the agents that only a job names.
    fn jobs(
        &mut self,
        repositories: &BTreeMap<String, Repository>,
    ) -> Result<BTreeMap<String, Job>> {
        let mut jobs = BTreeMap::new();
        for (name, table) in &self.config.jobs {
            let mistake = |problem: String| self.config.error(format_args!("jobs.{name}"), problem);
            let path = self.config.agent_of(table);
            let mut served = self.agents.iter().map(Experiments::definition);
            let definition = match served.find(|it| is_called(it, &path)) {
                Some(served) => served.clone(),
                None => self.launcher.definition(path)?,
            };
            let agent = definition.agent().name();
            let mut served = self.agents.iter().map(Experiments::definition);
            match served.find(|served| served.agent().name() == agent) {
                Some(served) if !is_same_file(served, &definition) => {
                    let (first, second) = (served.name(), definition.name());
                    return Err(mistake(format!(
                        "{first} and {second} are both {agent}: rename one"
                    )));
                }
                Some(_) => {}
                None => self
                    .agents
                    .push(self.launcher.experiments(definition.clone(), RunSettings::new())),
            }
            let job = Job::new(name, table, &definition).map_err(mistake)?;
            job.check_repository(repositories).map_err(mistake)?;
            jobs.insert(name.0.clone(), job);
        }
        Ok(jobs)
    }

    fn channels(&self) -> Result<BTreeMap<String, Channel>> {
        let tables = self.config.notices.iter().map(|(name, table)| {
            let made = Channel::new(table, &self.secrets, self.config.folder());
            let made = made.map_err(|it| self.config.error(format_args!("notices.{name}"), it));
            Ok((name.0.clone(), made?))
        });
        tables.collect()
    }

    fn public_url(&self) -> Result<Option<String>> {
        let Some(text) = &self.config.public_url else { return Ok(None) };
        let url = reqwest::Url::parse(text).ok().filter(|url| {
            let is_plain = url.username().is_empty() && url.query().or(url.fragment()).is_none();
            is_plain && matches!(url.scheme(), "http" | "https")
        });
        let remedy = "write it like \"https://wink.example.org\"";
        let url = url.ok_or_else(|| self.config.error("public_url", remedy))?;
        Ok(Some(url.as_str().trim_end_matches('/').to_owned()))
    }
}

/// Whether `definition` is written in Rust, and `name` is its key or its `ns/key`.
fn is_called(definition: &Definition, name: &Path) -> bool {
    definition.file().is_none() && Path::new(&definition.agent().name()).ends_with(name)
}

fn is_same_file(one: &Definition, other: &Definition) -> bool {
    let path = |it: &Definition| it.file().and_then(|file| file.path().canonicalize().ok());
    path(one) == path(other)
}
