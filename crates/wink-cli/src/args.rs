//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use wink_agents::prompt::overrides::DEFAULT_TAG;
use wink_agents::{RunId, StoreLocation};

/// Runs agents that work with nobody watching.
#[derive(Debug, Parser)]
#[command(name = "wink", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

const EXIT_CODES: &str = "Exit codes: 0 completed, 1 failed, 2 bad usage or a bad file, 4 stopped.";

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Where runs are kept: a SQLite file, or `memory` [default: $WINK_STORE or .wink/runs.db]
    #[arg(long, global = true, value_name = "PATH")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    store: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
    /// Log to stderr: a level such as `debug`, or `target=level` pairs
    #[arg(long, global = true, env = "WINK_LOG", value_name = "FILTER")]
    pub(crate) log: Option<String>,
    /// With `json`, logs replace progress and default to the `info` level
    #[arg(long, global = true, env = "WINK_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(value_enum, default_value_t)]
    pub(crate) log_format: LogFormat,
}

impl Global {
    pub(crate) fn store(&self) -> StoreLocation {
        self.store.as_ref().map_or_else(StoreLocation::from_env, StoreLocation::new)
    }

    /// What a suggested command needs, to use the same store as this one.
    pub(crate) fn store_flag(&self) -> String {
        let Some(store) = &self.store else { return String::new() };
        let path = store.to_string_lossy();
        if path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
            return format!(" --store {path}");
        }
        format!(" --store '{}'", path.replace('\'', r"'\''"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write a starter agent.toml in the current folder
    Init,
    /// Run an agent. Its file changes are staged, not written
    Run(RunArgs),
    /// Print an agent's prompt
    Render(AgentArgs),
    /// Reword an agent's prompt without changing its file
    #[command(subcommand)]
    Overrides(OverridesCommand),
    /// List the stored runs, newest first
    Runs {
        /// List at most this many
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Show a run's result and its calls
    Show(RunRef),
    /// Print a run's staged changes as a patch for `git apply`
    Diff(RunRef),
    /// Write a run's staged changes to its workspace
    Apply(RunRef),
}

#[derive(Debug, Subcommand)]
pub(crate) enum OverridesCommand {
    /// Write the prompt's text to an override file, keeping the entries that it has
    Seed(OverridesArgs),
    /// List the stale entries, and exit 1 if there are any
    Check(OverridesArgs),
    /// Show what the overrides change
    Diff(OverridesArgs),
}

#[derive(Debug, Args)]
pub(crate) struct OverridesArgs {
    /// The agent file
    pub(crate) agent: PathBuf,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
}

#[derive(Debug, Args)]
pub(crate) struct TagArgs {
    /// Which overrides to use
    #[arg(long, default_value = DEFAULT_TAG)]
    pub(crate) tag: String,
    /// Where overrides are kept [default: .wink/overrides at the root of the repository]
    #[arg(long, value_name = "DIR")]
    pub(crate) overrides: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct RunRef {
    /// The run, as `wink runs` lists it
    pub(crate) id: RunId,
}

#[derive(Debug, Args)]
pub(crate) struct AgentArgs {
    /// The agent file
    pub(crate) agent: PathBuf,
    /// Give a param its value
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) params: Vec<(String, String)>,
    /// Read a param's value from a file, or from stdin for `-`
    #[arg(long = "param-file", value_name = "NAME=PATH", value_parser = assignment)]
    pub(crate) param_files: Vec<(String, String)>,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
}

#[derive(Debug, Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) agent: AgentArgs,
    /// Mount this folder at the root of the workspace
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// Name the run [default: a random id]
    #[arg(long)]
    pub(crate) id: Option<RunId>,
    /// Such as openai:gpt-5, anthropic:claude-sonnet-4-6, chat:NAME or ollama:qwen3 [default: the agent file's, or $WINK_MODEL]
    #[arg(long)]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    pub(crate) model: Option<String>,
    /// The model's server, in the form that its provider's SDK takes
    #[arg(long, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// Deny calls of every tool but these. Repeat it, or separate names with commas
    #[arg(long = "allow-tool", value_name = "NAME", value_delimiter = ',')]
    pub(crate) allowed_tools: Vec<String>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write the name, `=`, and then the value")?;
    Ok((name.to_owned(), value.to_owned()))
}
