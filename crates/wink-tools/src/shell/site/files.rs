//! The two ways to give commands a workspace's files, behind one set of operations.

use std::path::PathBuf;

use wink_fs::{Mirror, MirrorError, Overlay, Workspace};

#[derive(Debug)]
pub(super) enum Files {
    Copy(Box<Mirror>),
    Overlay(Box<Overlay>),
}

/// Calls what [`Mirror`] and [`Overlay`] both have.
macro_rules! either {
    ($files:expr, $it:ident => $call:expr) => {
        match $files {
            Files::Copy($it) => $call,
            Files::Overlay($it) => $call,
        }
    };
}

impl Files {
    pub(super) fn path(&self) -> PathBuf {
        match self {
            Self::Copy(mirror) => mirror.path().to_owned(),
            Self::Overlay(overlay) => overlay.path(),
        }
    }

    /// Where to put a file that commands are to find in the workspace, and that is not part of it.
    pub(super) fn additions(&self) -> PathBuf {
        match self {
            Self::Copy(mirror) => mirror.path().to_owned(),
            Self::Overlay(overlay) => overlay.staged_layer(),
        }
    }

    pub(super) fn is_overlay(&self) -> bool {
        matches!(self, Self::Overlay(_))
    }

    pub(super) fn scratch(&self) -> PathBuf {
        either!(self, it => it.scratch())
    }

    pub(super) fn is_lost(&self) -> bool {
        either!(self, it => it.is_lost())
    }

    pub(super) fn ignore(&mut self, path: &str) {
        either!(self, it => it.ignore(path));
    }

    pub(super) fn leftovers(&self) -> Vec<&str> {
        either!(self, it => it.leftovers().collect())
    }

    pub(super) fn update(&mut self, workspace: &Workspace) -> Result<(), MirrorError> {
        either!(self, it => it.update(workspace))
    }

    pub(super) fn collect(&mut self, workspace: &Workspace) -> Result<(), MirrorError> {
        either!(self, it => it.collect(workspace))
    }

    /// An overlay's next update undoes all that was not collected in any case.
    pub(super) fn roll_back(&mut self) {
        if let Self::Copy(mirror) = self {
            mirror.roll_back();
        }
    }
}
