//! Writing staged changes to the host: the only place where this crate does.
//!
//! At every instant each file is either its original or its final self, so an attempt that was
//! cut short can simply be repeated.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use wink_core::Digest;

use super::preflight::{self, Standing, Step};
use super::{disk, system};
use crate::{ChangeSet, EntryKind, Mode, Origin, Version};

/// What [`apply`] did, as sorted workspace paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    written: Vec<String>,
    already: Vec<String>,
}

impl Applied {
    /// The files that were created, replaced or deleted.
    pub fn written(&self) -> &[String] {
        &self.written
    }

    /// The files that were already in their final state.
    pub fn already_applied(&self) -> &[String] {
        &self.already
    }
}

/// Why [`apply`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ApplyError {
    /// Files are neither as the run found them nor as it left them. Nothing was written.
    #[error(
        "nothing was written, because these files have changed since the run read them: {}; \
         restore them, or merge the diff by hand",
        .paths.iter().map(|path| format!("{path:?}")).collect::<Vec<_>>().join(", ")
    )]
    #[non_exhaustive]
    Conflict {
        /// Their paths in the workspace.
        paths: Vec<String>,
    },
    /// A file is protected, or belongs to no mount. Nothing was written.
    #[error(
        "nothing was written, because {path:?} is protected or in no mounted folder; use the diff instead"
    )]
    #[non_exhaustive]
    Refused {
        /// Its path in the workspace.
        path: String,
    },
    /// The host refused. Some files may have been written, and applying again does the rest.
    #[error("cannot apply {path:?}: {cause}; put that right and apply again")]
    #[non_exhaustive]
    Io {
        /// The path in the workspace.
        path: String,
        /// What the host said.
        cause: io::Error,
    },
}

impl ApplyError {
    pub(super) fn io(step: &Step, cause: io::Error) -> Self {
        Self::Io { path: step.change.path().to_owned(), cause }
    }
}

/// Writes `changes` to the mounts of `origin`, after checking every file against its original.
///
/// Each file is replaced atomically and keeps its permissions. Folders that the deletions empty
/// are removed. It is safe to repeat, after a crash or after success.
///
/// # Errors
///
/// See [`ApplyError`].
pub fn apply(origin: &Origin, changes: &ChangeSet) -> Result<Applied, ApplyError> {
    let steps = preflight::check(origin, changes)?;
    let pending = || steps.iter().filter(|step| step.standing == Standing::Original);
    // Deletions go first, since they may make room for a file or a folder of the same name.
    for step in pending().filter(|step| step.change.after.is_none()) {
        remove_if_present(&step.target).map_err(|cause| ApplyError::io(step, cause))?;
    }
    for step in pending() {
        if let Some(after) = step.change.after() {
            write(step, after).map_err(|cause| ApplyError::io(step, cause))?;
        }
    }
    steps.iter().filter(|step| step.change.after.is_none()).for_each(prune);

    let paths = |standing| {
        let steps = steps.iter().filter(|step| step.standing == standing);
        steps.map(|step| step.change.path().to_owned()).collect()
    };
    Ok(Applied { written: paths(Standing::Original), already: paths(Standing::Final) })
}

fn write(step: &Step, after: &Version) -> io::Result<()> {
    let target = &step.target;
    // The name is the same on every attempt, so a crash leaves at most one, which the next takes.
    let name = Digest::of(target.file_name().unwrap_or_default().as_encoded_bytes());
    let temporary = target.with_file_name(format!(".wink-apply-{name:.16}"));
    target.parent().map(fs::create_dir_all).transpose()?;
    remove_if_present(&temporary)?;

    let existing = target.symlink_metadata().ok();
    if existing.as_ref().is_some_and(Metadata::is_dir) {
        disk::tree(target)?.iter().rev().try_for_each(|(folder, _)| fs::remove_dir(folder))?;
    }
    let filled = if after.is_link() {
        system::link(after.bytes(), &temporary)
    } else {
        let sets_mode = step.change.before().is_none_or(|before| before.mode != after.mode);
        let (existing, executable) =
            (existing.filter(Metadata::is_file), after.mode == Mode::Executable);
        let fill = |file: &mut File| file.write_all(after.bytes());
        system::create(&temporary, existing.as_ref(), executable, sets_mode, fill)
            .and_then(|file| file.sync_all())
    };
    filled.and_then(|()| fs::rename(&temporary, target)).inspect_err(|_| {
        _ = fs::remove_file(&temporary);
    })
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Removes the empty folders above a deleted file, short of its mount.
fn prune(step: &Step) {
    let inside = |folder: &&Path| folder.starts_with(step.top) && *folder != step.top;
    let folders: Vec<_> = step.target.ancestors().skip(1).take_while(inside).collect();
    // One of them may have just become a link, and what lies past that is not ours.
    let is_real = |folder: &&&Path| disk::find(folder) == Ok(Some(EntryKind::Folder));
    let real: Vec<_> = folders.iter().rev().take_while(is_real).collect();
    _ = real.into_iter().rev().try_for_each(fs::remove_dir);
}
