//! A stored run, with the settings that it keeps in its labels.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use wink_core::Limits;
use wink_journal::{Store, is_imported};
use wink_runtime::StoredRun;

use crate::versions::{PINNED_LABEL, Version};
use crate::{LaunchError, Result, RunSettings, Untrusted};

/// Labels that only some runs have, or that the runtime or a worker reads, now or in stored runs of the
/// first release.
const OTHER_RESERVED: [&str; 6] =
    ["experiment", "request", "allowed_tools", "fork_limits", "wink.attempts", PINNED_LABEL];

/// What a run remembers of how it was launched. Each field is one of its labels, so the serde form
/// is permanent. A run that no launcher started has none.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SavedSettings {
    /// The absolute path of its agent file, unless it was written in Rust.
    pub agent_file: Option<String>,
    /// Its model's server, without a login or a query.
    pub base_url: Option<String>,
    /// Whether a vendor's program had the user's login.
    pub login: Option<bool>,
    /// Its tag.
    pub tag: Option<String>,
    /// The folder in which its overrides were found.
    pub overrides: Option<String>,
    /// How many attempts it makes, if it makes several.
    #[serde(rename = "wink.attempts", skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    /// Whether a flow's model was chosen for all its stages.
    pub(crate) is_model_forced: Option<bool>,
    /// The definition's limits, to tell later which of them its author has changed.
    pub(crate) agent_limits: Option<Limits>,
    /// To tell later whether only its overrides have changed.
    #[serde(rename = "wink.version")]
    pub(crate) version: Option<Version>,
}

impl SavedSettings {
    /// Checks `labels` that come from outside, such as those of a queued request.
    ///
    /// # Errors
    ///
    /// Fails if one would choose what a resumption runs, or where it sends a key.
    pub fn check_labels(labels: &Map<String, Value>) -> Result<()> {
        let own = Self::default().labels();
        let is_reserved =
            |name: &&String| own.contains_key(*name) || OTHER_RESERVED.contains(&name.as_str());
        let reserved = labels.keys().find(is_reserved);
        reserved.map_or(Ok(()), |name| Err(LaunchError::ReservedLabel(name.clone())))
    }

    pub(crate) fn labels(&self) -> Map<String, Value> {
        serde_json::from_value(json!(self)).unwrap_or_default()
    }
}

/// A stored run, and how it was launched.
#[derive(Debug)]
#[non_exhaustive]
pub struct SavedRun {
    /// The run.
    pub run: StoredRun,
    /// What it remembers.
    pub settings: SavedSettings,
    /// Whether somebody else may have written it. It then has no say in where a key goes.
    pub is_imported: bool,
}

impl SavedRun {
    pub(crate) async fn new(run: StoredRun, store: &dyn Store) -> Result<Self> {
        let id = &run.summary().id;
        // A store that git tracks came with the repository.
        let is_imported =
            is_imported(store, id).await? || store.local_path().is_some_and(wink_fs::is_tracked);
        let settings = SavedSettings::deserialize(run.labels());
        let settings = settings.map_err(|source| LaunchError::Label { run: id.clone(), source })?;
        Ok(Self { run, settings, is_imported })
    }

    /// Its model. A request that was cancelled in its queue leaves a run with none.
    pub(crate) fn model(&self) -> Option<&str> {
        Some(self.run.summary().model.as_str()).filter(|name| !name.is_empty())
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.model().is_some()
    }

    pub(crate) fn uses_login(&self) -> bool {
        self.settings.login == Some(true) && !self.is_imported
    }

    /// Fails if the run is imported, and `what` would be used on its word alone.
    pub(crate) fn check_trusted(&self, what: Untrusted) -> Result<()> {
        let run = self.run.summary().id.clone();
        if self.is_imported { Err(LaunchError::Untrusted { run, what }) } else { Ok(()) }
    }

    /// `given`, with the run's own tag and folder of overrides where it names none.
    pub(crate) fn with_own_tag(&self, given: &RunSettings) -> RunSettings {
        let mut settings = given.clone();
        let folder = self.settings.overrides.as_ref().map(PathBuf::from).filter(|it| it.is_dir());
        settings.tag = settings.tag.or_else(|| self.settings.tag.clone());
        settings.overrides = settings.overrides.or(folder);
        settings
    }
}
