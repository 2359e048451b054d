//! The flags of `wink dataset`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use wink_agents::RunId;

use super::driving::filled;

#[derive(Debug, Subcommand)]
pub(crate) enum DatasetCommand {
    /// Add a stored run as a sample, with its params and the files that it began with
    Add(AddSampleArgs),
    /// Exit 1 unless each sample's check fails as given, and passes with its solution. It asks no model
    Check(CheckDatasetArgs),
}

#[derive(Debug, Args)]
pub(crate) struct AddSampleArgs {
    /// A file of JSON Lines or CSV, which is made if it is missing
    pub(crate) dataset: PathBuf,
    /// The run, as `runs` lists it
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
    /// A line for /bin/sh that tests the files [default: the commands of the run's contract]
    #[arg(long, value_name = "LINE", value_parser = filled)]
    pub(crate) check: Option<String>,
    /// A folder to lay over the files before the check, such as a test for the fault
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
    /// The folder for samples that have no workspace of their own
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Option<PathBuf>,
    /// The check for samples that have none of their own
    #[arg(long, value_name = "LINE", value_parser = filled)]
    pub(crate) check: Option<String>,
}
