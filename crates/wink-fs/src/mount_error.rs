//! What can be wrong with a mount.

use std::io;
use std::path::PathBuf;

use crate::FsError;

/// Why a workspace could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MountError {
    /// A mount or an allowed root is missing or cannot be reached.
    #[error("cannot mount `{}`: {cause}; check the path", .path.display())]
    #[non_exhaustive]
    Unreachable {
        /// The host path.
        path: PathBuf,
        /// What the host said.
        cause: io::Error,
    },
    /// The path exists, but is not something that can be mounted.
    #[error("cannot mount `{}`: {reason}", .path.display())]
    #[non_exhaustive]
    Unsuitable {
        /// The host path.
        path: PathBuf,
        /// Why not.
        reason: &'static str,
    },
    /// A mount lies outside every allowed root.
    #[error("cannot mount `{}`: it is outside the allowed roots; move it or allow a folder that holds it", .path.display())]
    #[non_exhaustive]
    NotAllowed {
        /// The host path, with links resolved.
        path: PathBuf,
    },
    /// The place in the workspace cannot be used.
    #[error("cannot mount there: {0}")]
    BadPlace(FsError),
    /// Two mounts want one place, or one lies below a mounted file.
    #[error("two mounts claim `/{at}`; give one of them another `at`")]
    #[non_exhaustive]
    Clash {
        /// The place in the workspace.
        at: String,
    },
    /// An include or exclude glob is malformed.
    #[error("a mount has a bad glob: {reason}")]
    #[non_exhaustive]
    BadGlob {
        /// The glob and its fault.
        reason: String,
    },
}
