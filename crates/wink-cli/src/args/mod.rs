//! The commands and their flags.

mod datasets;
mod driving;
mod global;
pub(crate) mod help;
mod mcp;
mod measuring;
mod params;
mod period;
mod queued;
#[cfg(feature = "serve")]
mod serving;
mod stored;
mod verifying;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use wink_agents::RunId;

pub(crate) use self::datasets::*;
pub(crate) use self::driving::*;
pub(crate) use self::global::{Global, LogFormat, quoted};
pub(crate) use self::mcp::McpArgs;
pub(crate) use self::measuring::*;
pub(crate) use self::params::ParamArgs;
pub(crate) use self::period::Selection;
pub(crate) use self::queued::*;
#[cfg(feature = "serve")]
pub(crate) use self::serving::*;
pub(crate) use self::stored::*;
pub(crate) use self::verifying::*;

/// Runs agents that work with nobody watching.
#[derive(Debug, Parser)]
#[command(version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

pub(crate) const EXIT_CODES: &str =
    "Exit codes: 0 completed, 1 failed, 2 bad usage or a bad file, 3 waiting, 4 stopped.";

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write a starter agent.toml and the .wink folder. Files that you have edited are kept
    Init(InitArgs),
    /// Check the model, sandbox, toolchains, store and MCP servers, and exit 1 on a problem
    Doctor(DoctorArgs),
    /// Run an agent or a flow. Its file changes are staged until you `apply` them
    Run(StartArgs),
    /// Do a task given in words, and check it with the project's tests
    Cast(Box<CastArgs>),
    /// Talk with an agent. Give an existing --id to continue that conversation
    Chat(ChatArgs),
    /// Continue a run that stopped, failed, was killed or waits for a person
    Resume(ResumeArgs),
    /// Approve a waiting tool call, which runs when the run is resumed
    Approve(ApproveArgs),
    /// Refuse a waiting tool call or question
    Deny(DenyArgs),
    /// Answer a question that a run has asked
    Answer(AnswerArgs),
    /// Queue a run, or a batch of runs, for workers
    Submit(Box<SubmitArgs>),
    /// Run queued requests, and continue the runs of workers that died
    Worker(Box<WorkerArgs>),
    /// Run agents from an HTTP API, webhooks and schedules, and deliver their work as pull requests
    #[cfg(feature = "serve")]
    Serve(Box<ServeArgs>),
    /// Run one job of serve.toml without a server, as in CI
    #[cfg(feature = "serve")]
    Trigger(Box<TriggerArgs>),
    /// Create, list and revoke tokens for the HTTP API and its viewer
    #[cfg(feature = "serve")]
    #[command(subcommand)]
    Token(TokenCommand),
    /// Show or change the queues and their dead letters (requests that workers gave up on)
    Queue(QueueArgs),
    /// Serve an agent's tools to an MCP client, on stdio or a local port
    Mcp(McpArgs),
    /// Run a contract's checks on a folder, and exit 1 unless they pass
    Verify(VerifyArgs),
    /// Check that a run's tests fail without its change, and find which hunks they need
    Prove(ProveArgs),
    /// Write a run's plan, check results, notes and context to files
    Evidence(EvidenceArgs),
    /// List, approve or reject what agents have proposed to remember
    #[command(subcommand)]
    Memory(MemoryCommand),
    /// List the playbooks (reusable working instructions) with their results, or review them
    Playbooks(PlaybooksArgs),
    /// Print an agent's prompt
    Render(AgentArgs),
    /// Reword an agent's prompt without changing its source
    #[command(subcommand)]
    Overrides(OverridesCommand),
    /// Run an agent on a dataset, score the results, and compare prompts or models
    Eval(Box<EvalArgs>),
    /// Improve an agent's prompt on a dataset, and save it as overrides if it scores better
    Optimize(Box<OptimizeArgs>),
    /// Add a run to a dataset, or test a dataset's checks
    #[command(subcommand)]
    Dataset(DatasetCommand),
    /// Explore a workspace once, and save an overview for the agent's prompt
    Digest(DigestArgs),
    /// Browse runs, evals and optimizations on a local web page
    View(ViewArgs),
    /// List the stored runs, newest first
    Runs(RunsArgs),
    /// Show spend, tokens and outcomes for each agent and day, by default for the last 30 days
    Spend(Selection),
    /// Show a run's result, its calls and what it waits for
    Show(ShowArgs),
    /// Print a run's staged changes as a patch for `git apply`
    Diff(RunRef),
    /// Write a run's staged changes to its workspace, and perform its deferred calls
    Apply(Box<ApplyArgs>),
    /// Check offline that the current agent would send the same requests as a stored run
    Replay(ReplayArgs),
    /// Make a new run from the first steps of another
    Fork(ForkArgs),
    /// Summarise a run's conversation now, to shorten it
    Compact(CompactArgs),
    /// Stop a run or a queued request. Its work is kept, and `resume` continues it
    Cancel(RunRef),
    /// Delete a run and its child runs. Its forks are kept
    Delete(RunRef),
    /// Delete old finished runs
    Prune(PruneArgs),
    /// Write a run to stdout, for `import` or for other tools
    Export(ExportArgs),
    /// Store a run that was exported
    Import(ImportArgs),
    /// Read or search the manual and the specs
    Docs(DocsArgs),
    /// Print the JSON Schema of agent files, flow files or serve.toml, for an editor
    Schema {
        /// The kind of file
        #[arg(value_enum, default_value_t)]
        kind: FileKind,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell to write the script for
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
pub(crate) struct InitArgs {
    /// Also write serve.toml, and an agent with a contract for its first job
    #[cfg(feature = "serve")]
    #[arg(long)]
    serve: bool,
}

impl InitArgs {
    /// The path and the text of the server's file, if that is asked for.
    pub(crate) fn serve_file(&self) -> Option<(&'static str, &'static str)> {
        match self {
            #[cfg(feature = "serve")]
            Self { serve: true } => Some((SERVE_FILE, wink_agents::serve::Config::STARTER)),
            _ => None,
        }
    }
}

impl Command {
    /// Whether it works on many runs at once.
    pub(crate) fn has_workers(&self) -> bool {
        match self {
            #[cfg(feature = "serve")]
            Self::Serve(_) | Self::Trigger(_) => true,
            Self::Worker(_) => true,
            _ => false,
        }
    }
}

#[derive(Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct DocsArgs {
    /// A page to print, or else words to search for [default: list the pages]
    pub(crate) words: Vec<String>,
    /// Search, even if a page has that name
    #[arg(long, short)]
    pub(crate) search: bool,
    /// Print the tutorial and the guides, or look for WORDS in it
    #[arg(long)]
    pub(crate) guide: bool,
    /// Print the rest of the manual, or look for WORDS in it
    #[arg(long)]
    pub(crate) reference: bool,
    /// Print all the specs, or look for WORDS in them
    #[arg(long)]
    pub(crate) specs: bool,
    /// Print the changelog, or look for WORDS in it
    #[arg(long)]
    pub(crate) changelog: bool,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(crate) enum FileKind {
    #[default]
    Agent,
    Flow,
    #[cfg(feature = "serve")]
    Serve,
}

#[derive(Debug, Subcommand)]
pub(crate) enum OverridesCommand {
    /// Copy the prompt's text into an override file for editing. Existing entries are kept
    Seed(OverridesArgs),
    /// List the overrides whose original text has changed, and exit 1 if there are any
    Check(OverridesArgs),
    /// Show what the overrides change
    Diff(OverridesArgs),
}

#[derive(Debug, Args)]
pub(crate) struct OverridesArgs {
    /// An agent file, or the key of one of this program's agents
    pub(crate) agent: PathBuf,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
}

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct TagArgs {
    /// The name of the set of overrides to use [default: the run's, or latest]
    #[arg(long)]
    pub(crate) tag: Option<String>,
    /// Where overrides are kept [default: .wink/overrides at the root of the repository]
    #[arg(long, value_name = "DIR")]
    pub(crate) overrides: Option<PathBuf>,
}

impl TagArgs {
    pub(crate) fn settings(&self) -> wink_agents::launch::RunSettings {
        let mut settings = wink_agents::launch::RunSettings::new();
        settings.tag.clone_from(&self.tag);
        settings.overrides.clone_from(&self.overrides);
        settings
    }
}

#[derive(Debug, Args)]
pub(crate) struct RunRef {
    /// The run's id, as `runs` lists it
    pub(crate) id: RunId,
}

#[derive(Debug, Args)]
pub(crate) struct AgentArgs {
    /// An agent file, or the key of one of this program's agents
    pub(crate) agent: PathBuf,
    #[command(flatten)]
    pub(crate) params: ParamArgs,
    #[command(flatten)]
    pub(crate) tag: TagArgs,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write the name, `=`, and then the value")?;
    Ok((name.to_owned(), value.to_owned()))
}
