//! Why a file operation failed, in words that tell a model what to do next.

use std::io;

/// A failed operation on one path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{path:.500}` {kind}")]
pub struct FsError {
    path: String,
    kind: FsErrorKind,
}

impl FsError {
    /// The path, as the caller wrote it.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What went wrong.
    pub fn kind(&self) -> FsErrorKind {
        self.kind
    }
}

/// The reasons for an [`FsError`]. Each displays as the rest of a sentence about the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FsErrorKind {
    /// Nothing is there.
    #[error("does not exist.")]
    NotFound,
    /// The path, or a link in it, leaves its mount.
    #[error("leads outside the workspace. Use a path inside it.")]
    Outside,
    /// A write falls under no mount.
    #[error("is not in a mounted folder. List the workspace, and write in one of its folders.")]
    Unmounted,
    /// The host has it, but `.gitignore` or the mount's globs leave it out.
    #[error("is left out by .gitignore or the mount's filters, so it cannot be read or changed.")]
    Excluded,
    /// It is `.git`, `.wink` or a hidden host path, or lies inside one.
    #[error("is protected, so it cannot be read or changed.")]
    Protected,
    /// The path is too long or holds a NUL.
    #[error("is not a valid path: use at most 4096 bytes, 255 to a name, and no NUL.")]
    InvalidPath,
    /// A file was expected.
    #[error("is a folder. Name a file.")]
    IsFolder,
    /// Part of the path is a file where a folder was expected.
    #[error("treats a file as a folder. Check the path.")]
    NotFolder,
    /// It is a pipe, a socket or a device.
    #[error("is a pipe, socket or device, so it cannot be read or changed.")]
    Special,
    /// Its links never reach a file.
    #[error("is a loop of symbolic links, so it cannot be followed.")]
    LinkLoop,
    /// Text was asked for, and the bytes are not UTF-8.
    #[error("is not UTF-8 text.")]
    NotText,
    /// The root of the workspace or of a mount was to be removed.
    #[error("is the root of the workspace or of a mount. Remove the files in it instead.")]
    Root,
    /// More bytes would be held in memory than is allowed.
    #[error("is too large to change or to read whole: the limit is {} MiB.", .limit >> 20)]
    #[non_exhaustive]
    TooLarge {
        /// The limit in bytes.
        limit: u64,
    },
    /// Loading it would pass the `max_bytes` of its mount.
    #[error("cannot be loaded: that would pass its mount's max_bytes of {cap}. Do without it.")]
    #[non_exhaustive]
    OverCap {
        /// The mount's `max_bytes`.
        cap: u64,
    },
    /// It exists and has no pin.
    #[error("has not been read. Read it before you change it.")]
    Unread,
    /// Only a part of the file was read, and all of it would be replaced.
    #[error(
        "has lines that you have not seen. Read all of it before you replace it, or edit a part."
    )]
    PartlyRead,
    /// It was read in the same reply, so the model has not seen it yet.
    #[error("was read in this same reply. Look at what it holds, and then write it.")]
    ReadInFlight,
    /// The file is marked read-only on the host.
    #[error("is read-only, so it cannot be changed or deleted.")]
    ReadOnly,

    /// It no longer matches its pin.
    #[error("has changed since you read it. Read it again before you change it.")]
    Stale,
    /// The host refused.
    #[error("cannot be read: {0}.")]
    Io(io::ErrorKind),
}

impl FsErrorKind {
    pub(crate) fn at(self, path: &str) -> FsError {
        FsError { path: path.to_owned(), kind: self }
    }
}

impl From<io::Error> for FsErrorKind {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NotFound,
            kind => Self::Io(kind),
        }
    }
}
