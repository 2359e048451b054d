//! What has changed in the mounts since it was copied. Paths are the workspace's.

use std::cmp::Reverse;

use super::tracker::Tracker;
use crate::{Workspace, path};

/// For each mount, innermost first, its path in the workspace and what tracks its host side.
#[derive(Debug, Default)]
pub(super) struct Hosts(Vec<(String, Tracker)>);

impl Hosts {
    /// The paths that may have changed. What lies below one of them may be left out.
    pub(super) fn changed(&mut self, workspace: &Workspace) -> Vec<String> {
        if self.0.is_empty() {
            let mounts = workspace.origin().mounts.into_iter();
            self.0 = mounts.map(|mount| (mount.at, Tracker::new(mount.host_path))).collect();
            self.0.sort_by_key(|(at, _)| Reverse(at.len()));
        }
        let mut paths = Vec::new();
        for (at, host) in &mut self.0 {
            for changed in host.changed() {
                // A folder is noted only once it is shown, or `.git` and the like would be tracked.
                if !host.look(&changed).is_some_and(|found| found.is_dir()) {
                    host.note(&changed);
                }
                paths.push(path::join(at, &changed).trim_end_matches('/').to_owned());
            }
        }
        paths
    }

    /// To be called before `path` is read, so that no change falls between the two.
    pub(super) fn note(&mut self, path: &str) {
        for (at, host) in &mut self.0 {
            if let Some(rest) = within(path, at) {
                host.note(rest);
            }
        }
    }

    /// Whether the host's file or link at `path` is as it was noted.
    pub(super) fn is_same_file(&self, path: &str) -> bool {
        let mut hosts = self.0.iter();
        hosts.find_map(|(at, host)| Some(host.is_same_file(within(path, at)?))) == Some(true)
    }
}

fn within<'a>(path: &'a str, mount: &str) -> Option<&'a str> {
    path::below(path, mount).or((path == mount).then_some(""))
}
