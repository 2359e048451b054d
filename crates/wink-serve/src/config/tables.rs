//! The tables of the file, as they are written.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wink_forge::ForgeKind;

use super::Variable;

const MAX_NAME: usize = 48;

/// The name of a table. It becomes part of run ids, branches and URLs.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, derive_more::Display,
)]
#[serde(try_from = "String")]
pub(crate) struct Name(pub(crate) String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if is_plain && name.len() <= MAX_NAME && name.starts_with(char::is_alphanumeric) {
            return Ok(Self(name));
        }
        Err(format!(
            "use a name of up to {MAX_NAME} letters, digits, `-` and `_`, such as `fix-bugs`"
        ))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RepositoryTable {
    /// The software that hosts the repository.
    #[schemars(with = "String", extend("enum" = ["github", "gitlab", "gitea", "forgejo"]))]
    pub(crate) forge: ForgeKind,
    /// The URL of the repository's web page.
    pub(crate) url: String,
    /// The URL of the forge's API. Default: derived from `url`.
    pub(crate) api_url: Option<String>,
    /// The environment variable that contains the forge's token.
    pub(crate) token_env: Variable,
    /// The variable that contains the webhook's secret. Without it, webhooks are refused.
    pub(crate) webhook_secret_env: Option<Variable>,
    /// The branch to work from. Default: the repository's default branch.
    pub(crate) base: Option<String>,
    /// If true, bots with write access may start runs.
    #[serde(default)]
    pub(crate) allow_bots: bool,
    /// If true, pull requests from forks are reviewed too.
    #[serde(default)]
    pub(crate) allow_forks: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JobTable {
    /// An agent file, a flow file, or the key of an agent in your own binary.
    pub(crate) agent: PathBuf,
    /// The name of the repository that the job's runs work on.
    pub(crate) repository: Option<String>,
    /// Starts a run when an issue gets this label.
    pub(crate) label: Option<String>,
    /// If true, a run starts when a pull request is opened.
    #[serde(default)]
    pub(crate) pull_requests: bool,
    /// Starts a run when a comment contains this mention, such as `@wink`.
    pub(crate) mention: Option<String>,
    /// Starts runs on this schedule, such as `0 3 * * *`.
    pub(crate) cron: Option<String>,
    /// The time zone of `cron`, such as `Europe/Paris`. Default: UTC.
    pub(crate) time_zone: Option<String>,
    /// How the result is published. Default: `review` with `pull_requests`, `none` without a
    /// repository, otherwise `pull_request`.
    pub(crate) deliver: Option<Deliver>,
    /// If true, each delivery waits for a person's approval.
    #[serde(default)]
    pub(crate) approve: bool,
    /// Values for the agent's params.
    #[serde(default)]
    pub(crate) params: Map<String, Value>,
    /// The instruction for the agent, instead of a default such as "Resolve this issue."
    pub(crate) message: Option<String>,
    /// Globs of protected paths, such as CI definitions, that a pull request may change.
    #[serde(default)]
    pub(crate) allow_paths: Vec<String>,
    /// How many runs may work on one pull request. Default: 20.
    pub(crate) max_turns: Option<NonZeroU32>,
}

/// What becomes of a job's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Deliver {
    PullRequest,
    Review,
    None,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoticeTable {
    /// How the notice is sent.
    pub(crate) kind: NoticeKind,
    /// The URL that receives a `webhook` or `slack` notice.
    pub(crate) url: Option<String>,
    /// The variable that contains that URL, if it is secret.
    pub(crate) url_env: Option<Variable>,
    /// The variable that contains the signing secret. A `webhook` requires it.
    pub(crate) secret_env: Option<Variable>,
    /// The program and arguments of a `command` notice. It gets JSON on stdin.
    pub(crate) command: Option<Vec<String>>,
    /// Which events of a run send the notice. Default: all.
    pub(crate) on: Option<Vec<NoticeEvent>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NoticeKind {
    Webhook,
    Slack,
    Command,
}

/// What a notice tells of a run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_more::Display,
)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "lowercase")]
pub(crate) enum NoticeEvent {
    Waiting,
    Failed,
    Completed,
}
