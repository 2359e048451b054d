//! Which of the files that git ignores a shell's commands see.

use std::collections::BTreeMap;
use std::path::PathBuf;

use wink_fs::{Installed, Workspace};

use super::site::{outside, wanted};
use super::{Result, Shell};

impl Shell {
    /// The host's files and folders that commands see although `workspace` does not show them: installed
    /// dependencies, generated files and [caches](Self::with_cache). Each host path is under its path
    /// from the workspace's root. Folders that only make a build quicker, as Cargo's `target`, are left out.
    ///
    /// # Errors
    ///
    /// Fails if a cache is outside the workspace, or is reached through a link.
    pub fn ignored_paths(&self, workspace: &Workspace) -> Result<BTreeMap<String, PathBuf>> {
        let origin = workspace.origin();
        let installed = Installed::find(workspace, &wanted(self, &origin)?);
        let shown = installed.dependencies().chain(installed.generated());
        let mut paths: BTreeMap<_, _> =
            shown.filter_map(|path| Some((path.to_owned(), origin.locate(path)?.1))).collect();
        if self.discovers {
            let linked = outside(&origin, &installed).into_iter();
            paths.extend(linked.filter_map(|(path, host)| Some((path, host.canonicalize().ok()?))));
        }
        Ok(paths)
    }
}
