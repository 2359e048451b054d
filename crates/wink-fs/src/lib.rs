//! The files of a run: a copy-on-write view that leaves the host untouched until `apply`.
//!
//! A [`Workspace`] stages writes in memory. A tool call works on a [fork](Workspace::fork), and
//! its [`ChangeSet`] is merged only if the call succeeds.
//!
//! ```
//! use wink_fs::Workspace;
//!
//! let run = Workspace::new();
//! let call = run.fork();
//! call.write("notes/plan.md", "Read the tests first.\n")?;
//! assert!(!run.exists("notes/plan.md"));
//!
//! run.merge(&call.changes());
//! assert_eq!(run.read_text("notes/plan.md")?, "Read the tests first.\n");
//! # Ok::<(), wink_fs::FsError>(())
//! ```
//!
//! The `host` feature adds mounts of host folders, patches and `apply`. All I/O is synchronous.

#[cfg(all(feature = "mirror", not(unix)))]
compile_error!(
    "running programs needs Unix: on Windows use WSL, or leave out the features that do"
);

mod absolute;
#[cfg(feature = "host")]
mod artifacts;
mod base;
mod brackets;
mod change;
mod digest;
mod entry;
mod error;
mod hidden_paths;
#[cfg(feature = "host")]
mod host;
#[cfg(feature = "host")]
mod hunk;
mod loaded;
mod manifest;
#[cfg(feature = "mirror")]
mod mirror;
mod mount_error;
mod origin;
mod packed;
#[cfg(feature = "host")]
mod patch;
mod path;
mod pins;
mod read;
mod resolve;
mod revision;
mod uncommitted;
mod version;
mod view;
mod workspace;
mod write;

pub use absolute::WORKSPACE_ROOT;
pub use brackets::with_literal_brackets;
pub use change::{ChangeKind, ChangeSet, FileChange};
pub use entry::{Entry, EntryKind, FileReader};
pub use error::{FsError, FsErrorKind};
#[cfg(feature = "host")]
pub use host::{Applied, ApplyError, Mount, WorkspaceBuilder, apply, is_tracked, merge, rebase};
#[cfg(feature = "host")]
pub use host::{Branch, BranchError, Committed, write_tree};
#[cfg(feature = "host")]
pub use hunk::Hunk;
pub use manifest::{Manifest, MissingBlob};
#[cfg(feature = "mirror")]
pub use mirror::{GitHistory, Installed, Layers, Mirror, MirrorError, Overlay, Wanted};
pub use mount_error::MountError;
pub use origin::{MountOrigin, Origin};
pub use packed::{Blobs, Repacker, Unpacker};
pub use uncommitted::{Omission, Uncommitted};
pub use version::{Mode, Version};
pub use workspace::Workspace;

/// The most bytes that a file may have to be held in memory: read whole, written or removed.
/// Larger files can still be listed and streamed.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
#[cfg(feature = "host")]
pub use patch::diff_hunks;

type Result<T, E = FsError> = std::result::Result<T, E>;
