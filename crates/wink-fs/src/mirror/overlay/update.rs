//! From the workspace to the layers.

use std::collections::HashSet;
use std::{fs, io};

use wink_internal::folders::remove_all;

use super::{OPAQUE, Overlay, STAGED, UPPER, change_time, whiteout};
use crate::mirror::files::{unlock, write};
use crate::mirror::ignoring::RULES;
use crate::mirror::{Result, failed, shown};
use crate::view::differing;
use crate::{EntryKind, Workspace, path};

/// The paths that are known to be folders, in the workspace and in the staged layer.
pub(super) type Folders = HashSet<String>;

impl Overlay {
    /// As [`Mirror::update`](crate::Mirror::update).
    ///
    /// # Errors
    ///
    /// Fails if a layer cannot be written. A later update may still succeed.
    pub fn update(&mut self, workspace: &Workspace) -> Result<()> {
        self.note_staged(workspace);
        let is_outdated =
            |(path, was): &(&String, &_)| self.on_host(path).as_ref().map(change_time) != **was;
        let outdated: Vec<_> =
            self.copies.iter().filter(is_outdated).map(|it| it.0.clone()).collect();
        self.stale.extend(outdated);

        for path in &self.stale {
            path::above(path).chain([&**path]).for_each(|path| _ = self.left.remove(path));
            if path::name(path) == RULES {
                self.left.clear();
            }
        }
        if !self.is_clean || !self.stale.is_empty() {
            self.clear(workspace)?;
        }
        let mut folders = Folders::new();
        while let Some(path) = self.stale.pop_first() {
            if let Err(cause) = self.lay(workspace, &path, &mut folders) {
                let error = failed(&path)(cause);
                self.stale.insert(path);
                return Err(error);
            }
        }
        self.is_clean = false;
        self.finish_update().map_err(failed("."))
    }

    /// Marks as stale what `workspace` stages differently from the staged layer.
    pub(super) fn note_staged(&mut self, workspace: &Workspace) {
        let now = workspace.view().staged;
        self.stale.extend(differing(&self.laid, &now));
        self.laid = now;
    }

    /// Makes the mount points, and notes the time.
    fn finish_update(&mut self) -> io::Result<()> {
        for mount in &self.origin.mounts {
            fs::create_dir_all(self.layer(STAGED, &mount.at))?;
            fs::create_dir_all(self.layer(UPPER, &mount.at))?;
        }
        let stamp = self.home.path().join("updated");
        fs::write(&stamp, "")?;
        self.updated = change_time(&stamp.metadata()?);
        Ok(())
    }

    /// Removes from the upper layer all that is not to be left there.
    fn clear(&mut self, workspace: &Workspace) -> Result<()> {
        let mut pending = vec![String::new()];
        while let Some(path) = pending.pop() {
            let below = self.clear_one(workspace, &path).map_err(failed(&path))?;
            pending.extend(below);
        }
        Ok(())
    }

    /// Gives the paths in `path`, if that is a folder which stays.
    fn clear_one(&mut self, workspace: &Workspace, path: &str) -> io::Result<Vec<String>> {
        let place = self.layer(UPPER, path);
        let found = place.symlink_metadata()?;
        if self.is_left(path, &found) {
            return Ok(Vec::new());
        }
        let kind = self.entry(workspace, path).map(|entry| entry.kind);
        if kind.is_none() && self.leaves(workspace, path, &found) {
            return Ok(Vec::new());
        }
        let is_wanted =
            kind.map_or_else(|| self.empty.contains(path), |it| it == EntryKind::Folder);
        if found.is_dir() && is_wanted {
            unlock(&place, &found)?;
            _ = rustix::fs::lremovexattr(&place, OPAQUE);
            return Ok(self.list(path));
        }
        // Something may have been built from it, so the file that comes back needs a new time.
        if found.is_file() && kind.is_some() {
            self.stale.insert(path.to_owned());
        }
        remove_all(&place).map(|()| Vec::new())
    }

    /// Makes the staged layer show what `workspace` has at `path`.
    fn lay(&mut self, workspace: &Workspace, path: &str, folders: &mut Folders) -> io::Result<()> {
        self.copies.remove(path);
        if !self.lay_parents(workspace, path, folders)? {
            return Ok(());
        }
        let entry = shown(workspace, path);
        if entry.as_ref().is_some_and(|entry| entry.kind == EntryKind::Folder) {
            return self.lay_folder(path);
        }
        let place = self.layer(STAGED, path);
        let old = self.below(path);
        remove_all(&place)?;
        if entry.as_ref().is_none_or(|entry| entry.staged.is_none())
            && !self.laid.contains_key(path)
        {
            self.note_copy(path);
        }
        match entry.and_then(|entry| entry.open_uncapped().ok()) {
            Some(source) => write(source, &place, old),
            None if self.on_host(path).is_some() => whiteout(&place),
            None => Ok(()),
        }
    }

    /// Notes that the staged layer stands in for the host at `path`, until the host changes there.
    pub(super) fn note_copy(&mut self, path: &str) {
        self.copies.insert(path.to_owned(), self.on_host(path).as_ref().map(change_time));
    }

    /// Makes the folders that lead to `path`, and says whether `workspace` has them all.
    pub(super) fn lay_parents(
        &mut self,
        workspace: &Workspace,
        path: &str,
        folders: &mut Folders,
    ) -> io::Result<bool> {
        for folder in path::above(path) {
            if folders.contains(folder) {
                continue;
            }
            match shown(workspace, folder).map(|entry| entry.kind) {
                Some(EntryKind::Folder) => self.lay_folder(folder)?,
                Some(_) => return Ok(false),
                // As in git, a folder goes with its last file.
                None => {
                    let place = self.layer(STAGED, folder);
                    remove_all(&place)?;
                    self.on_host(folder).map(|_| whiteout(&place)).transpose()?;
                    return Ok(false);
                }
            }
            folders.insert(folder.to_owned());
        }
        Ok(true)
    }

    fn lay_folder(&mut self, path: &str) -> io::Result<()> {
        let place = self.layer(STAGED, path);
        match place.symlink_metadata() {
            Ok(found) if found.is_dir() => return Ok(()),
            Ok(_) => {
                // That hid all of the host's folder, so each deletion needs its own whiteout again.
                let first: std::sync::Arc<str> = format!("{path}/").into();
                let inside = self.laid.range(first..).map(|(inner, _)| inner.to_string());
                self.stale.extend(inside.take_while(|inner| path::below(inner, path).is_some()));
                fs::remove_file(&place)?;
            }
            Err(_) => {}
        }
        fs::create_dir(place)
    }
}
