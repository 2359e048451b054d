//! Why a run cannot be launched.

use std::path::PathBuf;

use wink_agent_file::{EngineError, FileError};
use wink_core::{BoxError, RunId};
use wink_fs::{ApplyError, MountError};
use wink_journal::StoreError;
use wink_mailbox::MailboxError;
use wink_prompt::ParamError;
use wink_prompt::overrides::OverrideError;
use wink_runtime::{DecideError, ForkError, PerformError, ReadError};
use wink_verify::{AttemptsError, VerifyError};

/// Why a [`Launcher`](crate::Launcher) refused, or failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    /// The agent file has a mistake.
    #[error(transparent)]
    File(#[from] FileError),
    /// A worker's agent needs a sandbox that does not work on this machine.
    #[error(transparent)]
    Sandbox(wink_tools::shell::ShellError),
    /// The model or the harness cannot be set up.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The tag is unknown, or its overrides are malformed.
    #[error(transparent)]
    Overrides(#[from] OverrideError),
    /// A folder cannot be mounted.
    #[error(transparent)]
    Workspace(#[from] MountError),
    /// The run is missing or damaged, or the store failed.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The fork was not made.
    #[error(transparent)]
    Fork(#[from] ForkError),
    /// The decision was not recorded.
    #[error(transparent)]
    Decide(#[from] DecideError),
    /// The agent cannot make several attempts.
    #[error(transparent)]
    Attempts(#[from] AttemptsError),
    /// Several attempts were asked of a stored run that has begun on its own.
    #[error("the run has begun as a single attempt: start a new one to make several")]
    BegunWithoutAttempts,
    /// An experiment names this model, and the models of the attempts would take its place.
    #[error(
        "the agent's attempts have their own `models`, so `{0}` would not be tried: remove one"
    )]
    ModelOfAttempts(String),
    /// A server is given for this model, and no attempt runs on a model of that provider.
    #[error(
        "the server is for `{0}`, and would serve none of the attempts' `models`: name one of those"
    )]
    UnservedAttempts(String),
    /// A run cannot be made a sample, as the message says.
    #[error("{0}")]
    Sample(String),
    /// A proof cannot be made.
    #[error(transparent)]
    Proof(VerifyError),
    /// The run has no contract to prove its changes by.
    #[error("run `{0}` has no contract: add `[verify]` to its agent, or name a stage that has one")]
    NoContract(RunId),
    /// The run is still running, or its contract has not passed.
    #[error("{0}, so nothing was written")]
    NotApplicable(VerifyError),
    /// The folder that the run's changes belong in is gone.
    #[error("the run's workspace, {}, is gone", .0.display())]
    WorkspaceGone(PathBuf),
    /// The files were not written.
    #[error(transparent)]
    Write(#[from] ApplyError),
    /// The run has changed this file, which decides what its deferred calls run.
    #[error("the run changed {}, on which its deferred calls depend, so nothing was written", .0.display())]
    ChangedSource(PathBuf),
    /// The deferred calls were not performed.
    #[error(transparent)]
    Perform(#[from] PerformError),
    /// The definition that has the tools of the run's deferred calls cannot be had.
    #[error("the run's deferred calls need its agent: {0}")]
    DeferredAgent(#[source] Box<Self>),
    /// The queue failed.
    #[error(transparent)]
    Mailbox(#[from] MailboxError),
    /// The current folder has gone, or the system gave no random id.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The store cannot be opened.
    #[error(transparent)]
    Open(StoreError),
    /// A flow was to be served to a client.
    #[error("a flow has no tools to serve: name one of its agents")]
    ServedFlow,
    /// A queued request chose a command as its model.
    #[error("a request cannot name an `acp:` command: make it the worker's own model")]
    RequestedCommand,
    /// An eval measures a version of this tag's overrides that the worker has never read.
    #[error(
        "the eval has other overrides for the tag `{0}` than this worker: give both the same files, \
         and run it with `--fresh`"
    )]
    OtherOverrides(String),
    /// A stored run's state cannot be built from its events.
    #[error("the state of run `{run}` cannot be read: {source}")]
    State {
        /// The run.
        run: RunId,
        /// Why not.
        source: BoxError,
    },
    /// A request set a label that a resumption would trust.
    #[error("the label `{0}` is wink's own: use another name")]
    ReservedLabel(String),
    /// The folder of overrides does not exist.
    #[error("{}: there is no such folder", .0.display())]
    NoOverridesFolder(PathBuf),
    /// Nothing names a model for this definition.
    #[error("{0} names no model")]
    NoModel(String),
    /// A client has driven this run, so it has no model to go on with.
    #[error("an MCP client drives this run")]
    Served(RunId),
    /// A setting is given where it could have no effect.
    #[error("{target} does not take the setting `{name}`: give it where the run is driven")]
    UnusedSetting {
        /// The field of [`RunSettings`](crate::RunSettings).
        name: &'static str,
        /// What was asked for.
        target: &'static str,
    },
    /// A stage of a flow file cannot be set up.
    #[error("stage `{name}`: {source}")]
    Stage {
        /// The stage.
        name: String,
        /// Why not.
        source: Box<Self>,
    },
    /// The params do not fit the definition.
    #[error("{definition}: {source}")]
    Params {
        /// Its path, or its name.
        definition: String,
        /// What does not fit.
        source: ParamError,
    },
    /// A tool is named that the definition lacks.
    #[error("the agent has no tool `{name}`; it has {}", if .tools.is_empty() { "none".to_owned() } else { .tools.join(", ") })]
    UnknownTool {
        /// The name that was given.
        name: String,
        /// The tools that it has.
        tools: Vec<String>,
    },
    /// A name fits none of the launcher's definitions and no file, or it fits several.
    #[error("{} `{name}`: use one of {}", if *.is_ambiguous { "several agents are called" } else { "there is no agent or file" }, .known.join(", "))]
    UnknownAgent {
        /// The name that was given.
        name: String,
        /// Whether it fits several.
        is_ambiguous: bool,
        /// The full names of the definitions.
        known: Vec<String>,
    },
    /// A stored run's definition cannot be found.
    #[error("the agent of run `{run}` is {agent}")]
    MissingAgent {
        /// The run.
        run: RunId,
        /// What is known of its definition.
        agent: MissingAgent,
    },
    /// An imported run chooses where a key goes or what program runs. The caller must name that too.
    #[error("run `{run}` was imported, and names {what}")]
    Untrusted {
        /// The run.
        run: RunId,
        /// What it names.
        what: Untrusted,
    },
    /// A fork would stay on a harness, which cannot go on from a part of its conversation.
    #[error("a fork needs wink's own loop, and run `{run}` is on `{model}`")]
    ForkOnHarness {
        /// The run.
        run: RunId,
        /// Its harness.
        model: String,
    },
    /// A vendor's program made the run's requests and kept them, so there are none to replay.
    #[error("replay needs wink's own loop, and run `{run}` is on `{model}`")]
    ReplayOnHarness {
        /// The run.
        run: RunId,
        /// Its harness.
        model: String,
    },
    /// One of the labels in which a run keeps its settings is malformed.
    #[error("run `{run}` has a label that cannot be used: {source}")]
    Label {
        /// The run.
        run: RunId,
        /// What is wrong with it.
        source: serde_json::Error,
    },
}

impl From<StoreError> for LaunchError {
    fn from(error: StoreError) -> Self {
        Self::Read(error.into())
    }
}

/// Why a stored run's definition cannot be found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MissingAgent {
    /// Its file is no longer at this path.
    #[error("{}, which is gone", .0.display())]
    File(PathBuf),
    /// It was written in Rust, and this launcher has no definition of this name.
    #[error("{0}, which is built into another program")]
    BuiltIn(String),
    /// The run was cancelled in its queue, and so recorded none.
    #[error("unknown, as it was cancelled before it began")]
    NeverBegan,
}

/// What an imported run may not choose by itself.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Untrusted {
    /// An agent file that starts a program or says where a key goes.
    #[error("the agent file {}", .0.display())]
    AgentFile(PathBuf),
    /// A command as its model.
    #[error("the command {0:?}")]
    Command(String),
    /// A server, which would be sent a key.
    #[error("the server {0:?}")]
    Server(String),
    /// A folder, whose files would be copied.
    #[error("the folder {}", .0.display())]
    Folder(PathBuf),
    /// Deferred calls, which would act with this machine's tools and keys.
    #[error("deferred calls")]
    DeferredCalls,
}
