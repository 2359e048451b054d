//! The absolute paths under which commands see a workspace, and so print its files.

use std::path::Path;

use crate::{Workspace, path};

/// Where a sandbox shows a workspace's root, beside the path that its folder has on the host.
pub const WORKSPACE_ROOT: &str = "/workspace";

impl Workspace {
    /// Has commands see the root at the absolute `path`, in place of its folder's path on the host.
    /// A path that a sandbox needs for itself, such as `/usr/bin`, has no effect there.
    ///
    /// This holds for every workspace that shares these mounts, forks included.
    pub fn show_at(&self, path: &Path) {
        if let Some(base) = self.base.as_ref().filter(|_| path.has_root()) {
            base.show_at(path);
        }
    }

    /// `path` from the workspace's root, if it starts with [`WORKSPACE_ROOT`], the path that the root
    /// is [shown at](Self::show_at), or the host's path of a mount. Any other path is given back as it is.
    ///
    /// A leading `/` may also stand for the root. Where only that reading leads somewhere, it wins.
    ///
    /// ```
    /// assert_eq!(wink_fs::Workspace::new().relative("/workspace/src/a.py"), "src/a.py");
    /// ```
    pub fn relative(&self, path: &str) -> String {
        if !path.starts_with('/') {
            return path.to_owned();
        }
        let origin = self.origin();
        let mounts = origin.mounts.iter().map(|mount| (mount.host_path(), mount.at()));
        let others = origin.shown_at().into_iter().chain([Path::new(WORKSPACE_ROOT)]);
        let roots = mounts.chain(others.map(|root| (root, "")));
        let readings = roots.filter_map(|(root, at)| {
            let rest = path.strip_prefix(root.to_str()?)?;
            let rest = rest.strip_prefix('/').or(rest.is_empty().then_some(rest))?;
            Some((rest.len(), if rest.is_empty() { at.to_owned() } else { path::join(at, rest) }))
        });
        let Some((_, reading)) = readings.min() else { return path.to_owned() };
        let likelihood = |path: &str| {
            (self.exists(path), self.exists(path.rsplit_once('/').unwrap_or_default().0))
        };
        if likelihood(path) > likelihood(&reading) { path.to_owned() } else { reading }
    }
}
