//! The tables of the file, as they are written.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wink_forge::ForgeKind;

use super::Variable;

const MAX_NAME: usize = 48;

/// The name of a table. It becomes part of run ids, branches and URLs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, derive_more::Display)]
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

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RepositoryTable {
    pub(crate) forge: ForgeKind,
    pub(crate) url: String,
    pub(crate) api_url: Option<String>,
    pub(crate) token_env: Variable,
    pub(crate) webhook_secret_env: Option<Variable>,
    pub(crate) base: Option<String>,
    #[serde(default)]
    pub(crate) allow_bots: bool,
    #[serde(default)]
    pub(crate) allow_forks: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct JobTable {
    pub(crate) agent: PathBuf,
    pub(crate) repository: Option<String>,
    pub(crate) label: Option<String>,
    #[serde(default)]
    pub(crate) pull_requests: bool,
    pub(crate) mention: Option<String>,
    pub(crate) cron: Option<String>,
    pub(crate) time_zone: Option<String>,
    pub(crate) deliver: Option<Deliver>,
    #[serde(default)]
    pub(crate) approve: bool,
    #[serde(default)]
    pub(crate) params: Map<String, Value>,
    pub(crate) message: Option<String>,
    #[serde(default)]
    pub(crate) allow_paths: Vec<String>,
    pub(crate) max_turns: Option<NonZeroU32>,
}

/// What becomes of a job's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Deliver {
    PullRequest,
    Review,
    None,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoticeTable {
    pub(crate) kind: NoticeKind,
    pub(crate) url: Option<String>,
    pub(crate) url_env: Option<Variable>,
    pub(crate) secret_env: Option<Variable>,
    pub(crate) command: Option<Vec<String>>,
    pub(crate) on: Option<Vec<NoticeEvent>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NoticeKind {
    Webhook,
    Slack,
    Command,
}

/// What a notice tells of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "lowercase")]
pub(crate) enum NoticeEvent {
    Waiting,
    Failed,
    Completed,
}
