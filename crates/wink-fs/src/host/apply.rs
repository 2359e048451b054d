//! Writing staged changes to the host: the only place where this crate does.
//!
//! At every instant each file is either its original or its final self, so an attempt that was
//! cut short can simply be repeated.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::preflight::{self, HostStatus, Step};
use super::{disk, locks, replace};
use crate::{ChangeSet, EntryKind, Origin};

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
    /// Files are neither as the run found them nor as it left them. Nothing was written, and
    /// [`merge`](super::merge) may help.
    #[error(
        "nothing was written, because these files have changed since the run read them: {}",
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
    /// The workspace is a worker's checkout of a commit. Nothing was written.
    #[error("{} is a worker's checkout, which other runs share: write to your own", .folder.display())]
    #[non_exhaustive]
    SharedCheckout {
        /// The checkout.
        folder: PathBuf,
    },
    /// A file is read-only on the host. Nothing was written.
    #[error("nothing was written, because {path:?} is read-only; make it writable and apply again")]
    #[non_exhaustive]
    ReadOnly {
        /// Its path in the workspace.
        path: String,
    },
    /// A file was saved during the apply, and is as it was saved. Others may have been written.
    #[error(
        "stopped at {path:?}, which was saved meanwhile and is left as it was saved; restore it \
         and apply again, or merge the rest of the diff by hand"
    )]
    #[non_exhaustive]
    Saved {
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
/// are removed. It is safe to repeat, after a crash or after success. Applies to the same
/// folders take turns, and a file that is saved meanwhile is never overwritten.
///
/// # Errors
///
/// See [`ApplyError`].
pub fn apply(origin: &Origin, changes: &ChangeSet) -> Result<Applied, ApplyError> {
    let steps = changes.files().map(|change| preflight::locate(origin, change));
    let mut steps: Vec<_> = steps.collect::<Result<_, _>>()?;
    let mut folders = origin.mounts().iter().flat_map(|mount| mount.host_path().ancestors());
    if let Some(folder) = folders.find(|it| is_checkout(it) && changes.changes_files()) {
        return Err(ApplyError::SharedCheckout { folder: folder.to_owned() });
    }
    let _locks = locks::take(&steps)?;
    for step in &steps {
        replace::recover(step).map_err(|cause| ApplyError::io(step, cause))?;
    }
    preflight::check(&mut steps, changes)?;
    let mut targets = HashSet::new();
    let pending = steps.iter().filter(|step| step.status == HostStatus::Original);
    let mut pending: Vec<_> = pending.filter(|step| targets.insert(&step.target)).collect();
    // Deletions go first, since they may make room for a file or a folder of the same name.
    pending.sort_by_key(|step| step.change.after.is_some());
    pending.into_iter().try_for_each(replace::run)?;
    steps.iter().filter(|step| step.change.after.is_none()).for_each(prune);

    let paths = |status| {
        let steps = steps.iter().filter(|step| step.status == status);
        steps.map(|step| step.change.path().to_owned()).collect()
    };
    Ok(Applied { written: paths(HostStatus::Original), already: paths(HostStatus::Final) })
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

/// A worker names a checkout by 16 digits of its URL's hash, and its commit.
pub(super) fn is_checkout(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_hash = |part: &str| part.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.split_once('-').is_some_and(|(url, commit)| {
        url.len() == 16 && [40, 64].contains(&commit.len()) && is_hash(url) && is_hash(commit)
    })
}
