//! Each error of the libraries, with its exit code and its remedy on the command line.
//!
//! There is no conversion from just any error, so a new kind must be given its code here.

use std::fmt::Display;

use wink_agents::evals::optimize::Optimization;
use wink_agents::evals::{DatasetError, EvalError, Report};
use wink_agents::file::FileError;
use wink_agents::fs::MountError;
use wink_agents::journal::{StoreError, TransferError};
use wink_agents::launch::{LaunchError, MissingAgent, OrderError, Untrusted};
use wink_agents::mailbox::MailboxError;
use wink_agents::mailbox::worker::ClientError;
use wink_agents::prompt::ParamError;
use wink_agents::prompt::overrides::OverrideError;
use wink_agents::runtime::{DecideError, ForkError, PerformError, ReadError, StartError};
use wink_agents::verify::VerifyError;
use wink_agents::{InvalidRunId, RunId};
use wink_internal::numbers::InexactNumber;

use crate::exit::Exit;

/// A command that could not do its job.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
    /// A command to suggest. Its words depend on the program's name and store.
    pub(crate) suggestion: Option<Suggestion>,
}

#[derive(Debug)]
pub(crate) enum Suggestion {
    ListRuns,
    Show(RunId),
    Resume(RunId),
}

impl Failure {
    pub(crate) fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string(), suggestion: None }
    }

    /// The same failure, with `place` before its message.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    fn suggesting(message: impl Display, suggestion: Suggestion) -> Self {
        Self { suggestion: Some(suggestion), ..Self::usage(message) }
    }
}

macro_rules! exits {
    ($exit:expr => $($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new($exit, error)
            }
        }
    )*};
}

// Text is the command line's own complaint about its arguments.
exits!(Exit::Usage => String, &str, InexactNumber, InvalidRunId, OrderError, ParamError);
exits!(Exit::Usage => DatasetError, FileError, MountError, OverrideError, VerifyError);
exits!(Exit::Failed => wink_agents::prompt::BuildError, wink_agents::session::SessionError);
exits!(Exit::Failed => std::io::Error, serde_json::Error, indicatif::style::TemplateError);

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match &error {
            StoreError::NotFound(id) => {
                Self::suggesting(format!("there is no run `{id}`"), Suggestion::ListRuns)
            }
            StoreError::Exists(id) => Self::suggesting(&error, Suggestion::Resume(id.clone())),
            StoreError::Backend(_) | StoreError::Damaged(_) | StoreError::Fenced(_) => {
                Self::new(Exit::Failed, error)
            }
            _ => Self::usage(error),
        }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Store(error) => error.into(),
            ReadError::NotARun { id, kind, .. } if kind == Report::RECORD_KIND => {
                let message = format!("`{id}` is the report of an eval, and not a run");
                Self::suggesting(message, Suggestion::Show(id))
            }
            ReadError::NotARun { id, kind, .. } if kind == Optimization::RECORD_KIND => {
                let message = format!("`{id}` is the report of an optimization, and not a run");
                Self::suggesting(message, Suggestion::Show(id))
            }
            _ => Self::usage(error),
        }
    }
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Self {
        let remedy = match error {
            StartError::Store(error) => return error.into(),
            StartError::Read(error) => return error.into(),
            StartError::Failed(error) => return Self::new(error.kind.status().into(), error),
            StartError::Id(error) => return error.into(),
            StartError::Changed { .. } => {
                "; to go on with the agent as it is now, add --accept-changes"
            }
            StartError::Workspace(_) => "; if the workspace has moved, give --workspace DIR",
            StartError::Unpriced { ref model, .. } => {
                &format!(", in the agent file under `[prices.{model:?}]`")
            }
            _ => "",
        };
        Self::usage(format!("{error}{remedy}"))
    }
}

impl From<MailboxError> for Failure {
    fn from(error: MailboxError) -> Self {
        let exit = match error {
            MailboxError::Full(_) => Exit::Stopped,
            MailboxError::Invalid(_) => Exit::Usage,
            _ => Exit::Failed,
        };
        Self::new(exit, error)
    }
}

impl From<DecideError> for Failure {
    fn from(error: DecideError) -> Self {
        match error {
            DecideError::Read(error) => error.into(),
            DecideError::WhichCall { .. } => {
                Self::usage(format!("{error}; give it as `--call CALL`"))
            }
            _ => Self::usage(error),
        }
    }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Mailbox(error) => error.into(),
            ClientError::Read(error) => error.into(),
            ClientError::Decide(error) => error.into(),
            _ => Self::new(Exit::Failed, error),
        }
    }
}

#[cfg(feature = "serve")]
impl From<wink_agents::serve::ServeError> for Failure {
    fn from(error: wink_agents::serve::ServeError) -> Self {
        use wink_agents::serve::ServeError;
        match error {
            ServeError::Launch(error) => error.into(),
            ServeError::Config { .. } | ServeError::Refused(_) | ServeError::Unknown { .. } => {
                Self::usage(error)
            }
            _ => Self::new(Exit::Failed, error),
        }
    }
}

impl From<TransferError> for Failure {
    fn from(error: TransferError) -> Self {
        match error {
            TransferError::Store(error) => error.into(),
            _ => Self::usage(error),
        }
    }
}

impl From<EvalError> for Failure {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::Store(error) => error.into(),
            EvalError::Start(error) => error.into(),
            EvalError::Run { error: ref cause, .. } => {
                Self::new(cause.kind.status().into(), &error)
            }
            _ => Self::usage(error),
        }
    }
}

impl From<LaunchError> for Failure {
    fn from(error: LaunchError) -> Self {
        let remedy = match error {
            LaunchError::Read(error) | LaunchError::Fork(ForkError::Read(error)) => {
                return error.into();
            }
            LaunchError::Decide(error) => return error.into(),
            LaunchError::Mailbox(error) => return error.into(),
            LaunchError::Io(error) => return error.into(),
            LaunchError::Open(error) => return error.into(),
            LaunchError::Fork(ForkError::Store(
                error @ (StoreError::Backend(_) | StoreError::Damaged(_)),
            )) => {
                return error.into();
            }
            LaunchError::Perform(PerformError::Read(error)) => return error.into(),
            LaunchError::NotApplicable(_) => {
                return Self::new(
                    Exit::Failed,
                    format!("{error}: give --force to apply it as it is"),
                );
            }
            LaunchError::DeferredAgent(source) => {
                let cause = Self::from(*source).at("the run's deferred calls need its agent");
                let message = format!(
                    "{}; with --files-only, the files are written without them",
                    cause.message
                );
                return Self { message, ..cause };
            }
            LaunchError::Perform(PerformError::Unfit { .. }) => {
                "correct the agent, or leave the call out with --skip"
            }
            LaunchError::Stage { name, source, .. } => {
                return Self::from(*source).at(format_args!("stage `{name}`"));
            }
            LaunchError::Params { source: ParamError::Missing { ref name, .. }, .. } => {
                return Self::usage(format!("{error}: add `--param {name}=VALUE`"));
            }
            LaunchError::Params { source: ParamError::Invalid { .. }, .. } => {
                "correct the value; `--param-json NAME=JSON` gives one of any type"
            }
            LaunchError::UnusedSetting { name: "approved_tools", target } => {
                let remedy =
                    "give it to the command that drives the run: `resume`, `worker` or `serve`";
                return Self::usage(format!("{target} does not take --approve: {remedy}"));
            }
            LaunchError::Engine(error) if error.could_use_login() => {
                return Self::usage(format!("{error} with --login"));
            }
            LaunchError::NoModel(_) => &format!(
                "give one such as `--model {}`, add `model` to its file, or set WINK_MODEL",
                wink_agents::adapters::suggested::OPENAI
            ),
            LaunchError::NoOverridesFolder(_) => {
                "check --overrides, or make it with `overrides seed`"
            }
            LaunchError::Served(_) => {
                "continue it with `mcp AGENT --id ID`, or hand it to a model with --model"
            }
            LaunchError::ReplayOnHarness { .. } => "`show` prints what it did",
            LaunchError::ForkOnHarness { .. } => {
                "give --model with a model, to go on from its transcript"
            }
            LaunchError::MissingAgent { agent: MissingAgent::NeverBegan, .. } => {
                "give `--agent AGENT`, and `--workspace DIR` if it needs one"
            }
            LaunchError::MissingAgent { .. } => {
                "use the program that has it, or name it with `--agent AGENT`"
            }
            LaunchError::Untrusted { what: Untrusted::Server(_), .. } => {
                "give that, or another, with --base-url"
            }
            LaunchError::Untrusted { what: Untrusted::Command(_), .. } => {
                "give that, or another, with --model"
            }
            LaunchError::Untrusted { what: Untrusted::DeferredCalls, .. } => {
                "read them with `show`, and name the agent to perform them with --agent"
            }
            LaunchError::Untrusted { what: Untrusted::Folder(_), .. } => {
                "give that, or another, with --workspace"
            }
            LaunchError::Untrusted { .. } => "give that, or another, with --agent",
            _ => return Self::usage(error),
        };
        Self::usage(format!("{error}: {remedy}"))
    }
}
