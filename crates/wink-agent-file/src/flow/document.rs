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
    /// The flow's namespace, in lower case. Default: `flow`.
    pub(crate) ns: Option<Name>,
    /// The flow's name within its namespace. Default: the file's name.
    pub(crate) key: Option<Name>,
    /// The model for stages whose agents name none.
    pub(crate) model: Option<Name>,
    /// Fallback models for stages whose agents name none.
    #[serde(default)]
    pub(crate) fallback_models: Vec<String>,
    /// How many stages may run at once. Default: 8.
    pub(crate) max_concurrent: Option<NonZeroUsize>,
    /// Globs of new files that stages pass to each other, and that are left out of the flow's
    /// changes.
    #[serde(default)]
    pub(crate) scratch: Vec<Name>,
    /// Named values that the flow is given.
    #[serde(default)]
    pub(crate) params: BTreeMap<Name, Param>,
    /// Limits on all stages together.
    #[serde(default)]
    pub(crate) limits: Limits,
    /// If set, every mount must be inside one of these folders.
    #[serde(default)]
    pub(crate) allowed_roots: Vec<PathBuf>,
    /// The workspace that the stages share. Default: the stages' own mounts, which must agree.
    #[serde(default)]
    pub(crate) mounts: Vec<Spanned<Mount>>,
    /// The flow's stages, at most 1000. Each has one of `agent`, `ask` and `approve`. Stages that
    /// do not depend on each other run at once.
    pub(crate) stages: Spanned<Vec<Entry>>,
    /// A contract that must pass before the flow completes.
    pub(crate) verify: Option<Verify>,
    /// The sandbox for that contract's checks.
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
    /// The stage's name, made of ASCII letters, digits, `_` and `-`.
    pub(crate) name: Name,
    /// The path of the agent file that the stage runs.
    pub(crate) agent: Option<Spanned<PathBuf>>,
    /// A question for a person. The answer is the stage's output.
    pub(crate) ask: Option<Name>,
    /// Up to 50 answers to `ask`, of which the person chooses one.
    #[serde(default)]
    pub(crate) options: Vec<Name>,
    /// Up to 20 fields that make `ask` a form. The stage's output is then an object.
    #[serde(default)]
    pub(crate) fields: Vec<FieldEntry>,
    /// A request for a person's approval. The stage's output is true or false.
    pub(crate) approve: Option<Name>,
    /// The stage's model. It overrides `--model` and the agent's own model.
    pub(crate) model: Option<String>,
    /// The stages that must finish first. This stage gets their files.
    #[serde(default)]
    pub(crate) needs: Vec<Name>,
    /// Values for the agent's params. `${STAGE.output}` inserts an earlier stage's result.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub(crate) params: BTreeMap<Name, Spanned<toml::Value>>,
    /// Extra files for this stage only, each as a path and a template of its text.
    #[serde(default)]
    pub(crate) files: BTreeMap<String, Name>,
    /// Further user messages, each sent after the agent has answered the last.
    #[serde(default)]
    pub(crate) turns: Vec<Name>,
    /// Shortens each `${STAGE.transcript}` to about this many tokens. Default: no limit.
    pub(crate) transcript_tokens: Option<NonZeroUsize>,
    /// The stage is skipped unless this condition is true, such as `${STAGE.output.KEY}`,
    /// `not ${PARAM}` or `${STAGE.output} == word`.
    #[schemars(with = "Option<String>")]
    pub(crate) when: Option<Spanned<toml::Value>>,
    /// The stage repeats, keeping its files, until this condition is true. It is written like
    /// `when`.
    #[schemars(with = "Option<String>")]
    pub(crate) until: Option<Spanned<toml::Value>>,
    /// The flow fails if `until` needs more rounds than this, from 1 to 1000. `until` requires it.
    #[schemars(with = "Option<u32>", range(min = 1, max = MAX_ROUNDS))]
    pub(crate) max_rounds: Option<Spanned<toml::Value>>,
    /// The earlier stage at which each round begins. Default: this stage.
    pub(crate) repeat_from: Option<Name>,
    /// How many consecutive rounds must satisfy `until`. Default: 1.
    #[schemars(with = "Option<u32>", range(min = 1, max = MAX_ROUNDS))]
    pub(crate) in_a_row: Option<Spanned<toml::Value>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as `{ name = \"city\" }`")]
pub(crate) struct FieldEntry {
    /// The field's key in the output.
    pub(crate) name: Name,
    /// The question that the person sees. Default: the name.
    pub(crate) label: Option<Name>,
    /// The answers to choose from. Default: any text.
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
