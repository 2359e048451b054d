//! The flags of the server, its jobs and its tokens.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use wink_agents::serve::{Role, Trigger};

use super::WorkerFlags;

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {
    /// Agent files, or keys of this program's agents, beside those of the jobs
    #[arg(value_name = "AGENT")]
    pub(crate) agents: Vec<PathBuf>,
    /// The file of jobs, repositories and notices [default: serve.toml, if no AGENT is given]
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The port to listen on. With 0, any that is free
    #[arg(long, value_name = "N", default_value = "7466")]
    pub(crate) port: u16,
    /// The address to listen on. It speaks plain HTTP, so put TLS in front of any but loopback
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into())]
    pub(crate) host: IpAddr,
    #[command(flatten)]
    pub(crate) worker: WorkerFlags,
}

#[derive(Debug, Args)]
#[command(mut_arg("drain", |arg| arg.hide(true)))]
pub(crate) struct TriggerArgs {
    /// A job of the file
    pub(crate) job: String,
    /// Start it for this issue, which must have the job's label
    #[arg(long, value_name = "N")]
    issue: Option<u64>,
    /// Start it for this pull request or, for one of the job's own, answer its review
    #[arg(long, value_name = "N", conflicts_with = "issue")]
    pull_request: Option<u64>,
    /// The file of jobs, repositories and notices
    #[arg(long, value_name = "FILE", default_value = SERVE_FILE)]
    pub(crate) config: PathBuf,
    #[command(flatten)]
    pub(crate) worker: WorkerFlags,
}

pub(crate) const SERVE_FILE: &str = "serve.toml";

impl TriggerArgs {
    pub(crate) fn trigger(&self) -> Trigger {
        let pull_request = self.pull_request.map(Trigger::PullRequest);
        self.issue.map(Trigger::Issue).or(pull_request).unwrap_or(Trigger::Now)
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum TokenCommand {
    /// Make a token and print it, this once
    Create {
        /// Who will have it. The journal records this with each decision
        name: String,
        /// What it may do
        #[arg(long, value_enum)]
        role: RoleName,
    },
    /// List the tokens' names and roles
    List,
    /// Revoke a token, at once on every server of the store
    Revoke { name: String },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum RoleName {
    /// Read every run
    Viewer,
    /// Also approve, deny and answer
    Approver,
    /// Also submit and cancel runs, and send them messages
    Operator,
}

impl From<RoleName> for Role {
    fn from(name: RoleName) -> Self {
        match name {
            RoleName::Viewer => Self::Viewer,
            RoleName::Approver => Self::Approver,
            RoleName::Operator => Self::Operator,
        }
    }
}
