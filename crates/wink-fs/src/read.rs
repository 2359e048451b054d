//! Reading files and listing folders.

use std::sync::Arc;

use crate::resolve::LastLink;
use crate::view::View;
use crate::{Entry, EntryKind, FsErrorKind, Result, Workspace};

/// Reading.
impl Workspace {
    /// The file or folder at `path`, with links followed.
    ///
    /// # Errors
    ///
    /// When nothing is there, or it is out of reach.
    pub fn entry(&self, path: &str) -> Result<Entry> {
        self.view().entry(path, LastLink::Follow).map_err(|kind| kind.at(path))
    }

    /// Whether a file or folder within reach is at `path`.
    pub fn exists(&self, path: &str) -> bool {
        self.entry(path).is_ok()
    }

    /// The bytes of a file.
    ///
    /// # Errors
    ///
    /// When there is no such file within reach, or it is over a limit on size.
    pub fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        Ok(self.entry(path)?.load().map_err(|kind| kind.at(path))?.shared_bytes())
    }

    /// The text of a file, exactly as it is: line endings and a byte order mark are kept.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read), and when the file is not UTF-8.
    pub fn read_text(&self, path: &str) -> Result<String> {
        String::from_utf8(self.read(path)?.to_vec()).map_err(|_| FsErrorKind::NotText.at(path))
    }

    /// What lies directly in a folder, sorted by name. A file lists as itself.
    ///
    /// # Errors
    ///
    /// When nothing within reach is at `path`, or the host refuses to list it.
    pub fn list(&self, path: &str) -> Result<Vec<Entry>> {
        self.expand(path, |view, folder| {
            let mut entries = view.children(&folder)?;
            entries.retain(|entry| !view.is_emptied(entry));
            entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
            Ok(entries)
        })
    }

    /// Every file and link below a folder, sorted by path. A file walks as itself.
    ///
    /// Links below the folder are not followed, and folders that cannot be read are passed over.
    ///
    /// # Errors
    ///
    /// When nothing within reach is at `path`.
    pub fn walk(&self, path: &str) -> Result<Vec<Entry>> {
        self.walk_until(path, || false)
    }

    /// Like [`walk`](Self::walk), but returns what it has once `stop` says so.
    ///
    /// # Errors
    ///
    /// When nothing within reach is at `path`.
    pub fn walk_until(&self, path: &str, stop: impl Fn() -> bool + Sync) -> Result<Vec<Entry>> {
        self.expand(path, |view, folder| Ok(view.walk(folder, &stop)))
    }

    fn expand(
        &self,
        path: &str,
        read: impl FnOnce(&View, Entry) -> Result<Vec<Entry>, FsErrorKind>,
    ) -> Result<Vec<Entry>> {
        let view = self.view();
        let entries = view.entry(path, LastLink::Follow).and_then(|entry| match entry.kind {
            EntryKind::Folder => read(&view, entry),
            _ => Ok(vec![entry]),
        });
        entries.map_err(|kind| kind.at(path))
    }
}
