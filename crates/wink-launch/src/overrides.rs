//! Finding and applying the overrides of a tag.

use std::path::Path;

use serde_json::Value;
use wink_prompt::overrides::Overrides;
use wink_prompt::overrides::{DEFAULT_TAG, FolderOverrides, Overridden, OverrideId, OverrideStore};
use wink_runtime::{Agent, StageOverrides};

use crate::{Definition, LaunchError, Result, RunSettings};

/// A definition with the overrides of a tag applied.
#[derive(Debug)]
#[non_exhaustive]
pub struct AppliedOverrides {
    /// The agent that results.
    pub agent: Agent<Value>,
    /// The prompt and the tag.
    pub id: OverrideId,
    /// The entries that were found.
    pub overrides: Overrides,
    /// What they changed, and which are stale.
    pub report: Overridden<Value>,
    /// The same for each stage of a flow file.
    pub stages: Vec<Self>,
}

impl Definition {
    /// Where the overrides that `settings` select are kept.
    ///
    /// # Errors
    ///
    /// Fails if the tag is malformed.
    pub fn override_store(&self, settings: &RunSettings) -> Result<(FolderOverrides, OverrideId)> {
        let id =
            OverrideId::new(self.agent().prompt(), settings.tag.as_deref().unwrap_or(DEFAULT_TAG))?;
        if let Some(root) = &settings.overrides {
            return Ok((FolderOverrides::new(root), id));
        }
        // The current folder may be somebody else's repository, so a file's own folder decides.
        let file = self.file().map(|file| std::path::absolute(file.path())).transpose()?;
        let folder = file.as_deref().and_then(Path::parent).unwrap_or(Path::new("."));
        Ok((FolderOverrides::discover(folder)?, id))
    }

    /// Applies the overrides that `settings` select. A stale entry is skipped.
    ///
    /// # Errors
    ///
    /// Fails if the folder or the tag is unknown, or an entry is malformed.
    pub fn apply_overrides(&self, settings: &RunSettings) -> Result<AppliedOverrides> {
        if let Some(folder) = settings.overrides.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(LaunchError::NoOverridesFolder(folder.clone()));
        }
        self.apply(settings, false)
    }

    fn apply(&self, settings: &RunSettings, is_stage: bool) -> Result<AppliedOverrides> {
        let (store, id) = self.override_store(settings)?;
        // The stages of a flow in Rust are not known until it runs.
        let is_rust_flow = self.agent().is_flow() && self.file().is_none();
        let listed = if is_rust_flow { store.list(id.tag())? } else { Vec::new() };
        // A flow's tag need only be known to one of its stages.
        let mut is_optional = is_stage || !listed.is_empty();
        let mut of_stages = StageOverrides::new(listed);
        let mut stages = Vec::new();
        for (stage, definition) in self.stages() {
            let applied = definition.apply(settings, true)?;
            is_optional |= !applied.overrides.is_empty();
            of_stages = of_stages.with_stage(&stage.name, applied.overrides.clone());
            stages.push(applied);
        }
        let overrides = match store.load(&id)? {
            Some(overrides) => overrides,
            None if is_optional => Overrides::new(&id, store.origin(&id)),
            None => store.resolve(&id)?,
        };
        let (agent, report) = self.agent().with_overrides(&overrides)?;
        let agent = agent.with_stage_overrides(of_stages);
        Ok(AppliedOverrides { agent, id, overrides, report, stages })
    }
}

impl AppliedOverrides {
    /// Itself, and then its stages.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.stages)
    }

    /// The folder in which the overrides were found, if there are any.
    pub(crate) fn root(&self) -> Option<&Path> {
        self.all().find_map(|applied| {
            let file = Some(Path::new(applied.overrides.origin())).filter(|file| file.exists())?;
            file.ancestors().nth(applied.id.to_string().split('/').count())
        })
    }
}
