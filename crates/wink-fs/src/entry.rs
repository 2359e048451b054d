//! What a listing holds, and how its files are read.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use crate::base::{Access, Folder};
use crate::{FsErrorKind, MAX_FILE_BYTES, Mode, Result, Version, path};

/// What an [`Entry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryKind {
    /// A file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
}

/// A file, folder or link that a workspace shows.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) path: String,
    pub(crate) kind: EntryKind,
    /// The folder of the base that holds it, or would.
    pub(crate) parent: Arc<dyn Folder>,
    pub(crate) staged: Option<Version>,
}

impl Entry {
    /// The path from the workspace's root, with no leading slash and no link among its folders.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The last name in the path.
    pub fn name(&self) -> &str {
        path::name(&self.path)
    }

    /// Whether it is a file, a folder or a link.
    pub fn kind(&self) -> EntryKind {
        self.kind
    }

    /// Opens the file as a stream, whatever its size. The bytes of a link are its target.
    ///
    /// # Errors
    ///
    /// When it is a folder, has gone, or would pass the `max_bytes` of its mount.
    pub fn open(&self) -> Result<FileReader> {
        self.reader(Access::Load).map_err(|kind| kind.at(&self.path))
    }

    /// Opens the file for a search, which does not use up the `max_bytes` of its mount. Call
    /// [`open`](Self::open) before showing anything that was found.
    ///
    /// # Errors
    ///
    /// Whenever `open` would fail.
    pub fn scan(&self) -> Result<FileReader> {
        self.reader(Access::Scan).map_err(|kind| kind.at(&self.path))
    }

    /// Opens the file for a digest or a copy, whatever the `max_bytes` of its mount.
    ///
    /// # Errors
    ///
    /// When it is a folder, or has gone.
    pub fn open_uncapped(&self) -> Result<FileReader> {
        self.reader(Access::Free).map_err(|kind| kind.at(&self.path))
    }

    pub(crate) fn reader(&self, access: Access) -> Result<FileReader, FsErrorKind> {
        match (&self.staged, self.kind) {
            (Some(version), _) => Ok(FileReader::of(version)),
            (None, EntryKind::File) => self.parent.open(self.name(), access),
            (None, EntryKind::Link) => Ok(FileReader::of(&self.parent.link(self.name())?)),
            (None, EntryKind::Folder) => Err(FsErrorKind::IsFolder),
        }
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.staged.is_none() && self.parent.is_read_only(self.name())
    }

    pub(crate) fn load(&self) -> Result<Version, FsErrorKind> {
        self.staged.clone().map_or_else(|| self.reader(Access::Load)?.into_version(), Ok)
    }

    /// The base's side of this folder.
    pub(crate) fn enter(&self) -> Arc<dyn Folder> {
        if self.path.is_empty() { Arc::clone(&self.parent) } else { self.parent.enter(self.name()) }
    }
}

/// The bytes of an open file. It ends at the size that the file had when it was opened.
#[derive(derive_more::Debug)]
#[debug("FileReader({:?})", self.size)]
pub struct FileReader {
    source: io::Take<Box<dyn Read + Send>>,
    size: u64,
    mode: Mode,
}

impl FileReader {
    pub(crate) fn new(source: Box<dyn Read + Send>, size: u64, mode: Mode) -> Self {
        Self { source: source.take(size), size, mode }
    }

    fn of(version: &Version) -> Self {
        let source = Box::new(Cursor::new(version.shared_bytes()));
        Self::new(source, version.size() as u64, version.mode)
    }

    /// The size of the file in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The kind of file.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub(crate) fn into_version(mut self) -> Result<Version, FsErrorKind> {
        check_size(self.size)?;
        let mut bytes = Vec::with_capacity(usize::try_from(self.size).unwrap_or_default());
        self.read_to_end(&mut bytes)?;
        Ok(Version::new(bytes, self.mode))
    }
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer)
    }
}

pub(crate) fn check_size(size: u64) -> Result<(), FsErrorKind> {
    if size > MAX_FILE_BYTES {
        Err(FsErrorKind::TooLarge { limit: MAX_FILE_BYTES })
    } else {
        Ok(())
    }
}
