//! The flags of the commands that need an agent and a model.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use wink_agents::adapters::suggested::{ANTHROPIC, GEMINI, OLLAMA, OPENAI};
use wink_agents::launch::RunSettings;
use wink_agents::{Limits, RunId, Timestamp};

use super::{AgentArgs, TagArgs};

#[derive(Debug, Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) agent: AgentArgs,
    /// Name the run [default: a random id]
    #[arg(long)]
    pub(crate) id: Option<RunId>,
    /// Give the agent an overview of the workspace, which is explored first if necessary
    #[arg(long)]
    pub(crate) digest: bool,
    /// Add an image, a PDF or a text file (text up to 1 MiB) to the first message.
    /// Repeat it for more
    #[arg(long, value_name = "FILE")]
    pub(crate) attach: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) drive: DriveArgs,
}

/// The flags of `run`, which has a first message where a chat reads one.
#[derive(Debug, Args)]
pub(crate) struct StartArgs {
    /// The first user message, instead of the agent's own. A flow adds it to each stage's
    #[arg(long, value_name = "TEXT", value_parser = filled, allow_hyphen_values = true)]
    pub(crate) message: Option<String>,
    #[command(flatten)]
    pub(crate) run: RunArgs,
}

impl From<RunArgs> for StartArgs {
    fn from(run: RunArgs) -> Self {
        Self { message: None, run }
    }
}

#[derive(Debug, Args)]
pub(crate) struct DoctorArgs {
    /// An agent file, or the key of one of this program's agents
    pub(crate) agent: Option<PathBuf>,
    /// The project whose toolchains are needed [default: the agent's, or the current folder]
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ChatArgs {
    /// Go on even if the agent has changed since the conversation began
    #[arg(long)]
    pub(crate) accept_changes: bool,
    #[command(flatten)]
    pub(crate) run: RunArgs,
}

/// A stored run, and the agent to pair it with.
#[derive(Debug, Args)]
pub(crate) struct StoredArgs {
    /// The run's id, as `runs` lists it
    pub(crate) id: RunId,
    /// The agent file, if it has moved [default: the run's]
    #[arg(long)]
    pub(crate) agent: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ResumeArgs {
    #[command(flatten)]
    pub(crate) stored: StoredArgs,
    /// Add a user message, even to a completed run. Calls that have not run are dropped
    #[arg(long, value_name = "TEXT", value_parser = filled, allow_hyphen_values = true)]
    pub(crate) message: Option<String>,
    /// Go on even if the agent has changed since the run began
    #[arg(long)]
    pub(crate) accept_changes: bool,
    #[command(flatten)]
    pub(crate) drive: DriveArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ReplayArgs {
    #[command(flatten)]
    pub(crate) stored: StoredArgs,
    /// Ignored, because a replay calls no model
    #[arg(long)]
    model: Option<String>,
    /// Ignored, because a replay calls no server
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct CompactArgs {
    #[command(flatten)]
    pub(crate) stored: StoredArgs,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
}

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct DriveArgs {
    /// Mount this folder at the root of the workspace
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    #[command(flatten)]
    pub(crate) tools: AllowToolArgs,
    #[command(flatten)]
    pub(crate) approved: ApproveToolArgs,
    #[command(flatten)]
    pub(crate) attempts: AttemptArgs,
    /// Never ask on the terminal: leave the run waiting
    #[arg(long)]
    pub(crate) no_input: bool,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
}

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct ModelArgs {
    #[arg(long, help = model_help())]
    pub(crate) model: Option<String>,
    /// The URL of the model's server, as its provider's SDK takes it
    #[arg(long, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// Let a harness, such as Claude Code, use your login instead of an API key
    #[arg(long)]
    pub(crate) login: bool,
}

/// A line of a batch has the same, under the names of an agent file.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Limits, for the whole run")]
pub(crate) struct LimitArgs {
    /// The most steps (model replies)
    /// [default: the agent's; with no limits at all, 200 per message]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU32>,
    /// The most steps for one user message
    #[arg(long, value_name = "N")]
    max_steps_per_message: Option<NonZeroU32>,
    /// The most input and output tokens together
    #[arg(long, value_name = "N")]
    max_total_tokens: Option<NonZeroU64>,
    /// The most input tokens
    #[arg(long, value_name = "N")]
    max_input_tokens: Option<NonZeroU64>,
    /// The most output tokens
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<NonZeroU64>,
    /// The highest cost in US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost_usd: Option<f64>,
    /// The longest working time. Waiting for a person does not count
    #[arg(long = "deadline-seconds", value_name = "S", value_parser = seconds)]
    deadline: Option<Duration>,
    /// The time at which to stop, such as 2027-03-01T18:00Z
    #[arg(long, value_name = "TIME")]
    deadline_at: Option<Timestamp>,
    /// Compact the conversation as it nears this size [default: the model's window]
    #[arg(long, value_name = "N")]
    context_tokens: Option<NonZeroU64>,
}

fn model_help() -> String {
    format!(
        "Such as {OPENAI}, {ANTHROPIC}, {GEMINI} or {OLLAMA}; chat:, bedrock:, vertex: or azure: and a \
         name; or a harness: claude-code:MODEL, codex:MODEL, opencode:MODEL, copilot:MODEL, acp:COMMAND \
         [default: the run's, the agent's, or $WINK_MODEL]"
    )
}

impl DriveArgs {
    pub(crate) fn settings(&self, tag: &TagArgs) -> RunSettings {
        let mut settings = self.model.settings(tag).with_limits(self.limits.limits());
        settings.workspace.clone_from(&self.workspace);
        settings.allowed_tools = self.tools.names();
        settings.approved_tools = self.approved.names();
        settings.attempts = self.attempts.count;
        settings
    }
}

impl ModelArgs {
    pub(crate) fn settings(&self, tag: &TagArgs) -> RunSettings {
        let mut settings = tag.settings();
        settings.model.clone_from(&self.model);
        settings.base_url.clone_from(&self.base_url);
        settings.login = self.login;
        settings
    }
}

impl LimitArgs {
    /// Only the limits that are given.
    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.max_steps = self.max_steps.map(Into::into);
        limits.max_steps_per_message = self.max_steps_per_message.map(Into::into);
        limits.max_total_tokens = self.max_total_tokens.map(Into::into);
        limits.max_input_tokens = self.max_input_tokens.map(Into::into);
        limits.max_output_tokens = self.max_output_tokens.map(Into::into);
        limits.max_cost_usd = self.max_cost_usd;
        limits.deadline = self.deadline;
        limits.deadline_at = self.deadline_at;
        limits.context_tokens = self.context_tokens.map(Into::into);
        limits
    }
}

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct AttemptArgs {
    /// Try the task up to N times (at most 64), and let the contract choose [default: the agent's]
    #[arg(long = "attempts", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) count: Option<u32>,
}

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct AllowToolArgs {
    /// Deny calls of every tool but these. Repeat it, or separate names with commas
    #[arg(long = "allow-tool", value_name = "NAME", value_delimiter = ',')]
    allowed_tools: Vec<String>,
}

impl AllowToolArgs {
    pub(crate) fn names(&self) -> Option<Vec<String>> {
        let names = self.allowed_tools.iter().map(|name| name.trim().to_owned());
        (!self.allowed_tools.is_empty()).then(|| names.collect())
    }
}

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct ApproveToolArgs {
    /// Approve every call of these tools in advance. Repeat it, or separate names with commas
    #[arg(long = "approve", value_name = "TOOL", value_delimiter = ',')]
    approved_tools: Vec<String>,
}

impl ApproveToolArgs {
    pub(crate) fn names(&self) -> Vec<String> {
        self.approved_tools.iter().map(|name| name.trim().to_owned()).collect()
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|usd: &f64| usd.is_finite() && *usd >= 0.0);
    amount.ok_or("give a number from 0 up")
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a positive number of seconds")
}

pub(super) fn seconds_or_zero(text: &str) -> Result<Duration, &'static str> {
    if text == "0" { Ok(Duration::ZERO) } else { seconds(text) }
}

/// Providers refuse a blank message, and a run cannot take one back.
pub(super) fn filled(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is blank: write something") } else { Ok(text.to_owned()) }
}
