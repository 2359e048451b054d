//! From the folder to the workspace.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;

use super::update::shown;
use super::{Mirror, MirrorError, failed, staged};
use crate::entry::check_size;
use crate::{EntryKind, Mode, Version, Workspace, path};

const MAX_BYTES: (u64, &str) = (256 << 20, "256 MiB");
const MAX_FILES: (u64, &str) = (100_000, "100,000 files");

/// The paths that are still to be looked at. A folder's rules come before all else in it.
#[derive(Default)]
struct Backlog {
    paths: BTreeSet<(usize, bool, String)>,
    files: u64,
    bytes: u64,
}

impl Extend<String> for Backlog {
    fn extend<I: IntoIterator<Item = String>>(&mut self, paths: I) {
        let rank =
            |path: String| (path.matches('/').count(), path::name(&path) != ".gitignore", path);
        self.paths.extend(paths.into_iter().map(rank));
    }
}

impl Mirror {
    /// Stages in `workspace` what has been done to the folder since it was [updated](Self::update)
    /// from it: writes, deletions, renames, links and the bit for executing.
    ///
    /// Left out, and left in the folder, is whatever is new and is ignored by a `.gitignore`, is
    /// excluded from its mount, lies in a folder with a `CACHEDIR.TAG`, or is no file or link.
    ///
    /// # Errors
    ///
    /// Fails if the workspace refuses a change, or past 256 MiB or 100,000 files. Some changes may be
    /// staged by then, so collect into a fork.
    pub fn collect(&mut self, workspace: &Workspace) -> Result<(), MirrorError> {
        let (touched, mut backlog) = (self.tracker.changed(), Backlog::default());
        backlog.extend(touched.iter().cloned());
        let mut collected = Ok(());
        while collected.is_ok()
            && let Some((.., path)) = backlog.paths.pop_first()
        {
            collected = self.take(workspace, &path, &mut backlog);
        }
        if collected.is_ok() {
            self.laid = staged(workspace);
        } else {
            self.stale.extend(touched);
        }
        collected
    }

    fn take(
        &mut self,
        workspace: &Workspace,
        path: &str,
        backlog: &mut Backlog,
    ) -> Result<(), MirrorError> {
        let found = self.tracker.look(path).filter(|f| f.is_file() || f.is_dir() || f.is_symlink());
        let is_folder = found.as_ref().map(Metadata::is_dir);
        let was_folder = shown(workspace, path).map(|entry| entry.kind == EntryKind::Folder);
        if was_folder.is_some() && was_folder != is_folder && !self.omitted.contains(path) {
            workspace.remove(path)?;
        }
        let Some(found) = found else {
            self.tracker.note(path);
            return Ok(());
        };
        let place = self.tracker.place(path);
        if was_folder.is_none() && self.ignoring.covers(workspace, path, &place, found.is_dir()) {
            return Ok(());
        }
        if !found.is_symlink() {
            self.unlock(path, &found).map_err(failed(path))?;
        }
        self.tracker.note(path);
        if found.is_dir() {
            let known =
                workspace.list(path).unwrap_or_default().into_iter().map(|entry| entry.path);
            let inside = known.chain(self.tracker.list(path));
            backlog.extend(
                inside.filter(|path| was_folder != is_folder || !self.tracker.is_same_file(path)),
            );
            return Ok(());
        }

        check_size(found.len()).map_err(|kind| kind.at(path))?;
        let version = if found.is_symlink() {
            let target = fs::read_link(place).map_err(failed(path))?;
            Version::new(target.into_os_string().into_vec(), Mode::Symlink)
        } else {
            let mode = if found.permissions().mode() & 0o100 == 0 {
                Mode::Regular
            } else {
                Mode::Executable
            };
            Version::new(fs::read(place).map_err(failed(path))?, mode)
        };
        (backlog.files, backlog.bytes) = (backlog.files + 1, backlog.bytes + found.len());
        let limits = [(backlog.files, MAX_FILES), (backlog.bytes, MAX_BYTES)];
        if let Some((_, (_, limit))) = limits.into_iter().find(|(used, (max, _))| used > max) {
            return Err(MirrorError::TooMuch { path: path.to_owned(), limit });
        }
        Ok(workspace.put(path, version)?)
    }
}
