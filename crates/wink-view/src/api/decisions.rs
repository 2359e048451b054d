//! Who decided what for a run, and when.

use serde_json::{Value, json};
use wink_runtime::{Decision, RecordedDecision, StoredRun};

use crate::Viewer;

/// Only the root of a tree records who decided, so a child's decisions are read from there.
pub(super) async fn of_run(viewer: &Viewer, run: &StoredRun) -> Value {
    let summary = run.summary();
    let may_have_any = !(run.decision_log().is_empty() && summary.pending.is_empty());
    if let Some(parent) = summary.child_of().filter(|_| may_have_any)
        && let Ok(root) = viewer.launcher.load_root(parent).await
    {
        let own = run.decision_log().iter().map(|it| &it.request).chain(&summary.pending);
        let ids: Vec<_> = own.map(|request| &request.id).collect();
        let log = root.run.decision_log().iter().filter(|it| ids.contains(&&it.request.id));
        return log.map(shown).collect();
    }
    run.decision_log().iter().map(shown).collect()
}

fn shown(RecordedDecision { request, decision, by, at, .. }: &RecordedDecision) -> Value {
    let (status, said) = match decision {
        Decision::AllowWith(arguments) => ("approved_with_edits", arguments.clone()),
        Decision::AllowTool => ("approved_always", Value::Null),
        Decision::Deny(reason) => ("denied", reason.as_str().into()),
        Decision::DenyTool(reason) => ("denied_always", reason.as_str().into()),
        Decision::Answer(answer) => ("answered", answer.clone()),
        _ => ("approved", Value::Null),
    };
    json!({
        "tool": request.tool, "arguments": request.arguments, "question": request.question,
        "status": status, "said": said, "by": by, "at": at,
    })
}
