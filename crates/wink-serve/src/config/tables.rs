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
    /// The address of the repository's web page.
    pub(crate) url: String,
    /// The address of the forge's API, if that is not in its usual place.
    pub(crate) api_url: Option<String>,
    /// The environment variable that contains the forge's token.
    pub(crate) token_env: Variable,
    /// The variable that contains the webhook's secret. Without it, webhooks are refused.
    pub(crate) webhook_secret_env: Option<Variable>,
    /// The branch to work from, instead of the default branch.
    pub(crate) base: Option<String>,
    /// Lets bots with write access start runs.
    #[serde(default)]
    pub(crate) allow_bots: bool,
    /// Lets pull requests from forks be reviewed.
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
    /// Starts a run when a pull request is opened.
    #[serde(default)]
    pub(crate) pull_requests: bool,
    /// Starts a run when a comment contains this mention, such as `@wink`.
    pub(crate) mention: Option<String>,
    /// Starts runs on this schedule, such as `0 3 * * *`.
    pub(crate) cron: Option<String>,
    /// The time zone of `cron`, such as `Europe/Paris`. The default is UTC.
    pub(crate) time_zone: Option<String>,
    /// What becomes of the result. The default is `review` with `pull_requests`, `none` without a
    /// repository, and otherwise `pull_request`.
    pub(crate) deliver: Option<Deliver>,
    /// Makes each delivery wait until a person has approved it.
    #[serde(default)]
    pub(crate) approve: bool,
    /// Values for the agent's params.
    #[serde(default)]
    pub(crate) params: Map<String, Value>,
    /// The first message, instead of the trigger's own.
    pub(crate) message: Option<String>,
    /// Globs of protected paths, such as CI definitions, that a pull request may change.
    #[serde(default)]
    pub(crate) allow_paths: Vec<String>,
    /// How many runs may work on one pull request. The default is 20.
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
    /// The address to send it to.
    pub(crate) url: Option<String>,
    /// The variable that contains that address, if it is secret.
    pub(crate) url_env: Option<Variable>,
    /// The variable that contains the secret with which a webhook is signed.
    pub(crate) secret_env: Option<Variable>,
    /// A program and its arguments. It gets the notice as JSON on stdin.
    pub(crate) command: Option<Vec<String>>,
    /// Which events of a run send the notice. The default is all.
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
