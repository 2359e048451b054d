//! Replacing or deleting one file, unless somebody has saved it since it was checked.
//!
//! A check and then a rename would lose a save between the two. So the file is moved aside in the
//! same instant, checked there, and put back if it is not the original.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use wink_core::Digest;

use super::preflight::Step;
use super::{ApplyError, disk, system};
use crate::{Mode, Version};

/// Takes the file of `step` to its final state.
pub(super) fn run(step: &Step) -> Result<(), ApplyError> {
    let is_done = match step.change.after() {
        Some(after) => write(step, after),
        None => delete(step),
    };
    if is_done.map_err(|cause| ApplyError::io(step, cause))? {
        return Ok(());
    }
    Err(ApplyError::Saved { path: step.change.path().to_owned() })
}

/// Clears what an apply left aside when it was killed. A save that lies there is put back.
pub(super) fn recover(step: &Step) -> io::Result<()> {
    let aside = beside(&step.target, ".aside");
    if aside.symlink_metadata().is_err() {
        return Ok(());
    }
    if step.holds(&aside, step.change.before()) || step.holds(&aside, step.change.after()) {
        fs::remove_file(aside)
    } else if step.holds(&step.target, step.change.after())
        || step.target.symlink_metadata().is_err()
    {
        fs::rename(aside, &step.target)
    } else {
        // It has been saved yet again, so both are kept.
        let fault =
            format!("an earlier save of it lies at {}: keep or delete that", aside.display());
        Err(io::Error::other(fault))
    }
}

fn delete(step: &Step) -> io::Result<bool> {
    let aside = beside(&step.target, ".aside");
    match fs::rename(&step.target, &aside) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(true),
        moved => moved?,
    }
    if step.holds(&aside, step.change.before()) {
        return fs::remove_file(aside).map(|()| true);
    }
    system::rename_new(&aside, &step.target).map(|()| false)
}

fn write(step: &Step, after: &Version) -> io::Result<bool> {
    let target = &step.target;
    let draft = beside(target, "");
    let aside = beside(target, ".aside");
    target.parent().map(fs::create_dir_all).transpose()?;
    remove_if_present(&draft)?;
    let filled = fill(step, after, &draft).and_then(|()| fs::rename(&draft, &aside));
    filled.inspect_err(|_| _ = fs::remove_file(&draft))?;

    let placed = if step.change.before.is_none() {
        system::rename_new(&aside, target).map(|()| true)
    } else if step.holds(target, step.change.before()) {
        exchange(step, &aside)
    } else {
        Ok(false)
    };
    recover(step)?;
    match placed {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound) =>
        {
            Ok(false)
        }
        placed => placed,
    }
}

/// Whether what was exchanged for the new file is the original. If not, [`recover`] puts it back.
fn exchange(step: &Step, aside: &Path) -> io::Result<bool> {
    Ok(!system::exchange(aside, &step.target)? || step.holds(aside, step.change.before()))
}

fn fill(step: &Step, after: &Version, draft: &Path) -> io::Result<()> {
    let existing = step.target.symlink_metadata().ok();
    if existing.as_ref().is_some_and(Metadata::is_dir) {
        let folders = disk::tree(&step.target)?;
        folders.iter().rev().try_for_each(|(folder, _)| fs::remove_dir(folder))?;
    }
    if after.is_link() {
        return system::link(after.bytes(), draft);
    }
    let sets_mode = step.change.before().is_none_or(|before| before.mode != after.mode);
    let existing = existing.filter(Metadata::is_file);
    let executable = after.mode == Mode::Executable;
    let fill = |file: &mut File| file.write_all(after.bytes());
    system::create(draft, existing.as_ref(), executable, sets_mode, fill)?.sync_all()
}

/// The name is the same on every attempt, so the next finds what a crash left.
fn beside(target: &Path, ending: &str) -> PathBuf {
    let name = Digest::of(target.file_name().unwrap_or_default().as_encoded_bytes());
    target.with_file_name(format!(".wink-apply-{name:.16}{ending}"))
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
