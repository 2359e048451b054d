//! Why an agent cannot be made, a run cannot start, or a journal cannot be read.

use wink_core::{BoxError, RunId};
use wink_fs::MountError;
use wink_internal::schema::Violation;
use wink_journal::StoreError;
use wink_prompt::ParamError;
use wink_prompt::resources::ResourceError;
use wink_session::SessionError;

use crate::RunError;

/// A schema in a definition that is not valid JSON Schema, or an example that breaks one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {source}", match (.tool, .example) {
    (Some(tool), Some(example)) => format!("the example {example:?} does not fit `{tool}`"),
    (Some(tool), None) => format!("the schema of `{tool}` is not valid JSON Schema"),
    (None, _) => "the output's schema is not valid JSON Schema".to_owned(),
})]
pub struct SchemaError {
    pub(crate) tool: Option<String>,
    pub(crate) example: Option<String>,
    pub(crate) source: Violation,
}

impl SchemaError {
    /// The tool at fault, or `None` if it is the output's schema.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// The description of the example at fault, if the schema itself is valid.
    pub fn example(&self) -> Option<&str> {
        self.example.as_deref()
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
    /// The runner has a harness and fallback models.
    #[error("a harness keeps its own conversation, so no fallback model can take over from it")]
    FallbackOnHarness,
    /// The run has a limit on cost, but its model's prices are unknown.
    #[error("a limit on cost needs the prices of {model}: give at least those of input and output")]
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
        /// Which of `name`, `sections`, `tools`, `output`, `rules`, `file` and `attempts` differ.
        parts: Vec<String>,
    },
    /// A tool cannot work on this machine.
    #[error("{source}")]
    #[non_exhaustive]
    Tool {
        /// The tool's name.
        name: String,
        /// What it lacks, and the remedy.
        source: BoxError,
    },
    /// A policy could not take effect on the run's files.
    #[error(transparent)]
    Policy(BoxError),
    /// The harness cannot run this agent, or cannot work on this machine.
    #[error(transparent)]
    Harness(BoxError),
    /// A toolset could not make its initial state.
    #[error(transparent)]
    Seed(BoxError),
    /// A flow was given a message.
    #[error("a flow has no conversation, and so takes no message: give it params")]
    MessageToFlow,
    /// A stored run of several attempts was given a message.
    #[error("run `{0}` makes several attempts, and takes no further message: start a new run")]
    MessageToAttempts(RunId),
    /// A child cannot be resumed alone, as it would escape its parent's policies and budget.
    #[error("run `{run}` is a child: resume `{parent}`")]
    #[non_exhaustive]
    IsChild {
        /// The child.
        run: RunId,
        /// Its parent.
        parent: RunId,
    },
    /// The stored run of this id was started with another value of a param.
    #[error("run `{run}` has another `{name}`: give another id, or resume that run without params")]
    #[non_exhaustive]
    OtherParams {
        /// The run.
        run: RunId,
        /// The param.
        name: String,
    },
    /// A file that a finished stage read has changed since.
    #[error("`{path}` has changed since it was read")]
    #[non_exhaustive]
    FileChanged {
        /// The file.
        path: String,
    },
    /// A tool that the agent does not have was to be allowed, removed or restored.
    #[error("the agent has no tool `{name}`; its tools are: {}", .tools.join(", "))]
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
    Id(#[source] std::io::Error),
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
    /// The journal of this id holds something else, such as the report of an eval.
    #[error("`{id}` is not a run: its journal starts with a record of the kind `{kind}`")]
    #[non_exhaustive]
    NotARun {
        /// The journal.
        id: RunId,
        /// The kind of its first record.
        kind: String,
    },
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

    /// Whether the store has no such run.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Store(StoreError::NotFound(_)))
    }
}
