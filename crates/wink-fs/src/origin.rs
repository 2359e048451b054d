//! Where a workspace's files come from. The serde forms are part of the journal format.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wink_internal::git;

use crate::path;

/// All that is needed to apply a run's changes, or to open its workspace again.
///
/// The default is the origin of a workspace that is purely in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) mounts: Vec<MountOrigin>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) hidden: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shown_at: Option<PathBuf>,
}

impl Origin {
    /// The mounts, in the order they were given.
    pub fn mounts(&self) -> &[MountOrigin] {
        &self.mounts
    }

    /// The host paths that were [hidden](crate::Workspace::hide).
    pub fn hidden(&self) -> &[PathBuf] {
        &self.hidden
    }

    /// The path at which commands are to see the root, if one was [chosen](crate::Workspace::show_at).
    pub fn shown_at(&self) -> Option<&Path> {
        self.shown_at.as_deref()
    }

    /// The innermost mount that holds the workspace's `path`, and what the host calls that path.
    pub fn locate(&self, path: &str) -> Option<(&MountOrigin, PathBuf)> {
        let holders = self.mounts.iter().filter_map(|mount| match path::below(path, &mount.at) {
            Some(rest) if !mount.file => Some((mount, mount.host_path.join(rest))),
            None if mount.at == path => Some((mount, mount.host_path.clone())),
            _ => None,
        });
        holders.max_by_key(|(mount, _)| mount.at.len())
    }

    /// The same with a branch's checkout replaced by that of its base, if it has one.
    pub(crate) fn trusted_base(mut self) -> Option<Self> {
        let mut tops = self.mounts.iter().filter_map(|mount| mount.repository.as_ref());
        let (top, base) = tops.find_map(|top| Some((top.clone(), git::trusted_base(top)?)))?;
        let moved =
            |path: &PathBuf| Some(base.join(path.strip_prefix(&top).ok()?).components().collect());
        for mount in &mut self.mounts {
            if let Some(host_path) = moved(&mount.host_path) {
                (mount.host_path, mount.repository, mount.commit) =
                    (host_path, Some(base.clone()), None);
            }
        }
        self.hidden.extend(self.hidden.iter().filter_map(moved).collect::<Vec<_>>());
        Some(self)
    }
}

/// A mount as it was resolved when the workspace was built.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MountOrigin {
    pub(crate) host_path: PathBuf,
    pub(crate) at: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) file: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) include: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) exclude: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_bytes: Option<u64>,
    /// The top of the git repository around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repository: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) commit: Option<String>,
}

impl MountOrigin {
    /// The host folder or file: absolute, with links resolved.
    pub fn host_path(&self) -> &Path {
        &self.host_path
    }

    /// Its path in the workspace, which is empty for the root.
    pub fn at(&self) -> &str {
        &self.at
    }

    /// Whether it is a single file.
    pub fn is_file(&self) -> bool {
        self.file
    }

    /// Its `include` globs.
    pub fn include(&self) -> &[String] {
        &self.include
    }

    /// The commit that the git repository around it had checked out.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }
}
