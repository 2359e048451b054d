//! Laying a host folder over a workspace.

use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};
use wink_core::BoxError;
use wink_fs::{EntryKind, MAX_FILE_BYTES, Mode, Version, Workspace};

use crate::ScoreError;

/// Stages every file of `folder` in `files`, whether or not git ignores it.
pub(super) async fn lay(folder: &Path, files: &Workspace) -> Result<(), ScoreError> {
    let (from, onto) = (folder.to_owned(), files.fork());
    let laid = tokio::task::spawn_blocking(move || stage(&from, &onto).map(|()| onto.changes()));
    let fault = |cause| format!("cannot lay {} over the workspace: {cause}", folder.display());
    files.merge(&laid.await?.map_err(fault)?);
    Ok(())
}

fn stage(folder: &Path, files: &Workspace) -> Result<(), BoxError> {
    let is_wanted = |entry: &DirEntry| {
        ![".git", ".wink", "__pycache__"].iter().any(|it| entry.file_name() == *it)
    };
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let path = entry.path().strip_prefix(folder)?;
        let path = path.to_str().ok_or_else(|| format!("{} is not UTF-8", path.display()))?;
        // The run may have put something else in its place, which must not keep it out.
        let is_folder = entry.file_type().is_dir();
        let found = files.entry(path).ok();
        if found.is_some_and(|it| (it.kind() == EntryKind::Folder) != is_folder) {
            files.remove(path)?;
        }
        if !is_folder {
            let version = version(&entry)?;
            // A run may not write where git ignores, or to a read-only file. A merge does not ask.
            if files.put(path, version.clone()).is_err() {
                let alone = Workspace::new();
                alone.put(path, version)?;
                files.merge(&alone.changes());
            }
        }
    }
    Ok(())
}

fn version(entry: &DirEntry) -> Result<Version, BoxError> {
    if entry.path_is_symlink() {
        return Ok(Version::new(
            fs::read_link(entry.path())?.into_os_string().into_vec(),
            Mode::Symlink,
        ));
    }
    let about = entry.metadata()?;
    if !about.is_file() || about.len() > MAX_FILE_BYTES {
        let (path, limit) = (entry.path().display(), MAX_FILE_BYTES >> 20);
        return Err(format!("{path} is not a file of at most {limit} MiB").into());
    }
    let mode =
        if about.permissions().mode() & 0o100 == 0 { Mode::Regular } else { Mode::Executable };
    Ok(Version::new(fs::read(entry.path())?, mode))
}
