//! Why an agent cannot be made, a run cannot start or finish, or a journal cannot be read.

use serde::{Deserialize, Serialize};
use wink_core::{Exhausted, ModelError, ModelErrorKind, RunId};
use wink_journal::StoreError;
use wink_prompt::ParamError;
use wink_prompt::resources::ResourceError;
use wink_session::SessionError;

use crate::Status;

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

/// Why a run did not start. No model was called.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The params do not fit the prompt.
    #[error(transparent)]
    Params(#[from] ParamError),
    /// A reducer refused an initial event.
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
    /// The id is taken, or the store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// No id could be made.
    #[error("cannot make a run id: {0}")]
    Id(std::io::Error),
}

/// Why a stored run cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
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
    /// A record or blob is not what was written.
    #[error("run `{run}` is damaged: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// The run.
        run: RunId,
        /// What is wrong with it.
        reason: String,
    },
}

/// Why a run did not complete.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct RunError {
    /// The cause, for programs.
    pub kind: ErrorKind,
    /// The cause and the remedy, for people.
    pub message: String,
}

impl RunError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// The causes of a [`RunError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The model gave no valid output, even after repairs.
    InvalidOutput,
    /// A completion check still failed after the model was sent back to work.
    Incomplete,
    /// The model or its provider declined.
    Refused,
    /// The provider did not accept the key.
    Auth,
    /// The conversation does not fit the model's window.
    ContextOverflow,
    /// The provider rejected the request, or answered with nonsense.
    Provider,
    /// A tool failed fatally.
    Tool,
    /// A reducer refused one of the run's own events.
    State,
    /// The journal could not be written.
    Store,
    /// The provider's quota or credit ran out.
    Quota,
    /// The provider could not be reached.
    Unavailable,
    /// A limit on steps, tokens or cost was reached.
    Budget,
    /// The deadline passed.
    Deadline,
    /// The model kept repeating its calls.
    Stalled,
    /// The run was told to stop.
    Cancelled,
}

impl ErrorKind {
    /// The status of a run that ends for this cause.
    pub fn status(self) -> Status {
        match self {
            Self::Quota
            | Self::Unavailable
            | Self::Budget
            | Self::Deadline
            | Self::Stalled
            | Self::Cancelled => Status::Stopped,
            _ => Status::Failed,
        }
    }
}

impl From<ModelError> for RunError {
    fn from(error: ModelError) -> Self {
        let kind = match error.kind() {
            ModelErrorKind::Auth => ErrorKind::Auth,
            ModelErrorKind::ContextOverflow => ErrorKind::ContextOverflow,
            ModelErrorKind::Quota => ErrorKind::Quota,
            ModelErrorKind::Unavailable => ErrorKind::Unavailable,
            _ => ErrorKind::Provider,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<StoreError> for RunError {
    fn from(error: StoreError) -> Self {
        Self::new(ErrorKind::Store, error.to_string())
    }
}

impl From<SessionError> for RunError {
    fn from(error: SessionError) -> Self {
        Self::new(ErrorKind::State, format!("a reducer refused an event of the run: {error}"))
    }
}

impl From<Exhausted> for RunError {
    fn from(exhausted: Exhausted) -> Self {
        Self::new(ErrorKind::Budget, exhausted.to_string())
    }
}
