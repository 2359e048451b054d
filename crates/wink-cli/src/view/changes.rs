//! File changes as the page draws them, and the deferred calls that go with a run's.

use serde_json::{Value, json};
use wink_agents::RunId;
use wink_agents::fs::{ChangeSet, FileChange, Hunk};
use wink_agents::runtime::StoredRun;
use wink_agents::verify::Proof;

use crate::Result;
use crate::args::Global;
use crate::commands::verb;

/// The most of one patch that the page is sent.
const MAX_PATCH_BYTES: usize = 512 << 10;

pub(super) async fn of_run(global: &Global, id: &RunId) -> Result<Value> {
    let store = global.existing_store()?;
    let run = StoredRun::load(&store, id).await?;
    let proof = Proof::of(&run);
    // A proof is of the run's own hunks, and those of a stage lie on top of earlier stages'.
    let files = files(&run.own_changes(), proof.as_ref());
    let deferred = run.deferred(&store).await?.into_iter().map(|it| {
        json!({
            "number": it.number, "tool": it.call.tool, "arguments": it.call.arguments,
            "status": it.status, "result": it.result,
        })
    });
    Ok(json!({
        "files": files,
        "inherited": self::files(&run.initial_changes(), None),
        "deferred": deferred.collect::<Value>(),
        "withheld": run.withholds_calls().map(|why| why.to_string()),
    }))
}

/// Every file of `changes`, with what `proof` says of its hunks. Only the longest are cut.
pub(super) fn files(changes: &ChangeSet, proof: Option<&Proof>) -> Value {
    let files: Vec<_> = changes.files().map(|change| (change, change.hunks())).collect();
    let share = share(files.iter().map(|(_, hunks)| hunks.iter().map(size).sum()).collect());
    let mut proofs = proof.into_iter().flat_map(|proof| &proof.hunks);
    let file = |(change, hunks): &(&FileChange, Vec<Hunk>)| {
        let (mut left, mut omitted, mut shown) = (share, 0, Vec::new());
        for hunk in hunks {
            let proof = proofs.next();
            let lines = &hunk.lines()[..hunk.lines().len().min(left)];
            omitted += hunk.lines().len() - lines.len();
            if left > 0 {
                let lines = String::from_utf8_lossy(lines);
                shown.push(json!({"header": hunk.header(), "lines": lines, "proof": proof}));
            }
            left = left.saturating_sub(size(hunk));
        }
        json!({
            "path": change.path(), "change": verb(change), "hunks": shown, "omitted_bytes": omitted,
        })
    };
    files.iter().map(file).collect()
}

fn size(hunk: &Hunk) -> usize {
    hunk.header().len() + hunk.lines().len()
}

/// The most bytes that each of the files with these `sizes` may have. What a short one leaves goes to
/// the others.
fn share(mut sizes: Vec<usize>) -> usize {
    sizes.sort_unstable();
    let mut left = MAX_PATCH_BYTES;
    for (at, size) in sizes.iter().enumerate() {
        let even = left / (sizes.len() - at);
        if *size > even {
            return even;
        }
        left -= size;
    }
    MAX_PATCH_BYTES
}
