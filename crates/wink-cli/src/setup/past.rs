//! A stored run, and what the command line keeps in its labels to set it up again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wink_agents::evals::Report;
use wink_agents::file::AgentFile;
use wink_agents::harness::Vendor;
use wink_agents::journal::{Store, StoreError, is_imported};
use wink_agents::runtime::{ReadError, Run, StoredRun};
use wink_agents::{Limits, RunId};

use crate::Program;
use crate::args::{Global, TagArgs};
use crate::definition::Definition;
use crate::exit::Failure;

/// The label of [`Remembered::base_url`].
pub(crate) const BASE_URL: &str = "base_url";

/// The label of [`Remembered::fork_limits`].
pub(crate) const FORK_LIMITS: &str = "fork_limits";

/// Runs nest no deeper, though imports could make a ring of them.
const MAX_DEPTH: usize = 16;

/// Each field is a label. Paths are absolute, and a run that was started from Rust has none.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Remembered {
    /// `None` for one of a program's own agents.
    pub(crate) agent_file: Option<String>,
    /// Without its login or query.
    pub(crate) base_url: Option<String>,
    /// Whether a vendor's program had the user's login.
    pub(crate) login: Option<bool>,
    /// Whether a flow's model was chosen for all its stages.
    pub(crate) is_model_forced: Option<bool>,
    pub(crate) tag: Option<String>,
    /// The folder in which overrides were found.
    pub(crate) overrides: Option<String>,
    pub(crate) allowed_tools: Vec<String>,
    /// The definition's limits, to tell later which of them its author has changed.
    pub(crate) agent_limits: Option<Limits>,
    /// The latest limits of a fork's parent, until the fork is first resumed.
    pub(crate) fork_limits: Option<Limits>,
}

impl Remembered {
    pub(super) fn label(&self, run: Run<Value>) -> Run<Value> {
        let Value::Object(labels) = serde_json::json!(self) else { return run };
        labels.into_iter().fold(run, |run, (name, value)| run.label(name, value))
    }
}

/// Refuses labels that would choose what `resume` runs, or where it sends a key.
pub(crate) fn check_labels(labels: &Map<String, Value>) -> Result<(), Failure> {
    let own = serde_json::to_value(Remembered::default())?;
    match labels
        .keys()
        .find(|name| own.get(name).is_some() || ["experiment", "request"].contains(&name.as_str()))
    {
        Some(name) => Err(format!("the label `{name}` is wink's own: use another name").into()),
        None => Ok(()),
    }
}

pub(crate) struct Past {
    pub(crate) run: StoredRun,
    pub(crate) remembered: Remembered,
    /// Somebody else may have written it, so it has no say in where a key goes.
    pub(crate) is_imported: bool,
}

impl Past {
    pub(crate) async fn load(id: &RunId, global: &Global) -> Result<Self, Failure> {
        Self::of(load(id, global).await?, &global.store().open_existing()?).await
    }

    pub(crate) async fn of(run: StoredRun, store: &dyn Store) -> Result<Self, Failure> {
        // A store that git tracks came with the repository.
        let is_imported = is_imported(store, &run.summary().id).await?
            || store.local_path().is_some_and(wink_agents::fs::is_tracked);
        Self::new(run, is_imported)
    }

    /// The run `id` or, if that is a child, the run at the top of its tree.
    pub(crate) async fn load_root(id: &RunId, global: &Global) -> Result<Self, Failure> {
        let mut past = Self::load(id, global).await?;
        for _ in 0..MAX_DEPTH {
            let Some(parent) = past.run.summary().child_of().cloned() else { break };
            past = Self::load(&parent, global).await?;
        }
        Ok(past)
    }

    pub(crate) fn new(run: StoredRun, is_imported: bool) -> Result<Self, Failure> {
        let remembered = Remembered::deserialize(run.labels()).map_err(|cause| {
            let id = &run.summary().id;
            format!("run `{id}` has a label that the command line cannot use: {cause}")
        })?;
        Ok(Self { run, remembered, is_imported })
    }

    pub(crate) fn uses_login(&self) -> bool {
        self.remembered.login == Some(true) && !self.is_imported
    }

    /// Fails if the run is imported, and `what` it names would be used on its word alone.
    pub(crate) fn check_trusted(&self, what: &str, flag: &str) -> Result<(), Failure> {
        if !self.is_imported {
            return Ok(());
        }
        let id = &self.run.summary().id;
        Err(format!(
            "run `{id}` was imported, and names {what}: give that, or another, with {flag}"
        )
        .into())
    }

    /// A request that is cancelled in its queue leaves a run with no model, mounts or labels.
    pub(crate) fn has_begun(&self) -> bool {
        !self.run.summary().model.is_empty()
    }

    /// Refuses `what` for a run whose requests a vendor's program made, and kept to itself.
    pub(crate) fn check_own_loop(&self, what: &str, remedy: &str) -> Result<(), Failure> {
        let (id, model) = (&self.run.summary().id, &self.run.summary().model);
        if Vendor::recognises(model) {
            let fault = format!("{what} needs wink's own loop, and run `{id}` is on `{model}`");
            return Err(format!("{fault}: {remedy}").into());
        }
        Ok(())
    }

    /// The limits that it goes on under, unless they are changed.
    pub(crate) fn limits(&self) -> &Limits {
        self.remembered.fork_limits.as_ref().unwrap_or(self.run.limits())
    }

    /// The agent called `given`, or else the run's own.
    pub(crate) fn definition(
        &self,
        given: Option<&Path>,
        program: &Arc<Program>,
    ) -> Result<Definition, Failure> {
        let (id, agent) = (&self.run.summary().id, &self.run.summary().agent);
        let lost = match (given, self.remembered.agent_file.as_deref().map(Path::new)) {
            (Some(name), _) => return Definition::named(name, program),
            (None, Some(path)) if path.exists() => {
                // Loading it would start its servers and hand them what it names.
                if self.is_imported && AgentFile::may_send_secrets(path) {
                    self.check_trusted(&format!("the agent file {}", path.display()), "--agent")?;
                }
                return Definition::file(path);
            }
            (None, Some(path)) => format!("{}, which is gone", path.display()),
            (None, None) => match Definition::built_in(agent, program)? {
                Some(own) => return Ok(own),
                None if !self.has_begun() => {
                    let remedy = "give `--agent AGENT`, and `--workspace DIR` if it needs one";
                    return Err(
                        format!("run `{id}` was cancelled before it began: {remedy}").into()
                    );
                }
                None => format!("{agent}, which is built into another program"),
            },
        };
        let remedy = "use the program that has it, or name it with `--agent AGENT`";
        Err(format!("the agent of run `{id}` is {lost}: {remedy}").into())
    }

    /// The overrides that `given` selects, or else the run's own.
    pub(crate) fn tag(&self, given: &TagArgs) -> TagArgs {
        let Remembered { tag, overrides, .. } = &self.remembered;
        let folder = overrides.as_ref().map(PathBuf::from).filter(|folder| folder.is_dir());
        TagArgs {
            tag: given.tag.clone().or_else(|| tag.clone()),
            overrides: given.overrides.clone().or(folder),
        }
    }
}

pub(crate) async fn load(id: &RunId, global: &Global) -> Result<StoredRun, Failure> {
    let store = global.store().open_existing()?;
    StoredRun::load(&store, id).await.map_err(|error| unreadable(error, global))
}

/// `error`, with the remedy if the run is missing.
pub(crate) fn unreadable(error: impl Into<ReadError>, global: &Global) -> Failure {
    match error.into() {
        ReadError::Store(StoreError::NotFound(id)) => {
            let (store, list) = (global.store(), global.command("runs"));
            let remedy = format!("{list} lists them, and --store names another store");
            format!("there is no run `{id}` in {store}: {remedy}").into()
        }
        ref error @ ReadError::NewerFormat { ref run, .. } if is_report(error) => {
            let show = global.command(format_args!("show {run}"));
            format!("`{run}` is the report of an eval, and not a run: {show} prints it").into()
        }
        other => other.into(),
    }
}

/// Whether what could not be read as a run is the report of an eval.
pub(crate) fn is_report(error: &ReadError) -> bool {
    matches!(error, ReadError::NewerFormat { kind, .. } if kind == Report::RECORD_KIND)
}
