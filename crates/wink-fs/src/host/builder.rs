//! Building a workspace over mounts. No folder is listed, so the size of a mount costs nothing.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::mount::canonical;
use super::mounted::Mounted;
use super::{Host, Mount, MountError, ignores};
use crate::{Origin, Workspace, path};

/// Gathers the mounts of a [`Workspace`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct WorkspaceBuilder {
    mounts: Vec<Mount>,
    roots: Vec<PathBuf>,
}

impl WorkspaceBuilder {
    /// Adds a mount. One that lies inside another in the workspace covers that part of it.
    pub fn mount(mut self, mount: Mount) -> Self {
        self.mounts.push(mount);
        self
    }

    /// Allows mounts within this host folder. Once any root is given, all others are refused.
    pub fn allow_root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.roots.push(folder.into());
        self
    }

    /// Builds the workspace. Without mounts it is purely in memory.
    ///
    /// # Errors
    ///
    /// When a mount is missing, lies outside the allowed roots, has a bad glob or place, or
    /// clashes with another.
    pub fn build(self) -> Result<Workspace, MountError> {
        let roots: Vec<_> =
            self.roots.iter().map(|root| canonical(root)).collect::<Result<_, _>>()?;
        let mut origin = Origin::default();
        for mount in self.mounts {
            let mount = mount.resolve()?;
            if !roots.is_empty() && !roots.iter().any(|root| mount.host_path.starts_with(root)) {
                return Err(MountError::NotAllowed { path: mount.host_path });
            }
            origin.mounts.push(mount);
        }
        Workspace::over_mounts(origin)
    }
}

/// Mounting.
impl Workspace {
    /// Starts a workspace with no mounts.
    pub fn builder() -> WorkspaceBuilder {
        WorkspaceBuilder::default()
    }

    /// A workspace with one host folder at its root.
    ///
    /// # Errors
    ///
    /// When `folder` is missing or cannot be mounted.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, MountError> {
        Self::builder().mount(Mount::new(folder).at("/")).build()
    }

    pub(crate) fn remount(origin: &Origin) -> Result<Self, MountError> {
        for mount in &origin.mounts {
            if canonical(&mount.host_path)? != mount.host_path {
                let path = mount.host_path.clone();
                let reason = "it has been replaced by a link";
                return Err(MountError::Unsuitable { path, reason });
            }
        }
        Self::over_mounts(origin.clone())
    }

    fn over_mounts(Origin { mounts, hidden, shown_at }: Origin) -> Result<Self, MountError> {
        if mounts.is_empty() {
            return Ok(Self::new());
        }
        for (index, mount) in mounts.iter().enumerate() {
            let repeated = mounts[..index].iter().any(|other| other.at == mount.at);
            let holds_another =
                mounts.iter().any(|other| path::below(&other.at, &mount.at).is_some());
            if repeated || (mount.file && holds_another) {
                return Err(MountError::Clash { at: mount.at.clone() });
            }
        }
        let mounts = mounts.into_iter().map(|mount| Mounted::new(mount).map(Arc::new));
        let mounts = mounts.collect::<Result<_, _>>()?;
        let ignores = ignores::Cache::default();
        let (hidden, shown_at) = (Mutex::new(hidden), Mutex::new(shown_at));
        Ok(Self::over(Arc::new(Host { mounts, hidden, shown_at, ignores })))
    }
}
