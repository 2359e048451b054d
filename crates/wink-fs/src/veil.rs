//! Paths of the mounts that one workspace and its forks may not see.

use std::fmt::{self, Debug};
use std::sync::Arc;

use crate::base::{Access, Folder, Listing};
use crate::{EntryKind, FileReader, FsErrorKind, Version, path};

/// Tells whether a path, from the workspace's root, is concealed.
#[derive(Clone)]
pub(crate) struct Veil(pub(crate) Arc<dyn Fn(&str) -> bool + Send + Sync>);

impl Veil {
    pub(crate) fn over(&self, root: Arc<dyn Folder>) -> Arc<dyn Folder> {
        Arc::new(Veiled { folder: root, path: String::new(), veil: self.clone() })
    }
}

impl Debug for Veil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Veil")
    }
}

#[derive(Debug)]
struct Veiled {
    folder: Arc<dyn Folder>,
    path: String,
    veil: Veil,
}

impl Veiled {
    fn conceals(&self, name: &str) -> bool {
        (self.veil.0)(&path::join(&self.path, name))
    }
}

impl Folder for Veiled {
    fn enter(&self, name: &str) -> Arc<dyn Folder> {
        let (folder, path) = (self.folder.enter(name), path::join(&self.path, name));
        Arc::new(Self { folder, path, veil: self.veil.clone() })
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

    fn is_mount_point(&self) -> bool {
        self.folder.is_mount_point()
    }
}
