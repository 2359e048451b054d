//! The optimizations in a store, and what each candidate changes.

use serde_json::{Value, json};
use wink_agents::RunId;
use wink_agents::evals::optimize::Optimization;

use crate::args::Global;
use crate::{Result, terminal};

pub(super) async fn all(global: &Global) -> Result<Value> {
    Ok(json!(Optimization::list(&global.existing_store()?).await?))
}

pub(super) async fn one(global: &Global, id: &RunId) -> Result<Value> {
    let found = Optimization::load(&global.existing_store()?, id).await?;
    let mut object = json!(found);
    object["section_names"] = (0..found.sections.len()).map(|at| found.section_name(at)).collect();
    Ok(object)
}

/// How the candidate at the place `at` differs from its parent, and from the original.
pub(super) async fn diffs(global: &Global, id: &RunId, at: usize) -> Result<Value> {
    let found = Optimization::load(&global.existing_store()?, id).await?;
    let candidate =
        found.candidates.get(at).ok_or_else(|| format!("`{id}` has no candidate {at}"))?;
    let from = |other: usize| {
        let pairs = found.texts(other).into_iter().zip(found.texts(at)).enumerate();
        let diffs = pairs.filter(|(_, (old, new))| old != new).map(|(section, (old, new))| {
            let diff = terminal::unified(old, new, ["before", "after"]);
            json!({"section": found.section_name(section), "diff": diff})
        });
        diffs.collect::<Value>()
    };
    Ok(json!({"parent": from(candidate.parent.unwrap_or(0)), "original": from(0)}))
}
