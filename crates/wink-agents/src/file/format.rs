//! The keys of an agent file. An unknown one is an error, so that no setting is silently ignored.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use wink_core::Effect;
use wink_prompt::{ChapterPolicy, Visibility};
use wink_tools::Strategy;

use super::completion::Completion;
use super::evaluate::Evaluate;
use super::feedback::Providers;
use super::mcp::Server;
use super::policies::Policies;
use super::sandbox::Sandbox;
use super::settings::{Amount, Prices, Settings};

/// A name with its place. Two compare by their text alone.
pub(super) type Name = Spanned<String>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub(super) ns: Spanned<String>,
    pub(super) key: Spanned<String>,
    pub(super) model: Option<Spanned<String>>,
    pub(super) message: Option<Spanned<String>>,
    #[serde(default)]
    pub(super) params: BTreeMap<Spanned<String>, Param>,
    #[serde(default)]
    pub(super) settings: Settings,
    #[serde(default)]
    pub(super) prices: BTreeMap<String, Prices>,
    pub(super) output: Option<Output>,
    #[serde(default)]
    pub(super) limits: Limits,
    #[serde(default)]
    pub(super) allowed_roots: Vec<PathBuf>,
    #[serde(default)]
    pub(super) mounts: Vec<Spanned<Mount>>,
    pub(super) sections: Vec<Section>,
    #[serde(default)]
    pub(super) tools: BTreeMap<Spanned<String>, Command>,
    #[serde(default)]
    pub(super) mcp: BTreeMap<Name, Server>,
    #[serde(default)]
    pub(super) harness: super::harness::Harness,
    #[serde(default)]
    pub(super) task: super::task::Task,
    pub(super) planning: Option<Planning>,
    #[serde(default)]
    pub(super) evaluate: Evaluate,
    #[serde(default)]
    pub(super) sandbox: Sandbox,
    #[serde(default)]
    pub(super) chapters: Vec<Chapter>,
    #[serde(default)]
    pub(super) chapter_policy: ChapterPolicy,
    #[serde(default)]
    pub(super) policies: Policies,
    #[serde(default)]
    pub(super) feedback: Providers,
    #[serde(default)]
    pub(super) completion: Completion,
    pub(super) verify: Option<super::verify::Verify>,
    pub(super) playbooks: Option<Spanned<super::verify::Choice>>,
    pub(super) mcp_policy: Option<Spanned<PathBuf>>,
    pub(super) skills: Option<Spanned<Vec<Spanned<PathBuf>>>>,
    workspace_digest: Option<Spanned<bool>>,
    #[serde(default)]
    pub(super) override_stock_tools: bool,
}

impl Document {
    /// The environment variables that the file says hold secrets.
    pub(super) fn secret_variables(&self) -> impl Iterator<Item = &String> {
        self.settings.secret_variables().chain(self.mcp.values().flat_map(Server::secret_variables))
    }

    /// Where the file asks for the workspace digest, if it does.
    pub(super) fn digest(&self) -> Option<Range<usize>> {
        self.workspace_digest.as_ref().filter(|wanted| *wanted.get_ref()).map(Spanned::span)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as `[params.name]` with `default = …`")]
pub(super) struct Param {
    pub(super) default: Option<toml::Value>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an `[output]` table")]
pub(super) struct Output {
    /// The schema itself, or the path of a JSON file.
    pub(super) schema: Option<Spanned<Value>>,
    pub(super) max_repairs: Option<u32>,
    #[serde(default)]
    pub(super) announce: bool,
    #[serde(default)]
    pub(super) max_resumptions: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[limits]` table")]
pub(super) struct Limits {
    pub(super) max_steps: Option<NonZeroU32>,
    pub(super) max_input_tokens: Option<NonZeroU64>,
    pub(super) max_output_tokens: Option<NonZeroU64>,
    pub(super) max_total_tokens: Option<NonZeroU64>,
    pub(super) max_cost_usd: Option<Spanned<Amount>>,
    pub(super) deadline_seconds: Option<Seconds>,
    pub(super) max_repeats: Option<NonZeroU32>,
    pub(super) context_tokens: Option<NonZeroU64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[[mounts]]` table")]
pub(super) struct Mount {
    pub(super) path: PathBuf,
    pub(super) at: Option<String>,
    #[serde(default)]
    pub(super) include: Vec<String>,
    #[serde(default)]
    pub(super) exclude: Vec<String>,
    pub(super) max_bytes: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[[sections]]` table")]
pub(super) struct Section {
    pub(super) key: Spanned<String>,
    pub(super) title: String,
    pub(super) template: Option<Spanned<String>>,
    pub(super) template_file: Option<Spanned<PathBuf>>,
    #[serde(default)]
    pub(super) tools: Vec<Spanned<String>>,
    pub(super) enabled: Option<bool>,
    pub(super) enabled_if: Option<Name>,
    pub(super) summary: Option<Spanned<String>>,
    pub(super) visibility: Option<Spanned<Visibility>>,
    pub(super) accepts_overrides: Option<bool>,
    #[serde(default)]
    pub(super) locked: bool,
    #[serde(default)]
    pub(super) policies: Policies,
    #[serde(default)]
    pub(super) children: Vec<Section>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[[chapters]]` table")]
pub(super) struct Chapter {
    pub(super) key: Name,
    pub(super) title: String,
    #[serde(default)]
    pub(super) description: String,
    pub(super) enabled: Option<bool>,
    pub(super) enabled_if: Option<Name>,
    pub(super) sections: Vec<Section>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[tools.name]` table")]
pub(super) struct Command {
    pub(super) description: String,
    #[serde(rename = "command")]
    pub(super) argv: Spanned<Vec<String>>,
    pub(super) schema: Option<Spanned<Value>>,
    pub(super) effect: Option<CommandEffect>,
    pub(super) sandbox: Option<bool>,
    #[serde(default)]
    pub(super) approval: bool,
    pub(super) timeout_seconds: Option<Seconds>,
    #[serde(default)]
    pub(super) env: BTreeMap<String, String>,
    #[serde(default)]
    pub(super) pass_env: Vec<String>,
    #[serde(default)]
    pub(super) examples: Vec<Example>,
    pub(super) accepts_overrides: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `description`, `input` and `output`")]
pub(super) struct Example {
    pub(super) description: Spanned<String>,
    pub(super) input: Value,
    pub(super) output: String,
}

/// Only a sandbox makes a program `transactional`, so that is not among these.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CommandEffect {
    External,
    Idempotent,
    ReadOnly,
}

impl From<CommandEffect> for Effect {
    fn from(effect: CommandEffect) -> Self {
        match effect {
            CommandEffect::External => Self::External,
            CommandEffect::Idempotent => Self::Idempotent,
            CommandEffect::ReadOnly => Self::ReadOnly,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `[planning]` table")]
pub(super) struct Planning {
    pub(super) strategy: Strategy,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Seconds(pub(super) Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|d| !d.is_zero());
        duration.map(Self).ok_or("give a positive number of seconds")
    }
}
