//! Sets of changes: the unit that is committed, journalled, diffed and applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use wink_core::Digest;

use crate::pins::Pin;
use crate::{Origin, Version};

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It did not exist before.
    Added,
    /// Its bytes or its mode changed.
    Modified,
    /// It no longer exists.
    Deleted,
}

/// One file before and after. The two always differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub(crate) path: Arc<str>,
    pub(crate) before: Option<Version>,
    pub(crate) after: Option<Version>,
}

impl FileChange {
    /// The path in the workspace, with no leading slash.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether the file was added, modified or deleted.
    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// The file as it was, unless it was added.
    pub fn before(&self) -> Option<&Version> {
        self.before.as_ref()
    }

    /// The file as it is, unless it was deleted.
    pub fn after(&self) -> Option<&Version> {
        self.after.as_ref()
    }

    /// The net effect of `earlier` and then `self`, or `None` when they cancel out.
    pub(crate) fn following(&self, earlier: Option<&Self>) -> Option<Self> {
        let before = &earlier.unwrap_or(self).before;
        (*before != self.after).then(|| Self { before: before.clone(), ..self.clone() })
    }
}

/// File changes, and the pins that record which contents a model has seen.
///
/// As in git, only files are recorded: a rename is a deletion and an addition, and a folder
/// comes and goes with its files.
#[derive(Clone, Debug, Default, Eq)]
pub struct ChangeSet {
    pub(crate) files: BTreeMap<Arc<str>, FileChange>,
    pub(crate) pins: BTreeMap<Arc<str>, Pin>,
    /// Where the files lie on the host, if that is known. A patch takes its paths from it.
    #[cfg_attr(not(feature = "host"), expect(dead_code, reason = "only a host has paths"))]
    pub(crate) origin: Origin,
}

impl PartialEq for ChangeSet {
    fn eq(&self, other: &Self) -> bool {
        self.files == other.files && self.pins == other.pins
    }
}

impl ChangeSet {
    /// Whether there are neither file changes nor pins.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.pins.is_empty()
    }

    /// Whether any file changed. Pins do not count.
    pub fn changes_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// The file changes, sorted by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &FileChange> {
        self.files.values()
    }

    /// The changes of the files that `is_kept` accepts, and no pins.
    #[must_use]
    pub fn only(mut self, is_kept: impl Fn(&str) -> bool) -> Self {
        self.files.retain(|path, _| is_kept(path));
        Self { pins: BTreeMap::new(), ..self }
    }

    /// Whether the host has every file in its final state. Without the `host` feature it has none.
    pub fn is_on_host(&self) -> bool {
        #[cfg(feature = "host")]
        return self.files().all(|change| crate::host::is_final(&self.origin, change));
        #[cfg(not(feature = "host"))]
        self.files.is_empty()
    }

    /// The same changes, known to be of the mounts of `origin`.
    #[must_use]
    pub fn with_origin(self, origin: &Origin) -> Self {
        Self { origin: origin.clone(), ..self }
    }

    /// The contents that the [manifest](Self::manifest) refers to, each once.
    pub fn blobs(&self) -> impl Iterator<Item = (Digest, Arc<[u8]>)> + use<> {
        let versions = self.files().flat_map(|file| file.before.iter().chain(&file.after));
        let distinct: BTreeMap<_, _> =
            versions.map(|version| (version.digest, version.shared_bytes())).collect();
        distinct.into_iter()
    }
}
