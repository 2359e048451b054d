//! Choosing among the attempts that have passed.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select;
use serde_json::Value;
use wink_core::Clock;
use wink_fs::{ChangeSet, FileChange};
use wink_runtime::children::Parent;
use wink_runtime::{Outcome, SystemClock};

use crate::{Prover, Verification};

/// The smallest of `passed` whose patch is proven in the time that is left, or else the smallest. An attempt that changed
/// nothing, or whose answer was forced, comes after the others. Of equals, the earlier wins.
pub(super) async fn best(
    prover: &Prover,
    parent: &Parent,
    mut passed: Vec<Outcome<Value>>,
) -> Option<Outcome<Value>> {
    passed.sort_by_cached_key(|outcome| {
        let changes = changes(outcome);
        (!changes.changes_files(), outcome.summary().cut_short.is_some(), size(&changes))
    });
    let mut patches: Vec<_> = passed.iter().map(changes).enumerate().collect();
    patches.retain(|(_, changes)| changes.changes_files());
    patches.dedup_by(|a, b| a.1 == b.1);

    // The choice needs only the results before and after.
    let prover = prover.clone().with_max_time(Duration::ZERO);
    let first_proven = async {
        for (at, changes) in patches.iter().filter(|_| patches.len() > 1) {
            let vouched = Verification::of(&passed[*at]);
            let proof = prover.prove_vouched(parent.first_files(), changes, vouched).await;
            if proof.is_ok_and(|proof| proof.is_proven()) {
                return Some(*at);
            }
        }
        None
    };
    let out_of_time = async {
        match parent.time_left().await {
            Ok(Some(left)) => SystemClock.sleep(left).await,
            _ => std::future::pending().await,
        }
        None
    };
    let best = select(out_of_time.boxed(), first_proven.boxed()).await.factor_first().0;
    passed.into_iter().nth(best.unwrap_or_default())
}

fn changes(outcome: &Outcome<Value>) -> ChangeSet {
    outcome.workspace().changes().only(|_| true)
}

/// The lines that it adds or removes, and then their bytes. A hunk without text counts as a line.
fn size(changes: &ChangeSet) -> (usize, usize) {
    let hunks = changes.files().flat_map(FileChange::hunks);
    hunks.fold((0, 0), |(lines, bytes), hunk| {
        let all = hunk.lines().split(|byte| *byte == b'\n');
        let edited: Vec<_> = all.filter(|line| matches!(line.first(), Some(b'+' | b'-'))).collect();
        (lines + edited.len().max(1), bytes + edited.iter().map(|line| line.len()).sum::<usize>())
    })
}
