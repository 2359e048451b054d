//! The optimizations in a store, and what each candidate changes.

use serde_json::{Value, json};
use wink_core::RunId;
use wink_evals::optimize::Optimization;

use super::{Error, Result, text};
use crate::Viewer;

pub(super) async fn all(viewer: &Viewer) -> Result<Value> {
    Ok(json!(Optimization::list(&viewer.store()?).await?))
}

pub(super) async fn one(viewer: &Viewer, id: &RunId) -> Result<Value> {
    let found = Optimization::load(&viewer.store()?, id).await?;
    let mut object = json!(found);
    object["section_names"] = (0..found.sections.len()).map(|at| found.section_name(at)).collect();
    Ok(object)
}

/// How the candidate at the place `at` differs from its parent, and from the original.
pub(super) async fn diffs(viewer: &Viewer, id: &RunId, at: usize) -> Result<Value> {
    let found = Optimization::load(&viewer.store()?, id).await?;
    let candidate = found
        .candidates
        .get(at)
        .ok_or_else(|| Error::NotFound(format!("`{id}` has no candidate {at}")))?;
    let from = |other: usize| {
        let pairs = found.texts(other).into_iter().zip(found.texts(at)).enumerate();
        let diffs = pairs.filter(|(_, (old, new))| old != new).map(|(section, (old, new))| {
            json!({"section": found.section_name(section), "diff": text::hunks(old, new)})
        });
        diffs.collect::<Value>()
    };
    Ok(json!({"parent": from(candidate.parent.unwrap_or(0)), "original": from(0)}))
}
