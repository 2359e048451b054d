//! Writing what an optimization found as the overrides of a tag.

use std::fs;
use std::path::PathBuf;

use wink_core::Digest;
use wink_evals::optimize::Optimization;
use wink_prompt::overrides::{OverrideError, OverrideStore, Overrides};

use crate::{Definition, Experiments, Result};

/// An override file that has the winner of an optimization.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct SavedOverrides {
    /// The file.
    pub path: PathBuf,
    /// Where its former text is kept, if it had other entries.
    pub backup: Option<PathBuf>,
}

impl Experiments {
    /// Checks that [`save_winner`](Self::save_winner) could use `tag`, before anything is spent.
    ///
    /// # Errors
    ///
    /// Fails if the tag is malformed or has a file that cannot be read, or if an entry of the usual tag is
    /// stale only in part.
    pub fn check_target_tag(&self, tag: &str) -> Result<()> {
        for definition in self.prompts() {
            let (store, id) = definition.override_store(&self.settings.clone().with_tag(tag))?;
            store.load(&id)?;
            let (_, usual) = definition.override_store(&self.settings)?;
            store.load(&usual)?.map(|it| without_stale(&definition, it)).transpose()?;
        }
        Ok(())
    }

    /// Writes the winner of `optimization` under `tag`, if it [has improved](Optimization::has_improved).
    /// The file has exactly the words that were measured: the usual tag's entries, and the winner's texts.
    /// A flow has one for each stage's agent.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be read or written.
    pub fn save_winner(
        &self,
        optimization: &Optimization,
        tag: &str,
    ) -> Result<Vec<SavedOverrides>> {
        let mut saved = Vec::new();
        for definition in self.prompts().into_iter().filter(|_| optimization.has_improved()) {
            let (store, usual) = definition.override_store(&self.settings)?;
            let (_, id) = definition.override_store(&self.settings.clone().with_tag(tag))?;
            let rewording = optimization.rewording(definition.agent());
            let base = store.load(&usual)?.map(|it| without_stale(&definition, it)).transpose()?;
            let path = store.path(&id);
            let is_known = saved.iter().any(|it: &SavedOverrides| it.path == path);
            if is_known || rewording.is_empty() && base.is_none() && !path.exists() {
                continue;
            }
            let mut backup = None;
            store.update(&id, &mut |overrides| {
                let former = overrides.clone();
                overrides.replace_entries(base.as_ref());
                rewording.write(definition.agent().prompt(), overrides)?;
                if !former.is_empty() && former != *overrides {
                    let copy =
                        path.with_extension(format!("{:.8}.bak", Digest::of(former.to_json())));
                    fs::copy(&path, &copy)
                        .map_err(|cause| OverrideError::new(copy.display(), cause))?;
                    backup = Some(copy);
                }
                Ok(())
            })?;
            saved.push(SavedOverrides { path, backup });
        }
        Ok(saved)
    }

    /// The definitions whose prompts a model sees.
    pub(crate) fn prompts(&self) -> Vec<Definition> {
        let stages: Vec<_> = self.definition.stages().map(|(_, own)| own).collect();
        if stages.is_empty() { vec![self.definition.clone()] } else { stages }
    }
}

/// `overrides` less the entries that have no effect, which would keep the new tag from being scored.
fn without_stale(definition: &Definition, mut overrides: Overrides) -> Result<Overrides> {
    let prompt = definition.agent().prompt();
    let report = prompt.with_overrides(&overrides)?;
    for stale in report.stale() {
        if report.changes().iter().all(|change| change.target != stale.target) {
            overrides.remove(&stale.target);
        }
    }
    prompt.with_overrides(&overrides)?.check_fresh(&overrides)?;
    Ok(overrides)
}
