//! What a run's contract has said: before its work, after each claim to be done, and in its proof.

use serde_json::{Value, json};
use wink_core::RunId;
use wink_runtime::StoredRun;
use wink_verify::{Baseline, Proof, Verification};

use super::Result;
use crate::Viewer;

pub(super) async fn of_id(viewer: &Viewer, id: &RunId) -> Result<Value> {
    Ok(of_run(viewer, &StoredRun::load(&viewer.store()?, id).await?))
}

pub(super) fn of_run(viewer: &Viewer, run: &StoredRun) -> Value {
    let id = &run.summary().id;
    let can_prove = run.own_changes().changes_files() && verifications(run).next().is_some();
    let proof = Proof::of(run).map(|proof| {
        let mut shown = json!(proof);
        shown["verdict"] = proof.verdict().into();
        shown["is_proven"] = proof.is_proven().into();
        shown
    });
    json!({
        "verifications": verifications(run).map(|(_, it)| it).collect::<Value>(),
        "proof": proof,
        "prove": can_prove.then(|| viewer.command_line(format_args!("prove {id}"))),
    })
}

/// The baseline and each later verification, with the step that it followed.
pub(super) fn verifications(run: &StoredRun) -> impl Iterator<Item = (u32, Value)> {
    let baseline = run.logged().last().map(|(_, Baseline(it))| (0, true, it));
    let later = run.logged::<Verification>().map(|(step, it)| (step, false, it));
    baseline.into_iter().chain(later).map(|(step, is_baseline, it)| {
        let shown = json!({
            "step": step, "is_baseline": is_baseline, "result": it.result, "checks": it.checks,
            "line": it.report.result_line, "before": (!is_baseline).then(|| it.before_line()),
        });
        (step, shown)
    })
}
