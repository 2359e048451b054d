//! Finding and applying the overrides of a tag.

use std::path::Path;

use serde_json::{Value, json};
use wink_core::Digest;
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
    /// A hash of all the entries.
    pub(crate) digest: Digest,
}

/// The override files of a tag, read and not yet applied.
pub(crate) struct FoundOverrides {
    pub(crate) id: OverrideId,
    own: Overrides,
    /// For a flow in Rust, those of every prompt.
    listed: Vec<Overrides>,
    stages: Vec<Self>,
}

impl Definition {
    /// Where the overrides that `settings` select are kept.
    ///
    /// # Errors
    ///
    /// Fails if the tag is malformed.
    pub fn override_store(&self, settings: &RunSettings) -> Result<(FolderOverrides, OverrideId)> {
        let id = self.override_id(settings)?;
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
        self.find_overrides(settings)?.apply(self)
    }

    pub(crate) fn override_id(&self, settings: &RunSettings) -> Result<OverrideId> {
        Ok(OverrideId::new(self.agent().prompt(), settings.tag.as_deref().unwrap_or(DEFAULT_TAG))?)
    }

    pub(crate) fn find_overrides(&self, settings: &RunSettings) -> Result<FoundOverrides> {
        if let Some(folder) = settings.overrides.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(LaunchError::NoOverridesFolder(folder.clone()));
        }
        self.find(settings, false)
    }

    fn find(&self, settings: &RunSettings, is_stage: bool) -> Result<FoundOverrides> {
        let (store, id) = self.override_store(settings)?;
        // The stages of a flow in Rust are not known until it runs.
        let is_rust_flow = self.agent().is_flow() && self.file().is_none();
        let listed = if is_rust_flow { store.list(id.tag())? } else { Vec::new() };
        let stages = self.stages().map(|(_, definition)| definition.find(settings, true));
        let stages = stages.collect::<Result<Vec<_>>>()?;
        // A flow's tag need only be known to one of its stages.
        let is_optional =
            is_stage || !listed.is_empty() || stages.iter().any(|stage| !stage.own.is_empty());
        let own = match store.load(&id)? {
            Some(overrides) => overrides,
            None if is_optional => Overrides::new(&id, store.origin(&id)),
            None => store.resolve(&id)?,
        };
        Ok(FoundOverrides { id, own, listed, stages })
    }

    /// Whether it or one of its stages has a file for the tag of `settings`, valid or not.
    pub(crate) fn has_override_file(&self, settings: &RunSettings) -> bool {
        self.override_store(settings).is_ok_and(|(store, id)| store.path(&id).exists())
            || self.stages().any(|(_, own)| own.has_override_file(settings))
    }
}

impl FoundOverrides {
    /// A hash of all the entries, which is the same wherever the files are.
    pub(crate) fn digest(&self) -> Digest {
        let files = std::iter::once(&self.own).chain(&self.listed).filter(|it| !it.is_empty());
        let files: Vec<_> = files.map(Overrides::to_json).collect();
        Digest::of_json(json!([files, self.stages.iter().map(Self::digest).collect::<Vec<_>>()]))
    }

    /// Applies them to the `definition` for which they were found.
    pub(crate) fn apply(self, definition: &Definition) -> Result<AppliedOverrides> {
        let digest = self.digest();
        let mut of_stages = StageOverrides::new(self.listed);
        let mut stages = Vec::new();
        for ((stage, definition), found) in definition.stages().zip(self.stages) {
            of_stages = of_stages.with_stage(&stage.name, found.own.clone());
            stages.push(found.apply(&definition)?);
        }
        let (agent, report) = definition.agent().with_overrides(&self.own)?;
        let agent = agent.with_stage_overrides(of_stages);
        Ok(AppliedOverrides { agent, id: self.id, overrides: self.own, report, stages, digest })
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
