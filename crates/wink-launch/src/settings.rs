//! What a caller may choose for a run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::Limits;

use crate::{LaunchError, Result};

/// The choices for one run. Each that is set beats what a stored run remembers, which beats the
/// definition and the environment.
///
/// ```
/// use wink_launch::RunSettings;
///
/// let settings = RunSettings::new().with_model("ollama:qwen3").with_allowed_tools(["grep"]);
/// let json = r#"{"model": "ollama:qwen3", "allowed_tools": ["grep"]}"#;
/// assert_eq!(serde_json::from_str::<RunSettings>(json)?, settings);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, derive_more::Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct RunSettings {
    /// A model such as `openai:MODEL`, or a harness such as `codex:MODEL`. The last resort is the
    /// variable `WINK_MODEL`.
    pub model: Option<String>,
    /// The server of that model, and of any other from the same provider.
    #[debug(skip)]
    pub base_url: Option<String>,
    /// Whether a harness may use the user's existing login, in place of a key.
    pub login: bool,
    /// Which overrides to apply. The default is `latest`.
    pub tag: Option<String>,
    /// The folder of overrides. The default is `.wink/overrides` at the top of the repository.
    pub overrides: Option<PathBuf>,
    /// A folder to mount at the root of the workspace.
    pub workspace: Option<PathBuf>,
    /// The only tools that the run and its children may call.
    pub allowed_tools: Option<Vec<String>>,
    /// The tools whose calls are [approved in advance](wink_runtime::Run::approve_tools). A stored run does
    /// not remember this.
    pub approved_tools: Vec<String>,
    /// Limits that replace the definition's. Those that are not set stay as they are.
    pub limits: Limits,
    /// How many attempts to make, in place of the definition's number. With 1, the run does the task itself.
    pub attempts: Option<u32>,
    /// Whether a stored run goes on even if its definition has changed.
    pub accept_changes: bool,
}

impl RunSettings {
    /// Settings that choose nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`model`](Self::model).
    pub fn with_model(self, name: impl Into<String>) -> Self {
        Self { model: Some(name.into()), ..self }
    }

    /// Sets [`base_url`](Self::base_url).
    pub fn with_base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Sets [`tag`](Self::tag).
    pub fn with_tag(self, tag: impl Into<String>) -> Self {
        Self { tag: Some(tag.into()), ..self }
    }

    /// Sets [`overrides`](Self::overrides).
    pub fn with_overrides(self, folder: impl Into<PathBuf>) -> Self {
        Self { overrides: Some(folder.into()), ..self }
    }

    /// Sets [`workspace`](Self::workspace).
    pub fn with_workspace(self, folder: impl Into<PathBuf>) -> Self {
        Self { workspace: Some(folder.into()), ..self }
    }

    /// Sets [`allowed_tools`](Self::allowed_tools).
    pub fn with_allowed_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed_tools: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets [`approved_tools`](Self::approved_tools).
    pub fn with_approved_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { approved_tools: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets [`limits`](Self::limits).
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets [`attempts`](Self::attempts).
    pub fn with_attempts(self, count: u32) -> Self {
        Self { attempts: Some(count), ..self }
    }

    /// Fails if one of the fields `names` is set, since `target` would pass over it.
    pub(crate) fn refuse(&self, names: &[&'static str], target: &'static str) -> Result<()> {
        let given = serde_json::to_value(self).map_err(std::io::Error::other)?;
        let unset = json!(Self::default());
        let name = names.iter().find(|name| given[name] != unset[name]);
        name.map_or(Ok(()), |&name| Err(LaunchError::UnusedSetting { name, target }))
    }
}
