//! The keys of a flow file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::document::{Limits, Mount};
use crate::params::Param;
use crate::source::Source;
use crate::tables::sandbox::Sandbox;
use crate::tables::verify::Verify;
use crate::values::{Name, Spanned};
use crate::{FileError, Result};

/// The most that `max_rounds` may be.
pub(crate) const MAX_ROUNDS: u32 = 1000;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FlowDocument {
    /// The namespace: lower case, with segments joined by /.
    pub(crate) ns: Option<Name>,
    /// The name within the namespace.
    pub(crate) key: Option<Name>,
    /// Such as openai:MODEL, anthropic:MODEL, chat:MODEL or ollama:MODEL.
    pub(crate) model: Option<Name>,
    /// Models that take over, for the stages whose agents name none.
    #[serde(default)]
    pub(crate) fallback_models: Vec<String>,
    /// Stages at once.
    pub(crate) max_concurrent: Option<NonZeroUsize>,
    /// Globs of files that stages leave for each other, and that are no part of the flow's changes.
    #[serde(default)]
    pub(crate) scratch: Vec<Name>,
    /// The values that a run is given, by name.
    #[serde(default)]
    pub(crate) params: BTreeMap<Name, Param>,
    /// Limits on a whole run.
    #[serde(default)]
    pub(crate) limits: Limits,
    /// Folders that every mount must lie within.
    #[serde(default)]
    pub(crate) allowed_roots: Vec<PathBuf>,
    /// Host folders and files that the agent sees.
    #[serde(default)]
    pub(crate) mounts: Vec<Spanned<Mount>>,
    /// Those with no path between them run at once.
    pub(crate) stages: Spanned<Vec<Entry>>,
    /// A run is done only when its contract passes.
    pub(crate) verify: Option<Verify>,
    /// Where commands and checks run.
    #[serde(default)]
    pub(crate) sandbox: Sandbox,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[[stages]]` table")]
#[schemars(extend(
    "oneOf" = [{"required": ["agent"]}, {"required": ["ask"]}, {"required": ["approve"]}],
    "dependencies" = {
        "until": ["max_rounds"], "max_rounds": ["until"], "repeat_from": ["until"],
        "in_a_row": ["until"], "options": ["ask"], "fields": ["ask"], "model": ["agent"],
        "params": ["agent"], "files": ["agent"], "turns": ["agent"]
    }
))]
pub(crate) struct Entry {
    /// Letters, digits, _ and -.
    pub(crate) name: Name,
    /// An agent file.
    pub(crate) agent: Option<Spanned<PathBuf>>,
    /// A question for a person, in place of an agent. The answer is the output.
    pub(crate) ask: Option<Name>,
    /// The answers to choose from.
    #[serde(default)]
    pub(crate) options: Vec<Name>,
    /// Makes the question a form, and the output an object.
    #[serde(default)]
    pub(crate) fields: Vec<FieldEntry>,
    /// What a person is to approve, in place of an agent. The output is true or false.
    pub(crate) approve: Option<Name>,
    /// Its own model.
    pub(crate) model: Option<String>,
    /// The stages that it waits for.
    #[serde(default)]
    pub(crate) needs: Vec<Name>,
    /// The agent's params, in which ${stage.output} is a result.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub(crate) params: BTreeMap<Name, Spanned<toml::Value>>,
    /// Files to give it, by path.
    #[serde(default)]
    pub(crate) files: BTreeMap<String, Name>,
    /// More messages for it.
    #[serde(default)]
    pub(crate) turns: Vec<Name>,
    /// Cuts each transcript that it reads.
    pub(crate) transcript_tokens: Option<NonZeroUsize>,
    /// It is skipped unless this is true: `${stage.output.key}`, `not ${param}` or `${stage.output} == word`.
    #[schemars(with = "Option<String>")]
    pub(crate) when: Option<Spanned<toml::Value>>,
    /// It runs again, on the files that it left, until this is true. Written like `when`.
    #[schemars(with = "Option<String>")]
    pub(crate) until: Option<Spanned<toml::Value>>,
    /// The flow fails if `until` needs more rounds than this.
    #[schemars(with = "Option<u32>", range(min = 1, max = MAX_ROUNDS))]
    pub(crate) max_rounds: Option<Spanned<toml::Value>>,
    /// An earlier stage, with which each round begins.
    pub(crate) repeat_from: Option<Name>,
    /// In how many rounds in a row `until` must be true.
    #[schemars(with = "Option<u32>", range(min = 1, max = MAX_ROUNDS))]
    pub(crate) in_a_row: Option<Spanned<toml::Value>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as `{ name = \"city\" }`")]
pub(crate) struct FieldEntry {
    /// Its key in the answer.
    pub(crate) name: Name,
    /// What is asked. By default it is the name.
    pub(crate) label: Option<Name>,
    /// The answers to choose from.
    #[serde(default)]
    pub(crate) options: Vec<Name>,
}

impl Entry {
    /// Refuses a key that could have no effect beside the others.
    pub(crate) fn check_keys(&self, source: &Source) -> Result<()> {
        let name = self.name.get_ref();
        let agent = self.agent.as_ref().map(Spanned::span);
        let asked = [&self.ask, &self.approve].map(|it| it.as_ref().map(Spanned::span));
        let mut actions = [agent].into_iter().chain(asked).flatten();
        actions.next().ok_or_else(|| self.lacks_action(source))?;
        if let Some(second) = actions.next() {
            let fault = format!("stage `{name}` has more than one of `agent`, `ask` and `approve`");
            return Err(source.error(second, fault + ": make a stage of each"));
        }
        let agent = ("agent", self.agent.is_some());
        let ask = ("ask", self.ask.is_some());
        let until = ("until", self.until.is_some());
        let keys = [
            ("model", self.model.as_ref().map(|_| self.name.span()), agent),
            ("params", self.params.keys().next().map(Spanned::span), agent),
            ("files", self.files.values().next().map(Spanned::span), agent),
            ("turns", self.turns.first().map(Spanned::span), agent),
            ("options", self.options.first().map(Spanned::span), ask),
            ("fields", self.fields.first().map(|field| field.name.span()), ask),
            ("max_rounds", self.max_rounds.as_ref().map(Spanned::span), until),
            ("repeat_from", self.repeat_from.as_ref().map(Spanned::span), until),
            ("in_a_row", self.in_a_row.as_ref().map(Spanned::span), until),
        ];
        for (key, span, (needed, is_there)) in keys {
            if let Some(span) = span.filter(|_| !is_there) {
                let fault =
                    format!("`{key}` means nothing in stage `{name}`, which has no `{needed}`");
                let remedy = format!("remove it, or move it to a stage with `{needed}`");
                let remedy = if needed == "until" { "add that, or remove this" } else { &remedy };
                return Err(source.error(span, format!("{fault}: {remedy}")));
            }
        }
        Ok(())
    }

    pub(crate) fn lacks_action(&self, source: &Source) -> FileError {
        let remedy = "add `agent = …`, or `ask` or `approve` for a person";
        source.error(self.name.span(), format!("the key `agent` is missing: {remedy}"))
    }
}

impl FlowDocument {
    /// Its namespace and key. By default they are `flow`, and the name of the file at `path`.
    pub(crate) fn name(&self, path: &std::path::Path) -> (String, String) {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let stem = Some(stem.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("flow");
        let ns = self.ns.as_ref().map_or("flow", |ns| ns.get_ref());
        (ns.to_owned(), self.key.as_ref().map_or(stem, |key| key.get_ref()).to_owned())
    }
}
