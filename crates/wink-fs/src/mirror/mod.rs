//! A private folder that shows a workspace, for programs that need real files.
//!
//! The folder is copied once. After that only what changed is touched, in either direction, and
//! whatever is ignored, such as build output, simply stays where a program left it.
//!
//! Programs may leave anything there, links to the host's files included. So no link in it is ever
//! followed, and no program may be at work in it while it is updated or collected.

mod backlog;
mod collect;
mod files;
mod history;
mod home;
mod hosts;
mod ignoring;
mod installed;
mod notices;
mod overlay;
mod tracker;
mod update;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

pub use self::history::GitHistory;
use self::home::Home;
use self::hosts::Hosts;
use self::ignoring::Ignoring;
pub use self::installed::{Installed, Wanted};
pub use self::overlay::{Layers, Overlay};
use self::tracker::Tracker;
use crate::resolve::LastLink;
use crate::view::Staged;
use crate::{Entry, FsError, Workspace};

type Result<T, E = MirrorError> = std::result::Result<T, E>;

/// A private copy of a workspace on disk. It is deleted when dropped, and if its process is killed,
/// by the next one to make a mirror.
///
/// ```
/// use wink_fs::{Mirror, Workspace};
///
/// let (workspace, mut mirror) = (Workspace::new(), Mirror::new()?);
/// workspace.write("a.txt", "staged")?;
/// mirror.update(&workspace)?;
///
/// std::fs::rename(mirror.path().join("a.txt"), mirror.path().join("b.txt"))?;
/// mirror.collect(&workspace)?;
/// assert!(workspace.exists("b.txt") && !workspace.exists("a.txt"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Mirror {
    home: Home,
    tracker: Tracker,
    hosts: Hosts,
    ignoring: Ignoring,
    /// The staged files that the folder shows.
    laid: Staged,
    /// What the next update must write again, whatever has become of it.
    stale: BTreeSet<String>,
    /// What was found to be ignored, which is judged again when a `.gitignore` changes.
    left: BTreeSet<String>,
}

/// Why a [`Mirror`] or an [`Overlay`] and its workspace could not be brought into step.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MirrorError {
    /// The workspace refused a change.
    #[error(transparent)]
    Workspace(#[from] FsError),
    /// The folder could not be read or written.
    #[error("cannot keep a copy of `{path}`: {cause}; if the disk is full, TMPDIR names another")]
    #[non_exhaustive]
    Io {
        /// The path in the workspace.
        path: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The folder was deleted from outside, so what is missing from it says nothing.
    #[error("the private copy of the workspace was deleted meanwhile: run the command again")]
    Lost,
    /// More was changed at once than can be staged.
    #[error(
        "over {limit} changed at once, up to `{path}`: change less in one call, or add build \
         output to .gitignore"
    )]
    #[non_exhaustive]
    TooMuch {
        /// The file at which the limit was passed.
        path: String,
        /// The limit, in words.
        limit: &'static str,
    },
}

fn failed(path: &str) -> impl FnOnce(io::Error) -> MirrorError {
    move |cause| MirrorError::Io { path: path.to_owned(), cause }
}

impl Mirror {
    /// An empty folder under `TMPDIR`, which only this user can enter.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be made.
    pub fn new() -> Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    /// As [`new`](Self::new), under `parent`.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be made.
    pub fn new_in(parent: &Path) -> Result<Self> {
        let home = Home::new(parent).map_err(failed("."))?;
        Ok(Self {
            tracker: Tracker::watching_files(home.files()),
            home,
            hosts: Hosts::default(),
            ignoring: Ignoring::default(),
            laid: Staged::default(),
            stale: BTreeSet::new(),
            left: BTreeSet::new(),
        })
    }

    /// The folder that stands for the workspace's root.
    pub fn path(&self) -> &Path {
        self.tracker.root()
    }

    /// An empty folder beside it, for whatever else should last as long.
    pub fn scratch(&self) -> PathBuf {
        self.home.scratch()
    }

    /// Whether the folder has been deleted from outside. Only a new mirror can go on then.
    pub fn is_lost(&self) -> bool {
        self.home.is_lost()
    }

    /// Treats `path`, from the workspace's root, as ignored even if no `.gitignore` says so.
    pub fn ignore(&mut self, path: &str) {
        self.ignoring.add(path);
    }

    /// The ignored files and folders that it has met, whoever put them there.
    pub fn leftovers(&self) -> impl Iterator<Item = &str> {
        self.left.iter().map(String::as_str)
    }

    /// Makes the next update or collection look at every file, and not rely on the system's notices
    /// of change.
    pub fn rescan(&mut self) {
        self.tracker.distrust();
    }

    /// Makes the next update undo even a write through a hard link that is ignored or gone. That
    /// takes a [rescan](Self::rescan), unless the system has a watch to spare for each file.
    pub fn roll_back(&mut self) {
        if !self.tracker.hears_links() {
            self.rescan();
        }
    }
}

/// What `workspace` has at `path` itself, and not by way of a link.
fn shown(workspace: &Workspace, path: &str) -> Option<Entry> {
    workspace.view().entry(path, LastLink::Keep).ok().filter(|entry| entry.path == path)
}
