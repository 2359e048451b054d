//! The flags of `wink dataset`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use wink_agents::RunId;

use super::driving::filled;

#[derive(Debug, Subcommand)]
pub(crate) enum DatasetCommand {
    /// Add a stored run as a sample, with its params and the files that it began with
    Add(AddSampleArgs),
    /// Test that each sample's check fails at first and passes with its solution, without a model
    Check(CheckDatasetArgs),
}

#[derive(Debug, Args)]
pub(crate) struct AddSampleArgs {
    /// A JSON Lines or CSV file, which is created if it is missing
    pub(crate) dataset: PathBuf,
    /// The run's id, as `runs` lists it
    pub(crate) run: RunId,
    /// The sample's id [default: the run's]
    #[arg(long, value_parser = filled)]
    pub(crate) id: Option<String>,
    /// The output that the run should have given
    #[arg(long, value_name = "TEXT")]
    pub(crate) expected: Option<String>,
    /// Expect the output that the run did give
    #[arg(long, conflicts_with = "expected")]
    pub(crate) expect_output: bool,
    /// A shell line that tests the files [default: the commands of the run's contract]
    #[arg(long, value_name = "LINE", value_parser = filled)]
    pub(crate) check: Option<String>,
    /// A folder to copy over the files before the check, such as hidden tests
    #[arg(long, value_name = "DIR")]
    pub(crate) hidden: Option<PathBuf>,
    /// Where the run's project is on this machine [default: where the run had it]
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct CheckDatasetArgs {
    /// JSON Lines, CSV, or a folder of Harbor tasks
    pub(crate) dataset: PathBuf,
    /// Use this agent's sandbox, setup and mounts [default: bubblewrap, with no setup]
    #[arg(long)]
    pub(crate) agent: Option<PathBuf>,
    /// Mount a private copy of this folder for each sample that has no workspace
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// A shell line that checks samples with no check of their own. It runs in the sandbox
    #[arg(long, value_name = "LINE", value_parser = filled)]
    pub(crate) check: Option<String>,
}
