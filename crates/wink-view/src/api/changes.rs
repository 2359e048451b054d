//! File changes as the page draws them, and the deferred calls that go with a run's.

use serde_json::{Value, json};
use wink_core::RunId;
use wink_fs::{ChangeSet, FileChange, Hunk, Mode};
use wink_journal::Store;
use wink_runtime::StoredRun;
use wink_verify::Proof;

use super::Result;
use crate::Viewer;

/// The most of one patch that the page is sent.
const MAX_PATCH_BYTES: usize = 512 << 10;

pub(super) async fn of_id(viewer: &Viewer, id: &RunId) -> Result<Value> {
    let store = viewer.store()?;
    of_run(&StoredRun::load(&store, id).await?, &store).await
}

pub(super) async fn of_run(run: &StoredRun, store: &dyn Store) -> Result<Value> {
    let proof = Proof::of(run);
    // A proof is of the run's own hunks, and those of a stage lie on top of earlier stages'.
    let files = files(&run.own_changes(), proof.as_ref());
    Ok(json!({
        "files": files,
        "inherited": self::files(&run.initial_changes(), None),
        "deferred": run.deferred(store).await?,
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
            let lines = whole_lines(hunk.lines(), left);
            omitted += hunk.lines().len() - lines.len();
            if left > 0 {
                shown.push(json!({"header": hunk.header(), "lines": text(lines), "proof": proof}));
            }
            left = left.saturating_sub(size(hunk));
        }
        json!({
            "path": change.path(), "change": change.kind().to_string(),
            "hunks": shown, "omitted_bytes": omitted,
            "is_link": change.after().or(change.before()).is_some_and(|it| it.mode() == Mode::Symlink),
        })
    };
    files.iter().map(file).collect()
}

/// As many of `lines` as fit in `bytes`.
fn whole_lines(lines: &[u8], bytes: usize) -> &[u8] {
    let fitting = &lines[..lines.len().min(bytes)];
    &fitting[..fitting.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)]
}

/// A byte that is not UTF-8 is spelt out, so that two such bytes differ.
fn text(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .flat_map(|it| [it.valid().to_owned(), it.invalid().escape_ascii().to_string()])
        .collect()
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
