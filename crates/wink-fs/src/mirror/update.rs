//! From the workspace to the folder.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};

use super::tracker::Tracker;
use super::{Mirror, MirrorError, failed, home, staged};
use crate::resolve::LastLink;
use crate::{Entry, EntryKind, Mode, Workspace, path};

impl Mirror {
    /// Makes the folder show `workspace`. Whatever has been done to it and not committed since is
    /// undone, but for what is ignored. Every workspace that it is given must have the same mounts.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be written. A later update may still succeed.
    pub fn update(&mut self, workspace: &Workspace) -> Result<(), MirrorError> {
        if self.hosts.is_empty() {
            let mounts = workspace.origin().mounts.into_iter();
            self.hosts = mounts.map(|mount| (mount.at, Tracker::new(mount.host_path))).collect();
        }
        let now = staged(workspace);
        let differing =
            now.keys().chain(self.laid.keys()).filter(|p| now.get(*p) != self.laid.get(*p));
        let restaged: BTreeSet<_> = differing.map(ToString::to_string).collect();
        self.stale.extend(restaged.iter().cloned().chain(self.tracker.changed()));
        for (at, host) in &mut self.hosts {
            for changed in host.changed() {
                host.note(&changed);
                self.stale.insert(path::join(at, &changed).trim_end_matches('/').to_owned());
            }
        }
        self.laid = now;
        // In order, so that a folder is put right before what is in it.
        while let Some(path) = self.stale.pop_first() {
            if let Err(cause) = self.restore(workspace, &path, restaged.contains(&path)) {
                let error = failed(&path)(cause);
                self.stale.insert(path);
                return Err(error);
            }
        }
        self.tracker.settle();
        Ok(())
    }

    fn restore(&mut self, workspace: &Workspace, path: &str, was_staged: bool) -> io::Result<()> {
        let (found, place) = (self.tracker.look(path), self.tracker.place(path));
        let Some(entry) = shown(workspace, path) else {
            let Some(found) = found else {
                self.tracker.note(path);
                return Ok(());
            };
            if was_staged || !self.ignoring.covers(workspace, path, &place, found.is_dir()) {
                self.make_parents(path)?;
                home::remove(&place)?;
                self.tracker.note(path);
                self.prune_above(workspace, path);
            }
            return Ok(());
        };
        self.make_parents(path)?;
        // Before the host is read, so that no change there falls between the two.
        for (at, host) in &mut self.hosts {
            if let Some(rest) = path::below(path, at).or((path == at).then_some("")) {
                host.note(rest);
            }
        }
        if entry.kind == EntryKind::Folder {
            self.make_folder(path)?;
            let inside = workspace.list(path).unwrap_or_default().into_iter();
            self.stale.extend(inside.map(|entry| entry.path).chain(self.tracker.list(path)));
        } else {
            home::remove(&place)?;
            self.copy(&entry)?;
            self.tracker.note(path);
        }
        Ok(())
    }

    fn copy(&mut self, entry: &Entry) -> io::Result<()> {
        let Ok(mut file) = entry.scan() else {
            self.omitted.insert(entry.path.clone());
            return Ok(());
        };
        self.omitted.remove(&entry.path);
        let place = self.tracker.place(&entry.path);
        if file.mode() == Mode::Symlink {
            let mut target = Vec::new();
            file.read_to_end(&mut target)?;
            return symlink(OsStr::from_bytes(&target), place);
        }
        let mode = if file.mode() == Mode::Executable { 0o777 } else { 0o666 };
        io::copy(
            &mut file,
            &mut File::options().write(true).create_new(true).mode(mode).open(place)?,
        )?;
        Ok(())
    }

    fn make_parents(&mut self, path: &str) -> io::Result<()> {
        let mut folders = std::iter::once(0).chain(path.match_indices('/').map(|(end, _)| end));
        folders.try_for_each(|end| match self.tracker.look(&path[..end]) {
            Some(found) if found.is_dir() => self.unlock(&path[..end], &found),
            _ => self.make_folder(&path[..end]),
        })
    }

    /// Its parent is a real folder.
    fn make_folder(&mut self, path: &str) -> io::Result<()> {
        if let Some(found) = self.tracker.look(path).filter(Metadata::is_dir) {
            self.unlock(path, &found)?;
        } else {
            home::remove(&self.tracker.place(path))?;
            fs::create_dir(self.tracker.place(path))?;
        }
        self.tracker.note(path);
        Ok(())
    }

    /// Gives back to the owner what a program has taken away. `found` is a file or a folder.
    pub(super) fn unlock(&self, path: &str, found: &Metadata) -> io::Result<()> {
        let (mode, needed) =
            (found.permissions().mode(), if found.is_dir() { 0o700 } else { 0o400 });
        if mode & needed == needed {
            return Ok(());
        }
        fs::set_permissions(self.tracker.place(path), Permissions::from_mode(mode | needed))
    }

    /// As in git, a folder goes with its last file.
    fn prune_above(&mut self, workspace: &Workspace, path: &str) {
        for (end, _) in path.rmatch_indices('/') {
            let folder = &path[..end];
            if shown(workspace, folder).is_some()
                || fs::remove_dir(self.tracker.place(folder)).is_err()
            {
                break;
            }
            self.tracker.note(folder);
        }
    }
}

/// What `workspace` has at `path` itself, and not by way of a link.
pub(super) fn shown(workspace: &Workspace, path: &str) -> Option<Entry> {
    workspace.view().entry(path, LastLink::Keep).ok().filter(|entry| entry.path == path)
}
