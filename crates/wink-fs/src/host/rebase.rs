//! Finding what is left to write, when earlier work of the same run may have been applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::preflight;
use crate::{ChangeSet, FileChange, Origin, Version};

/// The net effect of `commits`, oldest first, for [`apply`](super::apply) to write.
///
/// A file that the host has as one of the commits left it is changed from there, and not from its
/// original. So what an earlier `apply` wrote is no conflict, and is undone if the run undid it.
pub fn rebase(origin: &Origin, commits: &[ChangeSet]) -> ChangeSet {
    let mut histories = BTreeMap::<_, Vec<_>>::new();
    for change in commits.iter().flat_map(ChangeSet::files) {
        histories.entry(&change.path).or_default().push(change);
    }
    let changes = histories.values().filter_map(|history| outstanding(origin, history));
    let files = changes.map(|change| (Arc::clone(&change.path), change)).collect();
    ChangeSet { files, ..ChangeSet::default() }
}

/// What takes one file from where the host has it to the end of its `history`.
fn outstanding(origin: &Origin, history: &[&FileChange]) -> Option<FileChange> {
    let first = *history.first()?;
    let last = *history.last()?;
    if history.len() == 1 {
        return Some(last.clone());
    }
    let found = preflight::current(origin, last);
    let contents = |version: Option<&Version>| version.map(|v| (v.digest, v.is_link()));
    let versions = || [first.before()].into_iter().chain(history.iter().map(|c| c.after()));
    // The user may have changed its mode since.
    let held = (versions().find(|version| *version == found.as_ref()))
        .or_else(|| versions().find(|version| contents(*version) == contents(found.as_ref())));
    match held.filter(|held| *held != last.after()) {
        Some(held) => Some(FileChange { before: held.cloned(), ..last.clone() }),
        None => last.following(Some(first)),
    }
}
