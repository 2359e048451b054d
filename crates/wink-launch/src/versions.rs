//! The versions of a definition's overrides, which may be edited under a worker.
//!
//! The files are read for every run, and applied only when their entries are new.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::Digest;
use wink_prompt::overrides::OverrideId;

use crate::{AppliedOverrides, Definition, Experiments, Notice, Result, RunSettings};

/// The label in which a run keeps its [`Version`].
pub(crate) const VERSION_LABEL: &str = "wink.version";
/// The label in which an eval's request names the digest of the overrides that it measures.
pub(crate) const PINNED_LABEL: &str = "wink.pinned_overrides";

/// Past this many, the one that has been unused for longest is forgotten.
const MAX_VERSIONS: usize = 256;

/// What a run is on, with its definition and its overrides told apart.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) struct Version {
    definition: Digest,
    /// `None` once they have changed under the run, since a stage may still be on earlier ones.
    overrides: Option<Digest>,
}

impl Version {
    pub(crate) fn new(definition: &Definition, applied: &AppliedOverrides) -> Self {
        let stages = definition
            .stages()
            .map(|(stage, own)| (own.agent().prompt().fingerprint(), stage.file.programs_digest()));
        let parts = json!([definition.agent().prompt().fingerprint(), stages.collect::<Vec<_>>()]);
        Self { definition: Digest::of_json(parts), overrides: Some(applied.digest) }
    }

    /// The version of a run that was on `earlier`, and goes on with this one.
    pub(crate) fn after(self, earlier: Self) -> Self {
        Self { overrides: self.overrides.filter(|_| self.overrides == earlier.overrides), ..self }
    }

    /// Whether it differs from `earlier` in its overrides, and in nothing else.
    pub(crate) fn only_rewords(self, earlier: Self) -> bool {
        self.definition == earlier.definition && self.overrides != earlier.overrides
    }
}

#[derive(Debug, Default)]
pub(crate) struct Versions {
    /// The one that was read last is at the back.
    known: VecDeque<Arc<AppliedOverrides>>,
    /// For each tag that cannot be read, the fault that has had its notice.
    faults: HashMap<OverrideId, String>,
}

impl Versions {
    fn latest(&self, id: &OverrideId) -> Option<Arc<AppliedOverrides>> {
        self.known.iter().rfind(|it| it.id == *id).cloned()
    }

    /// Makes `applied` the latest of its tag.
    fn remember(&mut self, applied: Arc<AppliedOverrides>) {
        self.faults.remove(&applied.id);
        self.known.retain(|it| it.id != applied.id || it.digest != applied.digest);
        if self.known.len() >= MAX_VERSIONS {
            self.known.pop_front();
        }
        self.known.push_back(applied);
    }
}

impl Experiments {
    /// The usual settings, with `tag` if there is one.
    pub(crate) fn settings_with(&self, tag: Option<&str>) -> RunSettings {
        tag.into_iter().fold(self.settings.clone(), RunSettings::with_tag)
    }

    /// The overrides of `tag`, or else of the usual one, as they are on disk now.
    pub(crate) fn overrides(&self, tag: Option<&str>) -> Result<Arc<AppliedOverrides>> {
        let found = self.definition.find_overrides(&self.settings_with(tag))?;
        let applied = if let Some(known) = self.version(&found.id, found.digest()) {
            known
        } else {
            let applied = found.apply(&self.definition)?;
            self.launcher.notify_stale(&applied);
            Arc::new(applied)
        };
        self.versions.lock().remember(Arc::clone(&applied));
        Ok(applied)
    }

    /// As [`overrides`](Self::overrides), but while a file is invalid, the last version that was valid.
    pub(crate) fn last_valid_overrides(&self, tag: Option<&str>) -> Result<Arc<AppliedOverrides>> {
        self.overrides(tag).or_else(|error| {
            let id = self.definition.override_id(&self.settings_with(tag))?;
            let mut versions = self.versions.lock();
            let Some(latest) = versions.latest(&id) else { return Err(error) };
            let earlier = versions.faults.insert(id, error.to_string());
            drop(versions);
            if earlier != Some(error.to_string()) {
                (self.launcher.notify)(Notice::InvalidOverrides(&error));
            }
            Ok(latest)
        })
    }

    /// The overrides of `id` that had `digest`, if they have been read.
    pub(crate) fn version(&self, id: &OverrideId, digest: Digest) -> Option<Arc<AppliedOverrides>> {
        self.versions.lock().known.iter().find(|it| it.id == *id && it.digest == digest).cloned()
    }
}
