//! Why an agent cannot be made, a run cannot start, or a journal cannot be read.

use wink_core::RunId;
use wink_fs::MountError;
use wink_journal::StoreError;
use wink_prompt::ParamError;
use wink_prompt::resources::ResourceError;
use wink_session::SessionError;

use crate::RunError;

/// A schema in a definition that is not valid JSON Schema, or an example that breaks one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SchemaError {
    pub(crate) tool: Option<String>,
    pub(crate) message: String,
}

impl SchemaError {
    /// The tool at fault, or `None` if it is the output's schema.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }
}

/// Why a run did not start or resume.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The params do not fit the prompt.
    #[error(transparent)]
    Params(#[from] ParamError),
    /// A reducer refused an initial event, or a stored one.
    #[error(transparent)]
    State(#[from] SessionError),
    /// A binding is repeated, or an eager resource cannot be made.
    #[error(transparent)]
    Resource(#[from] ResourceError),
    /// The run has a limit on cost, but its model's prices are unknown.
    #[error("`max_cost_usd` needs the prices of {model}: give at least those of input and output")]
    #[non_exhaustive]
    Unpriced {
        /// The model's name.
        model: String,
    },
    /// The definition is not the one that the run has had. See [`accept_changes`](crate::Run::accept_changes).
    #[error("the definition has changed since run `{run}` last ran: its {}", .parts.join(", "))]
    #[non_exhaustive]
    Changed {
        /// The run.
        run: RunId,
        /// Which of `name`, `sections`, `tools`, `output` and `rules` differ.
        parts: Vec<String>,
    },
    /// A tool or the harness cannot do its work here, as the message says, with the remedy.
    #[error("{0}")]
    Unready(String),
    /// A message allows a tool that the agent does not have.
    #[error("the agent has no tool `{name}` to allow; its tools are: {}", .tools.join(", "))]
    #[non_exhaustive]
    UnknownTool {
        /// The name that was given.
        name: String,
        /// The names that it has.
        tools: Vec<String>,
    },
    /// The stored run is damaged, or from a newer release.
    #[error(transparent)]
    Read(ReadError),
    /// The run's mounts cannot be opened again.
    #[error(transparent)]
    Workspace(#[from] MountError),
    /// The model or the store failed while a run was [compacted](crate::Run::compact).
    #[error(transparent)]
    Failed(RunError),
    /// The id is taken or unknown, another process holds the run, or the store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// No id could be made.
    #[error("cannot make a run id: {0}")]
    Id(std::io::Error),
}

impl From<ReadError> for StartError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Store(error) => Self::Store(error),
            other => Self::Read(other),
        }
    }
}

/// Why a stored run cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// A child cannot be deleted while its parent may be resumed.
    #[error("run `{parent}` needs its child `{run}` to go on: delete `{parent}` instead")]
    #[non_exhaustive]
    Needed {
        /// The child.
        run: RunId,
        /// Its parent.
        parent: RunId,
    },
    /// There is no such run, or the store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The run has a record that it depends on and that this release does not know.
    #[error("run `{run}` has a `{kind}` record of version {version}, which needs a newer wink")]
    #[non_exhaustive]
    NewerFormat {
        /// The run.
        run: RunId,
        /// The record's kind.
        kind: String,
        /// The record's version.
        version: u32,
    },
    /// The reducers that a [`Rewind`](crate::Rewind) was given are not those that the run had.
    #[error("the events of run `{run}` do not fit the definition: {reason}")]
    #[non_exhaustive]
    Unfit {
        /// The run.
        run: RunId,
        /// What a reducer refused.
        reason: String,
    },
    /// A record or blob is not what was written.
    #[error(
        "run `{run}` is damaged: {reason}; restore it from a backup or an export, or delete it"
    )]
    #[non_exhaustive]
    Damaged {
        /// The run.
        run: RunId,
        /// What is wrong with it.
        reason: String,
    },
}

impl ReadError {
    pub(crate) fn damaged(run: &RunId, reason: impl Into<String>) -> Self {
        Self::Damaged { run: run.clone(), reason: reason.into() }
    }
}

impl ReadError {
    /// Whether the store has no such run.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Store(StoreError::NotFound(_)))
    }
}
