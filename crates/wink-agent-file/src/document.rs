//! The keys of an agent file. An unknown one is an error, so that no setting is silently ignored.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wink_prompt::{ChapterPolicy, Visibility};
use wink_tools::shell::Shell;
use wink_tools::{Skills, Strategy};

use crate::Result;
use crate::params::Param;
use crate::source::Source;
use crate::tables::attempts::Attempts;
use crate::tables::completion::Completion;
use crate::tables::evaluate::Evaluate;
use crate::tables::feedback::Providers;
use crate::tables::harness::Harness;
use crate::tables::mcp::Server;
use crate::tables::policies::Policies;
use crate::tables::sandbox::Sandbox;
use crate::tables::settings::{Prices, Settings};
use crate::tables::task::Task;
use crate::tables::verify::{Choice, Verify};
use crate::values::{Amount, CommandEffect, Name, Seconds, Spanned};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Document {
    /// The namespace: lower case, with segments joined by /.
    pub(crate) ns: Spanned<String>,
    /// The name within the namespace.
    pub(crate) key: Spanned<String>,
    /// Such as openai:MODEL, anthropic:MODEL, chat:MODEL or ollama:MODEL.
    pub(crate) model: Option<Spanned<String>>,
    /// Models that take over, in order, on an outage or an exhausted quota.
    #[serde(default)]
    pub(crate) fallback_models: Vec<String>,
    /// The first user message, a template.
    pub(crate) message: Option<Spanned<String>>,
    /// The values that a run is given, by name.
    #[serde(default)]
    pub(crate) params: BTreeMap<Spanned<String>, Param>,
    /// How the model is asked.
    #[serde(default)]
    pub(crate) settings: Settings,
    /// For each model, US dollars for a million tokens, in place of the catalogue's.
    #[serde(default)]
    pub(crate) prices: BTreeMap<String, Prices>,
    /// The result, if it is not text.
    pub(crate) output: Option<Output>,
    /// Limits on a whole run.
    #[serde(default)]
    pub(crate) limits: Limits,
    /// Folders that every mount must lie within.
    #[serde(default)]
    pub(crate) allowed_roots: Vec<PathBuf>,
    /// Host folders and files that the agent sees.
    #[serde(default)]
    pub(crate) mounts: Vec<Spanned<Mount>>,
    /// The prompt.
    pub(crate) sections: Vec<Section>,
    /// Programs as tools, by name.
    #[serde(default)]
    pub(crate) tools: BTreeMap<Spanned<String>, Command>,
    /// MCP servers, by name.
    #[serde(default)]
    pub(crate) mcp: BTreeMap<Name, Server>,
    /// For a vendor's program as the loop.
    #[serde(default)]
    pub(crate) harness: Harness,
    /// For the task suite.
    #[serde(default)]
    pub(crate) task: Task,
    /// For the planning suite.
    pub(crate) planning: Option<Planning>,
    /// For the evaluate suite.
    #[serde(default)]
    #[cfg_attr(not(feature = "evaluate"), expect(dead_code, reason = "valid in any build"))]
    pub(crate) evaluate: Evaluate,
    /// Where commands and checks run.
    #[serde(default)]
    pub(crate) sandbox: Sandbox,
    /// Sections that open only when they are needed.
    #[serde(default)]
    pub(crate) chapters: Vec<Chapter>,
    /// Which chapters a run starts with.
    #[serde(default)]
    pub(crate) chapter_policy: ChapterPolicy,
    /// Rules that calls must pass.
    #[serde(default)]
    pub(crate) policies: Policies,
    /// What the model is told as it works.
    #[serde(default)]
    pub(crate) feedback: Providers,
    /// The test for done.
    #[serde(default)]
    pub(crate) completion: Completion,
    /// A run is done only when its contract passes.
    pub(crate) verify: Option<Verify>,
    /// Several attempts at the task, among which the contract chooses.
    pub(crate) attempts: Option<Spanned<Attempts>>,
    /// Playbooks, chosen for the contract.
    pub(crate) playbooks: Option<Spanned<Choice>>,
    /// The path of a policy on what MCP servers may bring in.
    pub(crate) mcp_policy: Option<Spanned<PathBuf>>,
    /// Paths of Agent Skills.
    pub(crate) skills: Option<Spanned<Vec<Spanned<PathBuf>>>>,
    /// Add the section with the workspace's digest.
    workspace_digest: Option<Spanned<bool>>,
    /// Add the workspace's AGENTS.md files.
    project_instructions: Option<Spanned<bool>>,
    /// Let overrides reword the suites' tools.
    #[serde(default)]
    pub(crate) override_stock_tools: bool,
    /// The settings of the suites that your own program offers, by name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, BTreeMap<String, Value>>")]
    pub(crate) suites: BTreeMap<Name, toml::Table>,
    /// Its tools and its checks share one, so that the sandbox is tried only once.
    #[serde(skip)]
    shell: OnceLock<Shell>,
}

impl Document {
    /// The environment variables that the file says hold secrets.
    pub(crate) fn secret_variables(&self) -> impl Iterator<Item = &String> {
        self.settings.secret_variables().chain(self.mcp.values().flat_map(Server::secret_variables))
    }

    /// The sandbox in which the file's commands and checks run.
    pub(crate) fn shell(&self, source: &Source) -> Result<Shell> {
        let shell = self.sandbox.shell(self.verify.is_some(), source)?;
        let withholding = || self.secret_variables().fold(shell, Shell::withholding_env);
        Ok(self.shell.get_or_init(withholding).clone())
    }

    pub(crate) fn skills(&self, source: &Source) -> Result<Option<Skills>> {
        let Some(paths) = &self.skills else { return Ok(None) };
        let skills = paths.get_ref().iter().try_fold(Skills::new(), |skills, path| {
            let loaded = skills.load(source.resolve(path.get_ref()));
            loaded.map_err(|cause| source.error(path.span(), cause))
        });
        skills.map(Some)
    }

    /// Every section, at any depth and in any chapter.
    pub(crate) fn all_sections(&self) -> Vec<&Section> {
        let in_chapters = self.chapters.iter().flat_map(|chapter| &chapter.sections);
        let (mut all, mut next): (Vec<_>, _) =
            (self.sections.iter().chain(in_chapters).collect(), 0);
        while let Some(&section) = all.get(next) {
            all.extend(&section.children);
            next += 1;
        }
        all
    }

    /// Where the file asks for the project's instructions, if it does.
    pub(crate) fn instructions(&self) -> Option<Range<usize>> {
        self.project_instructions.as_ref().filter(|wanted| *wanted.get_ref()).map(Spanned::span)
    }

    /// Where the file asks for the workspace digest, if it does.
    pub(crate) fn digest(&self) -> Option<Range<usize>> {
        self.workspace_digest.as_ref().filter(|wanted| *wanted.get_ref()).map(Spanned::span)
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an `[output]` table")]
pub(crate) struct Output {
    /// Its shape: a JSON Schema, inline or by its path.
    pub(crate) schema: Option<Spanned<Value>>,
    /// How often invalid output is sent back.
    pub(crate) max_repairs: Option<u32>,
    /// Show the schema from the start.
    #[serde(default)]
    pub(crate) announce: bool,
    /// How often an answer that was cut off is continued.
    #[serde(default)]
    pub(crate) max_resumptions: u32,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[limits]` table")]
pub(crate) struct Limits {
    /// Model replies.
    pub(crate) max_steps: Option<NonZeroU32>,
    /// Model replies to one message.
    pub(crate) max_steps_per_message: Option<NonZeroU32>,
    /// Input tokens.
    pub(crate) max_input_tokens: Option<NonZeroU64>,
    /// Output tokens.
    pub(crate) max_output_tokens: Option<NonZeroU64>,
    /// Input and output tokens together.
    pub(crate) max_total_tokens: Option<NonZeroU64>,
    /// US dollars.
    pub(crate) max_cost_usd: Option<Spanned<Amount>>,
    /// US dollars for all of this agent's runs in the store, on one day in UTC.
    pub(crate) max_cost_usd_per_day: Option<Spanned<Amount>>,
    /// Working time. Waiting for a person does not count.
    pub(crate) deadline_seconds: Option<Seconds>,
    /// The moment at which a run stops, with its offset from UTC.
    #[schemars(with = "Option<String>")]
    pub(crate) deadline_at: Option<crate::values::Moment>,
    /// Steps that only repeat earlier calls.
    pub(crate) max_repeats: Option<NonZeroU32>,
    /// The window that compaction keeps under, in place of the model's own.
    pub(crate) context_tokens: Option<NonZeroU64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[mounts]]` table")]
pub(crate) struct Mount {
    /// A folder or a file, relative to this file.
    pub(crate) path: PathBuf,
    /// Its place in the workspace.
    pub(crate) at: Option<String>,
    /// Globs of all that is shown.
    #[serde(default)]
    pub(crate) include: Vec<String>,
    /// Globs of what is left out.
    #[serde(default)]
    pub(crate) exclude: Vec<String>,
    /// How much of it may be read.
    pub(crate) max_bytes: Option<u64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[sections]]` table")]
pub(crate) struct Section {
    /// Unique among its siblings.
    pub(crate) key: Spanned<String>,
    /// Its heading.
    pub(crate) title: String,
    /// Its body, in which `${name}` is a param.
    pub(crate) template: Option<Spanned<String>>,
    /// A file that holds its body.
    pub(crate) template_file: Option<Spanned<PathBuf>>,
    /// Suites, single tools, and this file's commands and MCP servers.
    #[serde(default)]
    pub(crate) tools: Vec<Spanned<String>>,
    /// With false, it is removed, with all its tools.
    pub(crate) enabled: Option<bool>,
    /// A param, whose value switches it on.
    pub(crate) enabled_if: Option<Name>,
    /// What is shown while it is summarised.
    pub(crate) summary: Option<Spanned<String>>,
    /// How it starts.
    pub(crate) visibility: Option<Spanned<Visibility>>,
    /// With false, no override changes its text.
    pub(crate) accepts_overrides: Option<bool>,
    /// With true, no override changes it, its children or their tools.
    #[serde(default)]
    pub(crate) locked: bool,
    /// Rules that calls must pass.
    #[serde(default)]
    pub(crate) policies: Policies,
    /// Its subsections.
    #[serde(default)]
    pub(crate) children: Vec<Section>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[chapters]]` table")]
pub(crate) struct Chapter {
    /// Its name.
    pub(crate) key: Name,
    /// Its title.
    pub(crate) title: String,
    /// When a request needs it.
    #[serde(default)]
    pub(crate) description: String,
    /// With false, it is removed, with all its tools.
    pub(crate) enabled: Option<bool>,
    /// A param, whose value switches it on.
    pub(crate) enabled_if: Option<Name>,
    /// Its sections.
    pub(crate) sections: Vec<Section>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[tools.name]` table")]
pub(crate) struct Command {
    /// What the model is told.
    pub(crate) description: String,
    /// A program and its arguments. The call comes as JSON on stdin.
    #[serde(rename = "command")]
    pub(crate) argv: Spanned<Vec<String>>,
    /// Its arguments: a JSON Schema, inline or by its path.
    pub(crate) schema: Option<Spanned<Value>>,
    /// What it touches.
    pub(crate) effect: Option<CommandEffect>,
    /// Run it in the sandbox, within the transaction.
    pub(crate) sandbox: Option<bool>,
    /// Every call waits for a person.
    #[serde(default)]
    pub(crate) approval: bool,
    /// For a call.
    pub(crate) timeout_seconds: Option<Seconds>,
    /// Variables to set.
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// Secret variables that it may inherit.
    #[serde(default)]
    pub(crate) pass_env: Vec<String>,
    /// Calls to show the model.
    #[serde(default)]
    pub(crate) examples: Vec<Example>,
    /// With false, no override rewords it.
    pub(crate) accepts_overrides: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `description`, `input` and `output`")]
pub(crate) struct Example {
    /// What it shows.
    pub(crate) description: Spanned<String>,
    /// Its arguments.
    pub(crate) input: Value,
    /// Its result.
    pub(crate) output: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[planning]` table")]
pub(crate) struct Planning {
    /// The guidance that comes with it.
    pub(crate) strategy: Strategy,
}
