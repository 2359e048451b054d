//! The flags of the commands that need only the store.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use jiff::{Span, SpanRelativeTo};
use serde_json::{Map, Value};
use wink_agents::RunId;

use super::Selection;
use super::driving::{ApproveToolArgs, ModelArgs, filled};

#[derive(Debug, Args)]
pub(crate) struct RunsArgs {
    /// List at most this many [default: 100 runs in the table, and all with --json]
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<u32>,
    /// Only the forks and children of this run
    #[arg(long, value_name = "ID")]
    pub(crate) parent: Option<RunId>,
    /// Only the runs with this status
    #[arg(long, value_parser = ["running", "waiting", "stopped", "completed", "failed"])]
    pub(crate) status: Option<String>,
    #[command(flatten)]
    pub(crate) only: Selection,
    /// List the reports of evals instead
    #[arg(long, conflicts_with_all = ["parent", "status", "agent", "since", "until"])]
    pub(crate) evals: bool,
    /// List the optimizations instead
    #[arg(long, conflicts_with_all = ["parent", "status", "agent", "since", "until", "evals"])]
    pub(crate) optimizations: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ShowArgs {
    /// The run's id, as `runs` lists it
    pub(crate) id: RunId,
    /// Also show every message in full, those that were compacted included
    #[arg(long)]
    pub(crate) transcript: bool,
    /// Also show the run's stored state
    #[arg(long)]
    pub(crate) state: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ApplyArgs {
    /// Apply even a run that is still running, or whose contract has not passed
    #[arg(long)]
    pub(crate) force: bool,
    /// The run's id, as `runs` lists it
    pub(crate) id: RunId,
    /// Write to this folder [default: the root of the run's workspace]
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// Merge with edits made since the run began. If any overlap, nothing is written
    #[arg(long, conflicts_with = "branch")]
    pub(crate) merge: bool,
    /// Commit to this new branch instead, without touching the working tree, the index or HEAD
    #[arg(long, value_name = "NAME", value_parser = filled)]
    pub(crate) branch: Option<String>,
    /// Commit this uncommitted file too, even if it looks secret or was forbidden to the agent
    #[arg(long, value_name = "PATH", requires = "branch")]
    pub(crate) include: Vec<String>,
    #[command(flatten)]
    pub(crate) deferred: DeferredArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Deferred calls, which are performed after the files are written")]
pub(crate) struct DeferredArgs {
    /// Write only the files, and leave the calls for a later apply
    #[arg(long, conflicts_with_all = ["retry", "skip"])]
    pub(crate) files_only: bool,
    /// Perform call N even though it may already have run, or was skipped
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub(crate) retry: Vec<usize>,
    /// Skip call N, in later applies too
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub(crate) skip: Vec<usize>,
    /// The agent file, if it has moved or the run was imported [default: the run's]
    #[arg(long)]
    pub(crate) agent: Option<PathBuf>,
    /// Perform the calls even if the run changed the agent file or their scripts
    #[arg(long)]
    pub(crate) accept_changes: bool,
}

#[derive(Debug, Args)]
pub(crate) struct CallRef {
    /// The waiting run
    pub(crate) id: RunId,
    /// The call's id, if several are waiting
    #[arg(long)]
    pub(crate) call: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct ApproveArgs {
    #[command(flatten)]
    pub(crate) target: CallRef,
    /// Run the call with these arguments instead of the model's
    #[arg(long, value_name = "JSON", value_parser = arguments, conflicts_with = "always")]
    pub(crate) arguments: Option<Value>,
    /// Also allow this tool's later calls in this run
    #[arg(long)]
    pub(crate) always: bool,
}

#[derive(Debug, Args)]
pub(crate) struct DenyArgs {
    #[command(flatten)]
    pub(crate) target: CallRef,
    /// The reason to give the model
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) reason: Option<String>,
    /// Also deny this tool's later calls in this run
    #[arg(long)]
    pub(crate) always: bool,
}

#[derive(Debug, Args)]
pub(crate) struct AnswerArgs {
    #[command(flatten)]
    pub(crate) target: CallRef,
    /// The answer: text, an option or its number, or a JSON object for a form
    #[arg(allow_hyphen_values = true)]
    pub(crate) text: String,
}

#[derive(Debug, Args)]
#[command(mut_arg("approved_tools", |it| it.hide(true)))]
pub(crate) struct ForkArgs {
    /// The run to fork
    #[arg(value_name = "ID")]
    pub(crate) parent: RunId,
    /// How many of its steps to keep [default: all]
    #[arg(long, value_name = "STEP")]
    pub(crate) at: Option<u32>,
    /// Name the new run [default: a random id]
    #[arg(long, value_name = "NEW")]
    pub(crate) id: Option<RunId>,
    /// Add a message from the user after those steps
    #[arg(long, value_name = "TEXT", value_parser = filled, allow_hyphen_values = true)]
    pub(crate) message: Option<String>,
    // It is taken only to be refused with its remedy.
    #[command(flatten)]
    pub(crate) approved: ApproveToolArgs,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
}

#[derive(Debug, Args)]
pub(crate) struct PruneArgs {
    /// Delete runs that have been idle for this long, such as 30d, 12h or 0
    #[arg(long, value_name = "AGE", value_parser = age)]
    pub(crate) older_than: Duration,
    /// Also delete stopped runs, which could be resumed
    #[arg(long)]
    pub(crate) include_stopped: bool,
    /// Also delete runs whose file changes or deferred calls were never applied
    #[arg(long)]
    pub(crate) include_unapplied: bool,
    /// List the runs, and delete none
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ImportArgs {
    /// A file that `export` wrote, or `-` for stdin
    pub(crate) file: PathBuf,
    /// Store the run under this id [default: its original id]
    #[arg(long)]
    pub(crate) id: Option<RunId>,
}

/// A call's arguments, as a person wrote them.
pub(crate) fn arguments(text: &str) -> Result<Value, String> {
    wink_internal::numbers::check_numbers(text).map_err(|cause| cause.to_string())?;
    let object = serde_json::from_str::<Map<_, _>>(text);
    object.map(Value::Object).map_err(|cause| format!("write them as one JSON object ({cause})"))
}

pub(super) fn age(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Ok(Span::new()) } else { text.parse() };
    let age = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    age.and_then(Duration::try_from)
        .map_err(|_| "give a number and one of the units w, d, h, m and s, such as 30d")
}

#[derive(Debug, Args)]
pub(crate) struct ExportArgs {
    /// The run's id, as `runs` lists it
    pub(crate) id: RunId,
    /// The output format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub(crate) format: ExportFormat,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub(crate) enum ExportFormat {
    /// The whole journal as JSON Lines, which `import` reads
    #[default]
    Jsonl,
    /// The Agent Trajectory Interchange Format, which Harbor reads
    Atif,
}
