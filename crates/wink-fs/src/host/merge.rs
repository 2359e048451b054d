//! Merging a run's changes with the edits that the host has had since.

use std::collections::HashMap;

use super::preflight;
use crate::{ChangeSet, FileChange, Origin, Version};

/// `changes`, with each text file that has been edited on the host merged three ways.
///
/// A file whose edits overlap stays as it is, so [`apply`](super::apply) names it as a conflict and
/// writes nothing.
#[must_use]
pub fn merge(origin: &Origin, changes: &ChangeSet) -> ChangeSet {
    let mut merged = changes.clone();
    for change in merged.files.values_mut() {
        if let Some(clean) = merge_file(origin, change) {
            *change = clean;
        }
    }
    merged
}

fn merge_file(origin: &Origin, change: &FileChange) -> Option<FileChange> {
    let (before, after) = change.before().zip(change.after())?;
    let current = preflight::current(origin, change)?;
    let is_text = |version: &Version| !version.is_link() && !version.bytes().contains(&0);
    let is_edited = current.digest != before.digest && current.digest != after.digest;
    if !is_edited || ![before, after, &current].into_iter().all(is_text) {
        return None;
    }
    let mut bytes = diffy::merge_bytes(before.bytes(), current.bytes(), after.bytes()).ok()?;
    // Among repeated lines, a second merge would not notice the first.
    if has_change(&current, before, after) {
        bytes = current.bytes().to_vec();
    }
    let mode = if before.mode == after.mode { current.mode } else { after.mode };
    let after = Some(Version::new(bytes, mode));
    Some(FileChange { before: Some(current), after, ..change.clone() })
}

/// Whether `current` is `after` with further edits. Then it has gained and lost the lines that `after` has,
/// and a shortest way from `before` to it leads through `after`.
fn has_change(current: &Version, before: &Version, after: &Version) -> bool {
    let mut counts = HashMap::<_, [isize; 3]>::new();
    for (index, version) in [before, after, current].into_iter().enumerate() {
        for line in version.bytes().split_inclusive(|byte| *byte == b'\n') {
            counts.entry(line).or_default()[index] += 1;
        }
    }
    counts.values().all(|[before, after, current]| (after - before) * (current - after) >= 0)
        && distance(before, after) + distance(after, current) == distance(before, current)
}

/// How many lines must be added or removed to get from one to the other.
fn distance(from: &Version, to: &Version) -> usize {
    let patch =
        diffy::DiffOptions::new().set_context_len(0).create_patch_bytes(from.bytes(), to.bytes());
    patch.hunks().iter().map(|hunk| hunk.lines().len()).sum()
}
