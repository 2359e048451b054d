//! The flags of the server, its jobs and its tokens.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use wink_agents::serve::{Role, Trigger};

use super::WorkerFlags;

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {
    /// Agent files, or keys of this program's agents, to serve besides those of the jobs
    #[arg(value_name = "AGENT")]
    pub(crate) agents: Vec<PathBuf>,
    /// The file of jobs, repositories and notices [default: serve.toml, if no AGENT is given]
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The port to listen on (0 picks one)
    #[arg(long, value_name = "N", default_value = "7466")]
    pub(crate) port: u16,
    /// The address to listen on. The server uses plain HTTP, so put TLS in front of a public one
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into())]
    pub(crate) host: IpAddr,
    #[command(flatten)]
    pub(crate) worker: WorkerFlags,
}

#[derive(Debug, Args)]
#[command(mut_arg("drain", |arg| arg.hide(true)))]
pub(crate) struct TriggerArgs {
    /// The job's name in serve.toml
    pub(crate) job: String,
    /// Run the job for this issue, which must have the job's label
    #[arg(long, value_name = "N")]
    issue: Option<u64>,
    /// Run the job for this pull request. If the job opened it, answer its review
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
    /// Create a token and print it. It cannot be shown again
    Create {
        /// The name of the token's holder, which is recorded with each decision
        name: String,
        /// What the token may do
        #[arg(long, value_enum)]
        role: RoleName,
    },
    /// List the tokens' names and roles
    List,
    /// Revoke a token immediately, on every server that shares the store
    Revoke {
        /// The token's name, as `token list` prints it
        name: String,
    },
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
