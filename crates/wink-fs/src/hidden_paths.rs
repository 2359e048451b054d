//! Paths of the mounts that one workspace and its forks may not see.

use std::fmt::Debug;
use std::sync::Arc;

use crate::base::{Access, Folder, Listing};
use crate::{EntryKind, FileReader, FsErrorKind, Version, path};

/// Tells whether a path, from the workspace's root, is concealed.
#[derive(Clone, derive_more::Debug)]
#[debug("HiddenPaths")]
pub(crate) struct HiddenPaths(pub(crate) Arc<dyn Fn(&str) -> bool + Send + Sync>);

impl HiddenPaths {
    pub(crate) fn over(&self, root: Arc<dyn Folder>) -> Arc<dyn Folder> {
        Arc::new(FilteredFolder { folder: root, path: String::new(), hidden_paths: self.clone() })
    }
}

#[derive(Debug)]
struct FilteredFolder {
    folder: Arc<dyn Folder>,
    path: String,
    hidden_paths: HiddenPaths,
}

impl FilteredFolder {
    fn conceals(&self, name: &str) -> bool {
        (self.hidden_paths.0)(&path::join(&self.path, name))
    }
}

impl Folder for FilteredFolder {
    fn enter(&self, name: &str) -> Arc<dyn Folder> {
        let folder = self.folder.enter(name);
        let path = path::join(&self.path, name);
        Arc::new(Self { folder, path, hidden_paths: self.hidden_paths.clone() })
    }

    fn find(&self, name: &str) -> Result<Option<EntryKind>, FsErrorKind> {
        if self.conceals(name) { Err(FsErrorKind::Protected) } else { self.folder.find(name) }
    }

    fn list(&self) -> Result<Listing, FsErrorKind> {
        let mut listing = self.folder.list()?;
        let all = listing.entries.len();
        listing.entries.retain(|(name, _)| !self.conceals(name));
        listing.withholds |= listing.entries.len() < all;
        Ok(listing)
    }

    fn open(&self, name: &str, access: Access) -> Result<FileReader, FsErrorKind> {
        self.folder.open(name, access)
    }

    fn link(&self, name: &str) -> Result<Version, FsErrorKind> {
        self.folder.link(name)
    }

    fn is_read_only(&self, name: &str) -> bool {
        self.folder.is_read_only(name)
    }

    fn locate(&self, target: &str) -> Option<String> {
        self.folder.locate(target)
    }

    fn accepts(&self, name: &str) -> bool {
        self.folder.accepts(name)
    }

    #[cfg(feature = "mirror")]
    fn would_hide(&self, name: &str, is_folder: bool) -> bool {
        self.conceals(name) || self.folder.would_hide(name, is_folder)
    }

    #[cfg(feature = "mirror")]
    fn allows(&self, name: &str, is_folder: bool) -> bool {
        !self.conceals(name) && self.folder.allows(name, is_folder)
    }

    fn is_mount_point(&self) -> bool {
        self.folder.is_mount_point()
    }
}
