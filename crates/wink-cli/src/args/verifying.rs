//! The flags of the commands about contracts, memory and playbooks.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use wink_agents::RunId;

use super::DriveArgs;
use super::driving::{filled, seconds_or_zero};

#[derive(Debug, Args)]
pub(crate) struct VerifyArgs {
    /// The contract's JSON file
    pub(crate) contract: PathBuf,
    /// The folder to verify. Commands run in it, with your rights and no sandbox
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub(crate) workspace: PathBuf,
    /// Where to write verification.json [default: .wink/evidence]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Also run the checks that this run's MCP results added [default: a cast's own run]
    #[arg(long, value_name = "ID")]
    pub(crate) run: Option<RunId>,
    /// Never ask on the terminal: a check that needs a person does not run
    #[arg(long)]
    pub(crate) no_input: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ProveArgs {
    /// The run's id, as `runs` lists it
    pub(crate) id: RunId,
    /// The time limit for finding which hunks are needed. 0 skips that search
    #[arg(long = "max-seconds", value_name = "S", value_parser = seconds_or_zero, default_value = "600")]
    pub(crate) max_time: Duration,
    /// How many versions of the change to check at once
    /// [default: the number of cores, from 2 to 4, or 1 with the host's network]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<NonZeroUsize>,
    /// Treat these files as the tests, instead of those with the usual names. Repeat it for more
    #[arg(long = "tests", value_name = "GLOB", value_parser = filled)]
    pub(crate) tests: Vec<String>,
    /// The agent file, if it has moved [default: the run's]
    #[arg(long)]
    pub(crate) agent: Option<PathBuf>,
    /// The folder that the run worked on, if it has moved
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct EvidenceArgs {
    /// The run's id, as `runs` lists it
    pub(crate) id: RunId,
    /// Where to write the files [default: .wink/evidence/ID]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum MemoryCommand {
    /// List the entries: candidate, approved and rejected
    List,
    /// Let later runs see an entry
    Approve(SaveArgs),
    /// Keep an entry out of prompts, and from being proposed again
    Reject(SaveArgs),
    /// Propose the entries of lessons.md, mistakes.md and preferences.md for approval
    Import {
        /// Markdown files, or folders that contain those three files
        #[arg(value_name = "FILE|FOLDER", default_value = ".tink/memory")]
        paths: Vec<PathBuf>,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum PlaybooksCommand {
    /// Recommend which playbooks to keep, weave (improve), frog (retire), merge or observe
    Review,
    /// Make one of the changes that `review` proposes
    Approve(SaveArgs),
}

#[derive(Debug, Args)]
pub(crate) struct PlaybooksArgs {
    #[command(subcommand)]
    pub(crate) command: Option<PlaybooksCommand>,
}

#[derive(Debug, Args)]
pub(crate) struct SaveArgs {
    /// The id, as `memory list` or `playbooks review` prints it
    pub(crate) id: String,
    /// Do not ask for confirmation
    #[arg(long, short)]
    pub(crate) yes: bool,
}

#[derive(Debug, Args)]
pub(crate) struct CastArgs {
    /// What to do, in words. Without it, you can resume an unfinished cast
    #[arg(value_parser = filled)]
    pub(crate) task: Option<String>,
    /// Approve the drafted contract without asking. This never approves saving a memory
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// The draft's language, such as ko or German [default: from .wink/config.json, or English]
    #[arg(long, value_parser = filled)]
    pub(crate) language: Option<String>,
    /// Draft the contract without a model, from the task's words and the project's files
    #[arg(long)]
    pub(crate) plain: bool,
    /// The type of task: code-change, bug-fix, review, research, docs or release [default: a guess]
    #[arg(long = "type", value_name = "TYPE", value_parser = filled)]
    pub(crate) task_type: Option<String>,
    /// A command that must pass. Repeat it for more [default: the project's tests]
    #[arg(long = "check", value_name = "COMMAND", value_parser = filled)]
    pub(crate) checks: Vec<String>,
    /// Files that may not change. Repeat it, or give '' for none [default: the project's tests]
    #[arg(long = "protect", value_name = "GLOB")]
    pub(crate) protected: Vec<String>,
    /// Use this playbook too
    #[arg(long = "playbook", value_name = "NAME")]
    pub(crate) playbooks: Vec<String>,
    /// Enforce the guard of this playbook rule
    #[arg(long = "guard", value_name = "RULE")]
    pub(crate) guards: Vec<String>,
    /// Name the run [default: a random id]
    #[arg(long)]
    pub(crate) id: Option<RunId>,
    /// Add an image, a PDF or a text file (text up to 1 MiB) to the first message.
    /// Repeat it for more
    #[arg(long, value_name = "FILE")]
    pub(crate) attach: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) drive: DriveArgs,
}
