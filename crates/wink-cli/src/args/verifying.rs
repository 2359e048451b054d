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
    /// A contract, in JSON
    pub(crate) contract: PathBuf,
    /// The folder to verify. Commands run in it, with your rights and no sandbox
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub(crate) workspace: PathBuf,
    /// Where to write verification.json [default: .wink/evidence]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Add the checks that this run's outside context calls for [default: a cast's own run]
    #[arg(long, value_name = "ID")]
    pub(crate) run: Option<RunId>,
    /// Never ask on the terminal: a check that needs a person does not run
    #[arg(long)]
    pub(crate) no_input: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ProveArgs {
    /// The run, as `runs` lists it
    pub(crate) id: RunId,
    /// How long to go on leaving hunks out. With 0, none is tried
    #[arg(long = "max-seconds", value_name = "S", value_parser = seconds_or_zero, default_value = "600")]
    pub(crate) max_time: Duration,
    /// How many variants to check at once [default: the cores, from 2 to 4; 1 with the host's network]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<NonZeroUsize>,
    /// Which files are tests, in place of those with the usual names. Repeat it for more
    #[arg(long = "tests", value_name = "GLOB", value_parser = filled)]
    pub(crate) tests: Vec<String>,
    /// The agent that has the contract, if it has moved [default: the run's]
    #[arg(long)]
    pub(crate) agent: Option<PathBuf>,
    /// The folder that the run worked on, if it has moved
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct EvidenceArgs {
    /// The run, as `runs` lists it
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
    /// Propose the entries of lessons.md, mistakes.md and preferences.md. It approves none
    Import {
        /// Markdown files, or folders that hold those three
        #[arg(value_name = "FILE|FOLDER", default_value = ".tink/memory")]
        paths: Vec<PathBuf>,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum PlaybooksCommand {
    /// Recommend what to keep, weave (improve), frog (retire), merge or observe. It changes nothing
    Review,
    /// Make one of the changes that `review` drafts
    Approve(SaveArgs),
}

#[derive(Debug, Args)]
pub(crate) struct PlaybooksArgs {
    #[command(subcommand)]
    pub(crate) command: Option<PlaybooksCommand>,
}

#[derive(Debug, Args)]
pub(crate) struct SaveArgs {
    /// As it is listed
    pub(crate) id: String,
    /// On a terminal, do not ask once more
    #[arg(long, short)]
    pub(crate) yes: bool,
}

#[derive(Debug, Args)]
pub(crate) struct CastArgs {
    /// What to do. Without it, an unfinished cast is offered
    #[arg(value_parser = filled)]
    pub(crate) task: Option<String>,
    /// Approve the draft as it is. This never approves a save to memory
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// The language of the draft, such as ko or German [default: that of .wink/config.json, or English]
    #[arg(long, value_parser = filled)]
    pub(crate) language: Option<String>,
    /// Draft from the task's words and the project's files, and ask no model until it is approved
    #[arg(long)]
    pub(crate) plain: bool,
    /// The type of task, in place of the guess: code-change, bug-fix, review, research, docs or release
    #[arg(long = "type", value_name = "TYPE", value_parser = filled)]
    pub(crate) task_type: Option<String>,
    /// A command that proves it done, in place of the project's tests. Repeat it for more
    #[arg(long = "check", value_name = "COMMAND", value_parser = filled)]
    pub(crate) checks: Vec<String>,
    /// Files that may not change, in place of the project's tests. Repeat it, or give '' for none
    #[arg(long = "protect", value_name = "GLOB")]
    pub(crate) protected: Vec<String>,
    /// Use this playbook too
    #[arg(long = "playbook", value_name = "NAME")]
    pub(crate) playbooks: Vec<String>,
    /// Enforce this rule's guard
    #[arg(long = "guard", value_name = "RULE")]
    pub(crate) guards: Vec<String>,
    /// Name the run [default: a random id]
    #[arg(long)]
    pub(crate) id: Option<RunId>,
    /// Add an image, a PDF or a text file to the first message. It may be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) attach: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) drive: DriveArgs,
}
