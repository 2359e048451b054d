//! The flags of the commands that fill, serve and inspect queues.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use wink_agents::RunId;
use wink_agents::mailbox::worker::OnChange;

use super::driving::{LimitArgs, ModelArgs, seconds, seconds_or_zero};
use super::stored::age;
use super::{AllowToolArgs, ApproveToolArgs, AttemptArgs, ParamArgs, TagArgs, assignment};

#[derive(Debug, Args)]
#[command(mut_arg("approved_tools", |it| it.hide(true)))]
pub(crate) struct SubmitArgs {
    /// An agent file, or the key of one of this program's agents
    pub(crate) agent: PathBuf,
    #[command(flatten)]
    pub(crate) params: ParamArgs,
    /// Name the request and its run [default: a random id]
    #[arg(long, conflicts_with = "batch")]
    pub(crate) id: Option<RunId>,
    /// Submit each line of a JSON Lines file, or of stdin for `-`. Other flags give defaults
    #[arg(long, value_name = "FILE")]
    pub(crate) batch: Option<PathBuf>,
    /// Wait for the result, and print it as `run` does
    #[arg(long)]
    pub(crate) wait: bool,
    /// Mount this folder, which every worker must have at the same path
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    pub(crate) workspace: Option<PathBuf>,
    /// Mount a commit of this repository, which each worker fetches
    #[arg(long, value_name = "URL", requires = "commit")]
    pub(crate) git: Option<String>,
    /// The commit for --git: a full hash, or a branch or tag, which is resolved now
    #[arg(long, value_name = "REV", requires = "git")]
    pub(crate) commit: Option<String>,
    /// Store a label with the run, such as a trace id
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) labels: Vec<(String, String)>,
    /// Exit 4 instead of adding to a queue that has this many requests
    #[arg(long, value_name = "N")]
    pub(crate) capacity: Option<NonZeroU64>,
    // It is taken only to be refused with its remedy.
    #[command(flatten)]
    pub(crate) approved: ApproveToolArgs,
    #[command(flatten)]
    pub(crate) experiment: ExperimentArgs,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Experiment")]
pub(crate) struct ExperimentArgs {
    /// The experiment's name [default: its tag, or its model]
    #[arg(long = "experiment", value_name = "NAME")]
    pub(crate) name: Option<String>,
    /// The name of the set of overrides to use [default: the worker's]
    #[arg(long)]
    pub(crate) tag: Option<String>,
    /// Which model to use [default: the worker's]
    #[arg(long)]
    pub(crate) model: Option<String>,
    /// Set an experiment flag. If NAME is a param, this sets it
    #[arg(long = "flag", value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) flags: Vec<(String, String)>,
}

#[derive(Debug, Args)]
pub(crate) struct WorkerArgs {
    /// Agent files, or keys of this program's agents. Each has its own queue
    #[arg(value_name = "AGENT", required = true)]
    pub(crate) agents: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) flags: WorkerFlags,
}

#[derive(Clone, Debug, Args)]
pub(crate) struct WorkerFlags {
    /// How many requests of each agent to work on at once
    #[arg(long, value_name = "N", default_value = "8")]
    pub(crate) concurrency: NonZeroU32,
    /// How long after this worker dies others may take over its requests
    #[arg(long = "lease-seconds", value_name = "S", value_parser = seconds, default_value = "30")]
    pub(crate) lease: Duration,
    /// Exit once no request is pending, delayed or in progress
    #[arg(long)]
    pub(crate) drain: bool,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
    /// Let requests mount this folder, besides the current one and --workspace. Repeat it for more
    #[arg(long = "allow-folder", value_name = "DIR")]
    pub(crate) allowed_folders: Vec<PathBuf>,
    /// Mount this folder for requests that name no workspace
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) tools: AllowToolArgs,
    #[command(flatten)]
    pub(crate) approved: ApproveToolArgs,
    #[command(flatten)]
    pub(crate) attempts: AttemptArgs,
    /// What to do with a run whose agent has changed: continue, defer:DURATION or dead-letter
    #[arg(long, value_name = "RULE", value_parser = on_change, default_value = "continue")]
    pub(crate) on_change: OnChange,
    /// Give a request up as a dead letter after this many tries in a row without progress
    #[arg(long, value_name = "N", default_value = "5")]
    pub(crate) max_attempts: NonZeroU32,
    /// How long a request waits out an outage or a quota before its tries count
    #[arg(long = "max-outage-seconds", value_name = "S", value_parser = seconds_or_zero, default_value = "259200")]
    pub(crate) max_outage: Duration,
    /// How long a model request or a tool call may go on after SIGTERM
    #[arg(long = "grace-seconds", value_name = "S", value_parser = seconds_or_zero, default_value = "5")]
    pub(crate) grace: Duration,
    /// Give up an attempt that finishes no model request or tool call for this long
    #[arg(long = "stall-seconds", value_name = "S", value_parser = seconds, default_value = "1800")]
    pub(crate) stall: Duration,
    /// Exit 1 if a queue's loop is stuck for this long, at least 5
    #[arg(long = "watchdog-seconds", value_name = "S", value_parser = watchdog)]
    #[arg(default_value = "300")]
    pub(crate) watchdog: Duration,
    /// Where to keep git checkouts
    #[arg(long, value_name = "DIR", default_value = ".wink/checkouts")]
    pub(crate) checkouts: PathBuf,
    /// Serve /health/live, /health/ready and /metrics. A bare port is on loopback
    #[arg(long, value_name = "PORT|ADDR", value_parser = address)]
    pub(crate) health: Option<SocketAddr>,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
}

#[derive(Debug, Args)]
pub(crate) struct QueueArgs {
    /// Only this queue: an agent, or its `ns/key`
    pub(crate) agent: Option<PathBuf>,
    /// List at most this many dead letters of each queue
    #[arg(long, value_name = "N", default_value = "100")]
    pub(crate) limit: u32,
    #[command(subcommand)]
    pub(crate) command: Option<QueueCommand>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum QueueCommand {
    /// Queue dead letters again. Their runs continue from where they stopped
    Retry {
        /// The ids of dead letters, or of delayed requests to start now
        #[arg(value_name = "ID", required_unless_present = "all")]
        ids: Vec<String>,
        /// Retry every dead letter
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
    /// Remove requests in any state, and keep their runs
    Drop {
        /// The ids of the requests
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Remove all of a queue's requests except dead letters, and keep their runs
    Purge {
        /// The queue's agent, if there are several queues
        agent: Option<PathBuf>,
        /// Remove the dead letters instead
        #[arg(long)]
        dead: bool,
    },
}

fn on_change(text: &str) -> Result<OnChange, &'static str> {
    match (text, text.strip_prefix("defer:")) {
        ("continue", _) => Ok(OnChange::Continue),
        ("dead-letter", _) => Ok(OnChange::DeadLetter),
        (_, Some(patience)) => age(patience).map(OnChange::Defer),
        _ => Err("give continue, dead-letter, or defer with a duration, as in defer:10m"),
    }
}

/// A healthy loop shows life only once a second.
fn watchdog(text: &str) -> Result<Duration, &'static str> {
    seconds(text).ok().filter(|limit| limit.as_secs() >= 5).ok_or("give 5 seconds or more")
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let loopback = text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    loopback
        .or_else(|_| text.parse())
        .map_err(|_| "give a port, or an address such as 0.0.0.0:8080")
}
