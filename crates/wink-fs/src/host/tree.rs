//! Storing files as a git tree, for a caller that makes its own commits.

use std::collections::BTreeMap;
use std::path::Path;

use super::commits::Builder;
use crate::{BranchError, Version};

/// Stores the tree of `commit` with `files` in the repository around `folder`, and gives its hash.
///
/// The paths are from the top of the repository, and `None` is a deletion. The rules of
/// `.gitattributes` on line endings hold, as they do for `git add`. No hook or filter is run, and
/// the repository gains only objects.
///
/// # Errors
///
/// Fails if the repository lacks `commit`, a file needs a [filter](BranchError::Filtered), or git
/// refuses.
pub fn write_tree(
    folder: &Path,
    commit: &str,
    files: &BTreeMap<String, Option<Version>>,
) -> Result<String, BranchError> {
    let files = files.iter().map(|(name, version)| (name.into(), version.clone())).collect();
    Builder::new(folder, commit)?
        .tree_with(&files, |name, _, _| Err(BranchError::Filtered(name.display().to_string())))
}
