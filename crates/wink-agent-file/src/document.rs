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
    /// The agent's namespace, in lower case. It may have several parts joined by `/`.
    pub(crate) ns: Spanned<String>,
    /// The agent's name within its namespace, in lower case.
    pub(crate) key: Spanned<String>,
    /// The model, such as `openai:MODEL` or `ollama:MODEL`. `--model` overrides it.
    /// Default: `WINK_MODEL`.
    pub(crate) model: Option<Spanned<String>>,
    /// Models that take over, in order, after an outage or an exhausted quota.
    #[serde(default)]
    pub(crate) fallback_models: Vec<String>,
    /// A template for the first user message. The default message points to the prompt.
    pub(crate) message: Option<Spanned<String>>,
    /// Named values that a run is given. Templates use them as `${NAME}`.
    #[serde(default)]
    pub(crate) params: BTreeMap<Spanned<String>, Param>,
    /// How requests are sent to the model.
    #[serde(default)]
    pub(crate) settings: Settings,
    /// The prices of model NAME, in US dollars per million tokens. They replace the built-in
    /// prices.
    #[serde(default)]
    pub(crate) prices: BTreeMap<String, Prices>,
    /// The form of the run's result.
    pub(crate) output: Option<Output>,
    /// Limits on a whole run. With no limit on steps, tokens, cost or time, a run stops after 200
    /// steps for one message.
    #[serde(default)]
    pub(crate) limits: Limits,
    /// If set, every mount, including `--workspace`, must be inside one of these folders.
    #[serde(default)]
    pub(crate) allowed_roots: Vec<PathBuf>,
    /// The host folders and files that make up the agent's workspace.
    #[serde(default)]
    pub(crate) mounts: Vec<Spanned<Mount>>,
    /// The sections of the prompt, in order.
    pub(crate) sections: Vec<Section>,
    /// Programs that the agent can call as tools. List NAME in a section's `tools`.
    #[serde(default)]
    pub(crate) tools: BTreeMap<Spanned<String>, Command>,
    /// MCP servers whose tools the agent can call. List NAME in a section's `tools`.
    #[serde(default)]
    pub(crate) mcp: BTreeMap<Name, Server>,
    /// Settings for a harness, which is a vendor's agent program such as Claude Code.
    #[serde(default)]
    pub(crate) harness: Harness,
    /// Settings for the `task` suite, with which the model delegates work to helper runs.
    #[serde(default)]
    pub(crate) task: Task,
    /// Settings for the `planning` suite.
    pub(crate) planning: Option<Planning>,
    /// Settings for the `evaluate` suite, which runs Python code.
    #[serde(default)]
    #[cfg_attr(not(feature = "evaluate"), expect(dead_code, reason = "valid in any build"))]
    pub(crate) evaluate: Evaluate,
    /// The sandbox in which shell commands and a contract's checks run.
    #[serde(default)]
    pub(crate) sandbox: Sandbox,
    /// Groups of sections that join the prompt only when they are opened.
    #[serde(default)]
    pub(crate) chapters: Vec<Chapter>,
    /// Which chapters open when a run starts: none (the default), all, or those that the model
    /// picks.
    #[serde(default)]
    pub(crate) chapter_policy: ChapterPolicy,
    /// Rules that every tool call must pass.
    #[serde(default)]
    pub(crate) policies: Policies,
    /// Advice that is added to tool results. Each table below turns on one kind. With both
    /// `every_calls` and `every_seconds`, either one triggers it.
    #[serde(default)]
    pub(crate) feedback: Providers,
    /// Checks that must pass before the model's answer is accepted.
    #[serde(default)]
    pub(crate) completion: Completion,
    /// A contract whose checks must pass before the run completes.
    pub(crate) verify: Option<Verify>,
    /// Tries the task several times, and lets the contract choose the result. It needs `[verify]`.
    pub(crate) attempts: Option<Spanned<Attempts>>,
    /// Adds playbooks, which are short working instructions that rules choose for the contract. It
    /// needs `[verify]`.
    pub(crate) playbooks: Option<Spanned<Choice>>,
    /// The path of a policy file that limits what MCP servers may give the model.
    pub(crate) mcp_policy: Option<Spanned<PathBuf>>,
    /// The paths of Agent Skills to add to the prompt.
    pub(crate) skills: Option<Spanned<Vec<Spanned<PathBuf>>>>,
    /// If true, the prompt includes the overview of the workspace that `wink digest` writes.
    workspace_digest: Option<Spanned<bool>>,
    /// If true, the prompt includes the workspace's `AGENTS.md` files.
    project_instructions: Option<Spanned<bool>>,
    /// If true, overrides may reword the descriptions of built-in tools.
    #[serde(default)]
    pub(crate) override_stock_tools: bool,
    /// Settings for the tool suites that your own Rust program adds, by suite name.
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
        if let Some(shell) = self.shell.get() {
            return Ok(shell.clone());
        }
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
    /// A JSON Schema for the result, inline or as a path. Without one, the result is text.
    pub(crate) schema: Option<Spanned<Value>>,
    /// How many times the model may correct an invalid result. Default: 2.
    pub(crate) max_repairs: Option<u32>,
    /// If true, the `small` profile also shows the schema in the first message.
    #[serde(default)]
    pub(crate) announce: bool,
    /// How many times the model may continue an answer that was cut off. Default: 0.
    #[serde(default)]
    pub(crate) max_resumptions: u32,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[limits]` table")]
pub(crate) struct Limits {
    /// The most steps. A step is one model reply with its tool calls.
    pub(crate) max_steps: Option<NonZeroU32>,
    /// The most steps for one user message. Resuming resets the count.
    pub(crate) max_steps_per_message: Option<NonZeroU32>,
    /// The most input tokens, cached or not.
    pub(crate) max_input_tokens: Option<NonZeroU64>,
    /// The most output tokens.
    pub(crate) max_output_tokens: Option<NonZeroU64>,
    /// The most input and output tokens together.
    pub(crate) max_total_tokens: Option<NonZeroU64>,
    /// The highest cost in US dollars. The model's prices must be known.
    pub(crate) max_cost_usd: Option<Spanned<Amount>>,
    /// The most US dollars that all of this agent's runs in one store may cost per UTC day.
    pub(crate) max_cost_usd_per_day: Option<Spanned<Amount>>,
    /// The longest working time. Waiting for a person does not count.
    pub(crate) deadline_seconds: Option<Seconds>,
    /// The time at which the run stops, with a UTC offset, such as `2027-03-01T18:00:00Z`.
    #[schemars(with = "Option<String>")]
    pub(crate) deadline_at: Option<crate::values::Moment>,
    /// How many steps in a row may only repeat earlier calls before the model must answer.
    /// Default: 10.
    pub(crate) max_repeats: Option<NonZeroU32>,
    /// The conversation is compacted as it nears this many tokens. Default: the model's context
    /// window.
    pub(crate) context_tokens: Option<NonZeroU64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[mounts]]` table")]
pub(crate) struct Mount {
    /// The host folder or file, relative to this file.
    pub(crate) path: PathBuf,
    /// The mount's path in the workspace. Default: its last name, or the root for `.` and `..`.
    pub(crate) at: Option<String>,
    /// If set, only files that match these globs are shown.
    #[serde(default)]
    pub(crate) include: Vec<String>,
    /// Files that match these globs are hidden, even if `include` matches them.
    #[serde(default)]
    pub(crate) exclude: Vec<String>,
    /// The total size of the mount's files that a run may read or change. Default: no limit.
    pub(crate) max_bytes: Option<u64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[sections]]` table")]
pub(crate) struct Section {
    /// The section's name, unique among its siblings.
    pub(crate) key: Spanned<String>,
    /// The section's heading in the prompt.
    pub(crate) title: String,
    /// The section's text. `${NAME}` inserts a param.
    pub(crate) template: Option<Spanned<String>>,
    /// A file that contains the section's text, instead of `template`.
    pub(crate) template_file: Option<Spanned<PathBuf>>,
    /// The section's tools: built-in suites such as `files` or `shell`, single tools, and names
    /// from `[tools]` and `[mcp]`.
    #[serde(default)]
    pub(crate) tools: Vec<Spanned<String>>,
    /// If false, the section, its children and their tools are removed.
    pub(crate) enabled: Option<bool>,
    /// The name of a param. The section is removed if its value is empty, `0`, `false`, `no`,
    /// `off`, `none`, `null`, `[]` or `{}`.
    pub(crate) enabled_if: Option<Name>,
    /// A template that is shown instead of the section until the model opens it.
    pub(crate) summary: Option<Spanned<String>>,
    /// Whether the section starts in full (the default) or as its summary.
    pub(crate) visibility: Option<Spanned<Visibility>>,
    /// If false, overrides cannot change the section's text.
    pub(crate) accepts_overrides: Option<bool>,
    /// If true, overrides cannot change the section, its children or their tools.
    #[serde(default)]
    pub(crate) locked: bool,
    /// Rules for the tools of this section and its children.
    #[serde(default)]
    pub(crate) policies: Policies,
    /// Subsections, with the same keys, nested at most 64 deep.
    #[serde(default)]
    pub(crate) children: Vec<Section>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[chapters]]` table")]
pub(crate) struct Chapter {
    /// The chapter's name.
    pub(crate) key: Name,
    /// The chapter's title.
    pub(crate) title: String,
    /// When the chapter is needed. The model reads this to pick chapters.
    #[serde(default)]
    pub(crate) description: String,
    /// If false, the chapter and its tools are removed.
    pub(crate) enabled: Option<bool>,
    /// The name of a param that switches the chapter on, as for a section.
    pub(crate) enabled_if: Option<Name>,
    /// The chapter's sections.
    pub(crate) sections: Vec<Section>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[tools.name]` table")]
pub(crate) struct Command {
    /// What the tool does, written for the model.
    pub(crate) description: String,
    /// The program and its arguments. It gets the call's arguments as JSON on stdin.
    #[serde(rename = "command")]
    pub(crate) argv: Spanned<Vec<String>>,
    /// A JSON Schema for the call's arguments, inline or as a path.
    pub(crate) schema: Option<Spanned<Value>>,
    /// The kind of side effect, which decides when a call runs and whether it may be repeated.
    /// Default on the host: `external`.
    pub(crate) effect: Option<CommandEffect>,
    /// If true, the program runs in the sandbox, and its file changes are staged. Otherwise it runs
    /// on the host.
    pub(crate) sandbox: Option<bool>,
    /// If true, every call waits for a person's approval.
    #[serde(default)]
    pub(crate) approval: bool,
    /// The time limit for one call. Default: 600, or the sandbox's limit.
    pub(crate) timeout_seconds: Option<Seconds>,
    /// Environment variables to set for the program.
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// The names of host variables, such as secrets, that the program inherits.
    #[serde(default)]
    pub(crate) pass_env: Vec<String>,
    /// Example calls that are shown to the model.
    #[serde(default)]
    pub(crate) examples: Vec<Example>,
    /// If false, overrides cannot reword the tool's description.
    pub(crate) accepts_overrides: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `description`, `input` and `output`")]
pub(crate) struct Example {
    /// What the example shows.
    pub(crate) description: Spanned<String>,
    /// The call's arguments, which must fit the tool's schema.
    pub(crate) input: Value,
    /// The call's result, as text.
    pub(crate) output: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[planning]` table")]
pub(crate) struct Planning {
    /// The planning method that the prompt teaches. Without this table it is `react`.
    pub(crate) strategy: Strategy,
}
