//! The read-only layer under the staged files: the host's mounts, or nothing.
//!
//! It is reached one folder at a time, and never follows a link. So each name on the way to a
//! file passes the rules of the folder that holds it, however the path was spelt.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

use crate::{EntryKind, FileReader, FsErrorKind, Origin, Version};

pub(crate) trait Base: Debug + Send + Sync {
    fn root(self: Arc<Self>) -> Arc<dyn Folder>;

    fn origin(&self) -> Origin;

    fn hide(&self, host_path: &Path);

    fn show_at(&self, _path: &Path) {}

    /// The files that were first [loaded](Access::Load) under a cap since the last call.
    fn take_loaded(&self) -> Vec<String> {
        Vec::new()
    }
}

/// One folder of a [`Base`]. The defaults describe an empty folder that takes any file.
pub(crate) trait Folder: Debug + Send + Sync {
    /// The folder called `name`, which is empty if the base has none.
    fn enter(&self, name: &str) -> Arc<dyn Folder>;

    /// What `name` is. Something that is there and must not be touched is an error.
    fn find(&self, _name: &str) -> Result<Option<EntryKind>, FsErrorKind> {
        Ok(None)
    }

    fn list(&self) -> Result<Listing, FsErrorKind> {
        Ok(Listing::default())
    }

    /// Opens a file that `find` or `list` gave.
    fn open(&self, _name: &str, _access: Access) -> Result<FileReader, FsErrorKind> {
        Err(FsErrorKind::NotFound)
    }

    /// Reads a link that `find` or `list` gave.
    fn link(&self, _name: &str) -> Result<Version, FsErrorKind> {
        Err(FsErrorKind::NotFound)
    }

    /// Whether a file that `find` or `list` gave is marked as not to be changed.
    fn is_read_only(&self, _name: &str) -> bool {
        false
    }

    /// The workspace path of an absolute link target that lies in this folder's mount.
    fn locate(&self, _target: &str) -> Option<String> {
        None
    }

    /// Whether a file called `name` would fall under a mount.
    fn accepts(&self, _name: &str) -> bool {
        true
    }

    /// Whether an entry called `name` would be ignored or excluded, if the host had it.
    #[cfg(feature = "mirror")]
    fn would_hide(&self, _name: &str, _is_folder: bool) -> bool {
        false
    }

    /// Whether nothing but being ignored could keep `name` out of the workspace. It also answers
    /// within an ignored folder.
    #[cfg(feature = "mirror")]
    fn allows(&self, _name: &str, _is_folder: bool) -> bool {
        false
    }

    fn is_mount_point(&self) -> bool {
        false
    }
}

/// How opening a file bears on the `max_bytes` of its mount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// The file must fit in what is left, and uses that up.
    Load,
    /// The file must fit in what is left.
    Scan,
    /// The file is not for a model, so the cap has no bearing.
    Free,
    /// An earlier process loaded the file, so it counts, even if it has outgrown what is left.
    Recount,
}

#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub(crate) entries: Vec<(String, EntryKind)>,
    /// Whether the folder also holds something that is not shown.
    pub(crate) withholds: bool,
}

/// Every folder of a workspace without mounts.
#[derive(Debug)]
pub(crate) struct Empty;

impl Folder for Empty {
    fn enter(&self, _name: &str) -> Arc<dyn Folder> {
        Arc::new(Self)
    }
}

/// No mounts, where a run had some. The function is told of every look.
#[derive(derive_more::Debug)]
#[debug("Unmounted")]
pub(crate) struct Unmounted(pub(crate) Box<dyn Fn() + Send + Sync>);

impl Base for Unmounted {
    fn root(self: Arc<Self>) -> Arc<dyn Folder> {
        (self.0)();
        Arc::new(Empty)
    }

    fn origin(&self) -> Origin {
        Origin::default()
    }

    fn hide(&self, _host_path: &Path) {}
}
