//! The keys of a flow file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::document::{Limits, Mount, Param};
use crate::tables::sandbox::Sandbox;
use crate::tables::verify::Verify;
use crate::values::{Name, Spanned};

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
pub(crate) struct Entry {
    /// Letters, digits, _ and -.
    pub(crate) name: Name,
    /// An agent file.
    pub(crate) agent: Spanned<PathBuf>,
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
