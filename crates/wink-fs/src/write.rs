//! Staging writes and removals. Each loads the original first, so that a diff needs no host.

use std::sync::Arc;

use crate::entry::check_size;
use crate::resolve::{LastLink, ResolvedPath};
use crate::{Entry, EntryKind, FileChange, FsErrorKind, Mode, Result, Version, Workspace, path};

/// The most that one removal may hold as originals.
const MAX_REMOVAL_BYTES: u64 = 512 << 20;

/// A place that may be written, and the file that is there now.
pub(crate) struct Target {
    pub(crate) path: Arc<str>,
    pub(crate) current: Option<Version>,
    is_read_only: bool,
}

impl Target {
    /// `bytes` with the mode of the current file.
    pub(crate) fn version(&self, bytes: &[u8]) -> Version {
        Version::new(bytes, self.current.as_ref().map_or(Mode::Regular, Version::mode))
    }

    pub(crate) fn change_to(self, after: Version) -> Result<FileChange, FsErrorKind> {
        check_size(after.size() as u64)?;
        if self.is_read_only && self.current.as_ref() != Some(&after) {
            return Err(FsErrorKind::ReadOnly);
        }
        Ok(FileChange { path: self.path, before: self.current, after: Some(after) })
    }
}

/// Writing.
impl Workspace {
    /// Creates or replaces a file. An existing file keeps its mode, and folders need not exist.
    ///
    /// # Errors
    ///
    /// When `path` is a folder, is out of reach or under no mount, or a limit on size is passed.
    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.stage(path, LastLink::Follow, |target| target.version(bytes.as_ref()))
    }

    /// Sets both the bytes and the mode at `path`. A link there is replaced, not followed.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    pub fn put(&self, path: &str, version: Version) -> Result<()> {
        if version.is_link() && (version.bytes().is_empty() || version.bytes().contains(&0)) {
            return Err(FsErrorKind::InvalidPath.at(path));
        }
        self.stage(path, LastLink::Keep, |_| version)
    }

    /// Removes a file, a link, or all that the workspace shows of a folder, and counts the files.
    ///
    /// # Errors
    ///
    /// When nothing within reach is at `path`, it is the root of the workspace or of a mount, a
    /// file is read-only or has changed on the host since it was pinned, or
    /// the originals are too large to keep. Nothing is removed then.
    pub fn remove(&self, path: &str) -> Result<usize> {
        let view = self.view();
        let entry = view.entry(path, LastLink::Keep).map_err(|kind| kind.at(path))?;
        let files = match entry.kind {
            EntryKind::Folder if entry.path.is_empty() || entry.enter().is_mount_point() => {
                return Err(FsErrorKind::Root.at(path));
            }
            EntryKind::Folder => view.walk(entry, &|| false),
            _ => vec![entry],
        };
        let mut changes = Vec::new();
        let mut held = 0;
        for file in files {
            let before = file.load().map_err(|kind| kind.at(&file.path))?;
            if file.is_read_only() {
                return Err(FsErrorKind::ReadOnly.at(&file.path));
            }
            let pinned = self.state().pins.get(file.path()).map(|pin| pin.digest);
            if file.staged.is_none() && pinned.is_some_and(|digest| digest != before.digest) {
                return Err(FsErrorKind::Stale.at(&file.path));
            }
            held += before.size() as u64;
            if held > MAX_REMOVAL_BYTES {
                return Err(FsErrorKind::TooLarge { limit: MAX_REMOVAL_BYTES }.at(path));
            }
            changes.push(FileChange { path: file.path.into(), before: Some(before), after: None });
        }
        let mut state = self.state();
        for change in &changes {
            state.record(change);
        }
        Ok(changes.len())
    }

    fn stage(
        &self,
        path: &str,
        last: LastLink,
        version: impl FnOnce(&Target) -> Version,
    ) -> Result<()> {
        let target = self.target(path, last).map_err(|kind| kind.at(path))?;
        let version = version(&target);
        let change = target.change_to(version).map_err(|kind| kind.at(path))?;
        self.state().record(&change);
        Ok(())
    }

    pub(crate) fn target(&self, path: &str, last: LastLink) -> Result<Target, FsErrorKind> {
        if path.ends_with('/') {
            return Err(FsErrorKind::IsFolder);
        }
        let view = self.view();
        let ResolvedPath { path, parent, entry } = view.resolve(path, last)?;
        let is_read_only = entry.as_ref().is_some_and(Entry::is_read_only);
        let current = match entry {
            Some(folder) if view.is_emptied(&folder) && view.withholds(&folder) => {
                return Err(FsErrorKind::IsFolder);
            }
            Some(entry) if !view.is_emptied(&entry) => Some(entry.load()?),
            _ if parent.accepts(path::name(&path)) => None,
            _ => return Err(FsErrorKind::Unmounted),
        };
        Ok(Target { path: path.into(), current, is_read_only })
    }
}
