//! The flags of the commands that measure, improve and inspect agents.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::driving::{LimitArgs, ModelArgs, filled};
use super::{ApproveToolArgs, AttemptArgs, ParamArgs, TagArgs, assignment};

#[derive(Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct EvalArgs {
    /// An agent file, or the key of one of this program's agents
    pub(crate) agent: PathBuf,
    /// The samples: JSON Lines (`id`, `input`, `expected`), CSV, or a folder of Harbor tasks
    pub(crate) dataset: PathBuf,
    #[command(flatten)]
    pub(crate) params: ParamArgs,
    /// Mount a private copy of this folder for each sample that has no workspace
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// Use only the first N samples
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<NonZeroUsize>,
    /// Run each sample this many times
    #[arg(long, value_name = "N", default_value = "1", visible_alias = "repeat")]
    pub(crate) repeats: NonZeroU32,
    #[command(flatten)]
    pub(crate) attempts: AttemptArgs,
    #[command(flatten)]
    pub(crate) approved: ApproveToolArgs,
    /// How many samples to run at once [default: 8, or 256 with --queue]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<NonZeroUsize>,
    /// Send the samples to the agent's queue workers
    #[arg(long)]
    pub(crate) queue: bool,
    /// Replace the stored runs, as is needed after a remote service or a toolchain changes
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Use a separate set of stored runs with this name, and keep the others
    #[arg(long, value_name = "NAME")]
    pub(crate) round: Option<String>,
    /// Also write the report to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    pub(crate) junit: Option<PathBuf>,
    /// Exit 1 if an experiment's pass rate is under this, such as 0.9 or 90%
    #[arg(long, value_name = "RATE", value_parser = rate, visible_alias = "min-pass-rate")]
    pub(crate) threshold: Option<f64>,
    /// Exit 1 if an experiment is significantly worse than the first
    #[arg(long)]
    pub(crate) fail_on_regression: bool,
    /// List every sample that failed or changed, and not only the first ten
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) grid: GridArgs,
    #[command(flatten)]
    pub(crate) scoring: ScoringArgs,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Experiments: one for each combination; the first is the baseline")]
pub(crate) struct GridArgs {
    /// The sets of overrides to try. `latest` is the usual prompt
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    pub(crate) tags: Vec<String>,
    /// Models to try [default: the agent's]
    #[arg(long = "model", value_name = "MODEL")]
    pub(crate) models: Vec<String>,
    /// Values of an experiment flag to try. If NAME is a param, this sets it
    #[arg(long = "flag", value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) flags: Vec<(String, String)>,
    /// The server of the first model, and of the others from its provider
    #[arg(long, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// Let a harness, such as Claude Code, use your login instead of an API key
    #[arg(long)]
    pub(crate) login: bool,
    /// Where overrides are kept [default: .wink/overrides at the root of the repository]
    #[arg(long, value_name = "DIR")]
    pub(crate) overrides: Option<PathBuf>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Scoring: a sample must pass all that is given")]
pub(crate) struct ScoringArgs {
    /// How to score [default: check if the sample has one, judge with a rubric, otherwise exact]
    #[arg(long = "scorer", value_name = "SCORER", value_delimiter = ',', ignore_case = true)]
    pub(crate) scorers: Vec<ScorerName>,
    /// A shell line that checks samples with no check of their own. It runs in the sandbox
    #[arg(long, value_name = "LINE", value_parser = filled)]
    pub(crate) check: Option<String>,
    /// Pass a sample if any one scorer passes
    #[arg(long)]
    pub(crate) any: bool,
    /// Ignore letter case when comparing
    #[arg(long)]
    pub(crate) ignore_case: bool,
    /// The judge's criteria [default: the output is correct, and agrees with `expected`]
    #[arg(long, value_name = "TEXT", value_parser = filled)]
    pub(crate) rubric: Option<String>,
    /// Read the rubric from a file
    #[arg(long, value_name = "FILE", conflicts_with = "rubric")]
    pub(crate) rubric_file: Option<PathBuf>,
    /// The judge's model [default: the first experiment's]
    #[arg(long, value_name = "MODEL")]
    pub(crate) judge_model: Option<String>,
    /// The run must call this tool
    #[arg(long, value_name = "TOOL")]
    pub(crate) tool_called: Vec<String>,
    /// The run must not call this tool
    #[arg(long, value_name = "TOOL")]
    pub(crate) tool_not_called: Vec<String>,
    /// The run must call this tool this many times, as in grep=2, grep=1..3 or grep=..5
    #[arg(long, value_name = "TOOL=MIN..MAX", value_parser = call_count)]
    pub(crate) tool_calls: Vec<(String, usize, usize)>,
    /// No call may fail or be denied
    #[arg(long)]
    pub(crate) all_tools_succeeded: bool,
    /// The run must use no more tokens than this
    #[arg(long, value_name = "N")]
    pub(crate) tokens_at_most: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum ScorerName {
    /// The output equals `expected`
    Exact,
    /// The output has the expected text, or each text of a list
    Contains,
    /// The output has each field of the expected JSON object
    Fields,
    /// The sample's check exits with 0, after its hidden files are added
    Check,
    /// A model rates the output by a rubric
    Judge,
    /// Any output passes: only the checks on the run count
    Completed,
}

#[derive(Debug, Args)]
#[command(mut_arg("max_cost_usd", |it| it.help_heading(None).help(TOTAL_COST)))]
pub(crate) struct OptimizeArgs {
    /// An agent file, a flow file, or the key of one of this program's agents
    pub(crate) agent: PathBuf,
    /// At least 30 samples: JSON Lines, CSV, or a folder of Harbor tasks
    pub(crate) dataset: PathBuf,
    /// The tag of the overrides to save the better prompt in
    #[arg(long, value_name = "TAG")]
    pub(crate) into: String,
    /// The most agent runs in all, at least 30. Ten times the number of samples is plenty
    #[arg(long, value_name = "N")]
    pub(crate) max_runs: usize,
    /// The model that proposes new text. Choose the strongest that you can [default: the agent's]
    #[arg(long, value_name = "MODEL")]
    pub(crate) reflect_model: Option<String>,
    /// Rewrite only this section. It may be repeated [default: all that accept overrides]
    #[arg(long = "section", value_name = "PATH", value_delimiter = ',')]
    pub(crate) sections: Vec<String>,
    /// The random seed, which also decides how samples are split
    #[arg(long, value_name = "N", default_value = "0")]
    pub(crate) seed: u64,
    /// How many samples to run at once
    #[arg(long, value_name = "N", default_value = "8")]
    pub(crate) concurrency: NonZeroUsize,
    /// Use a separate set of stored runs with this name, and keep the others
    #[arg(long, value_name = "NAME")]
    pub(crate) round: Option<String>,
    /// Mount a private copy of this folder for each sample that has no workspace
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) params: ParamArgs,
    #[command(flatten)]
    pub(crate) attempts: AttemptArgs,
    #[command(flatten)]
    pub(crate) approved: ApproveToolArgs,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    #[command(flatten)]
    pub(crate) scoring: ScoringArgs,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
}

const TOTAL_COST: &str = "US dollars for the whole optimization, with reflections and a judge";

#[derive(Debug, Args)]
pub(crate) struct DigestArgs {
    /// An agent file with `workspace_digest = true`, or the key of one of this program's agents
    pub(crate) agent: PathBuf,
    /// Explore this folder [default: the agent's mounts]
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// Only check the saved digest, and exit 1 if it is missing or out of date
    #[arg(long)]
    pub(crate) check: bool,
    /// Explore again, even if no file has changed
    #[arg(long, conflicts_with = "check")]
    pub(crate) fresh: bool,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
    #[command(flatten)]
    pub(crate) limits: LimitArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ViewArgs {
    /// The port on 127.0.0.1 (0 picks one) [default: 7465, or any if that is taken]
    #[arg(long, value_name = "N")]
    pub(crate) port: Option<u16>,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').map(|number| number.parse().map(|n: f64| n / 100.0));
    let rate = percent.unwrap_or_else(|| text.parse()).ok();
    rate.filter(|rate| (0.0..=1.0).contains(rate)).ok_or("give 0 to 1, or a percentage such as 90%")
}

fn call_count(text: &str) -> Result<(String, usize, usize), &'static str> {
    let (tool, range) = assignment(text)?;
    let (min, max) = range.split_once("..").unwrap_or((&range, &range));
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    let bounds = bound(min, 0).zip(bound(max, usize::MAX)).filter(|(min, max)| min <= max);
    let (min, max) = bounds.filter(|_| !range.is_empty()).ok_or("give a count, or MIN..MAX")?;
    Ok((tool, min, max))
}
