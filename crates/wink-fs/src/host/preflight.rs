//! What `apply` checks before it writes anything.
//!
//! A change set may come from a store, and the host may have changed since the run, so nothing
//! that the workspace checked is taken on trust.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{ApplyError, disk};
use crate::{ChangeSet, EntryKind, FileChange, FsErrorKind, Origin, Version, path};

/// A change, and where it goes on the host.
pub(super) struct Step<'a> {
    pub(super) change: &'a FileChange,
    pub(super) target: PathBuf,
    /// The host path of its mount.
    pub(super) top: &'a Path,
    pub(super) status: HostStatus,
}

/// How the host stands to a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HostStatus {
    Original,
    Final,
    Conflict,
}

/// What the host has at the target of a change.
enum Found {
    Nothing,
    File(Version),
    Folder,
    /// A file or link that the changes do not account for is where a folder should be.
    Obstacle,
}

type ByTarget<'a> = HashMap<PathBuf, &'a FileChange>;

impl Step<'_> {
    /// Whether the host has `wanted` at `path`.
    pub(super) fn holds(&self, path: &Path, wanted: Option<&Version>) -> bool {
        let found = disk::link(path).or_else(|_| disk::open(path)?.into_version());
        found.is_ok_and(|found| self.is_same(&found, wanted))
    }

    /// A mode that the user has changed since is theirs to keep, unless the run changed it too.
    fn is_same(&self, found: &Version, wanted: Option<&Version>) -> bool {
        let versions = self.change.before().zip(self.change.after());
        let sets_mode = versions.is_some_and(|(before, after)| before.mode != after.mode);
        wanted.is_some_and(|wanted| {
            found.digest == wanted.digest
                && found.is_link() == wanted.is_link()
                && (!sets_mode || found.mode == wanted.mode)
        })
    }
}

/// Finds the status of each step, and fails if any is in conflict.
pub(super) fn check(steps: &mut [Step], changes: &ChangeSet) -> Result<(), ApplyError> {
    let all: ByTarget = steps.iter().map(|step| (step.target.clone(), step.change)).collect();
    for step in &mut *steps {
        // Overlapping mounts can show one host file at two paths, and each can be changed.
        if all[&step.target].after == step.change.after {
            step.status = match status(step, changes, &all) {
                Ok(status) => status,
                Err(FsErrorKind::Io(kind)) => return Err(ApplyError::io(step, kind.into())),
                Err(_) => HostStatus::Conflict,
            };
        }
        if step.status == HostStatus::Original && disk::is_read_only(&step.target) {
            return Err(ApplyError::ReadOnly { path: step.change.path().to_owned() });
        }
    }
    let conflicts = steps.iter().filter(|step| step.status == HostStatus::Conflict);
    let paths: Vec<_> = conflicts.map(|step| step.change.path().to_owned()).collect();
    if paths.is_empty() { Ok(()) } else { Err(ApplyError::Conflict { paths }) }
}

/// The file or link that the host has where `change` goes, if it has one that can be read.
pub(super) fn current(origin: &Origin, change: &FileChange) -> Option<Version> {
    match inspect(&locate(origin, change).ok()?, &ByTarget::new()).ok()? {
        Found::File(version) => Some(version),
        _ => None,
    }
}

/// Whether the host has what `change` leads to.
pub(crate) fn is_final(origin: &Origin, change: &FileChange) -> bool {
    locate(origin, change).is_ok_and(|step| match change.after() {
        None => step.top.exists() && current(origin, change).is_none(),
        after => step.holds(&step.target, after),
    })
}

pub(super) fn locate<'a>(
    origin: &'a Origin,
    change: &'a FileChange,
) -> Result<Step<'a>, ApplyError> {
    let file = change.path();
    let refused = || ApplyError::Refused { path: file.to_owned() };
    if path::normalize(file).as_deref() != Ok(file) {
        return Err(refused());
    }
    let located = origin.locate(file).filter(|(mount, _)| mount.file || mount.at != file);
    let (mount, target) = located.ok_or_else(refused)?;
    if origin.hidden.iter().any(|hidden| target.starts_with(hidden)) {
        return Err(refused());
    }
    Ok(Step { change, target, top: &mount.host_path, status: HostStatus::Conflict })
}

fn status(step: &Step, changes: &ChangeSet, all: &ByTarget) -> Result<HostStatus, FsErrorKind> {
    let before = step.change.before();
    let after = step.change.after();
    Ok(match inspect(step, all)? {
        Found::Nothing if after.is_none() => HostStatus::Final,
        Found::Nothing if before.is_none() => HostStatus::Original,
        Found::File(found) if step.is_same(&found, after) => HostStatus::Final,
        Found::File(found) if step.is_same(&found, before) => HostStatus::Original,
        Found::Folder if after.is_none() && fills(changes, step.change.path()) => HostStatus::Final,
        Found::Folder if before.is_none() && is_to_be_emptied(&step.target, all)? => {
            HostStatus::Original
        }
        _ => HostStatus::Conflict,
    })
}

fn inspect(step: &Step, all: &ByTarget) -> Result<Found, FsErrorKind> {
    let folders: Vec<_> = step.target.ancestors().skip(1).collect();
    let mut reachable = true;
    for folder in folders.into_iter().rev() {
        let change = all.get(folder);
        if step.change.after.is_some() && change.is_some_and(|change| change.after.is_some()) {
            return Ok(Found::Obstacle);
        }
        if reachable {
            match disk::find(folder)? {
                Some(EntryKind::Folder) => {}
                None if !step.top.starts_with(folder) => reachable = false,
                Some(_) if change.is_some() => reachable = false,
                _ => return Ok(Found::Obstacle),
            }
        }
    }
    Ok(match if reachable { disk::find(&step.target)? } else { None } {
        None => Found::Nothing,
        Some(EntryKind::File) => Found::File(disk::open(&step.target)?.into_version()?),
        Some(EntryKind::Link) => Found::File(disk::link(&step.target)?),
        Some(EntryKind::Folder) => Found::Folder,
    })
}

/// Whether `changes` has files below `folder`.
fn fills(changes: &ChangeSet, folder: &str) -> bool {
    let first: std::sync::Arc<str> = path::join(folder, "").into();
    changes.files.range(first..).next().is_some_and(|(file, _)| path::below(file, folder).is_some())
}

/// Whether every file below `folder` is to be deleted, so that a file can take its place.
fn is_to_be_emptied(folder: &Path, all: &ByTarget) -> Result<bool, FsErrorKind> {
    let mut files = disk::tree(folder)?.into_iter().filter(|(_, is_folder)| !is_folder);
    Ok(files.all(|(file, _)| all.get(&file).is_some_and(|change| change.after.is_none())))
}
