//! From the workspace to the folder.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;

use wink_internal::folders::remove_all;

use super::files::{unlock, write};
use super::ignoring::RULES;
use super::{Mirror, Result, failed, shown};
use crate::view::differing;
use crate::{Entry, EntryKind, Workspace, path};

impl Mirror {
    /// Makes the folder show `workspace`. Whatever has been done to it and not committed since is
    /// undone, but for what is ignored and for empty folders that were [collected](Self::collect),
    /// of which a workspace keeps no record. Every workspace must have the same mounts.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be written. A later update may still succeed.
    pub fn update(&mut self, workspace: &Workspace) -> Result<()> {
        self.make_parents("").map_err(failed("."))?;
        let now = workspace.view().staged;
        self.stale.extend(differing(&self.laid, &now).into_iter().chain(self.tracker.changed()));
        self.laid = now;
        for path in self.hosts.changed(workspace) {
            // The host's rules decide what is shown, so all beside them is looked at again.
            if path::name(&path) == RULES {
                self.stale.insert(path::above(&path).next_back().unwrap_or_default().to_owned());
            }
            self.stale.insert(path);
        }
        if self.stale.iter().any(|path| path::name(path) == RULES) {
            self.stale.append(&mut self.left);
        }
        // In order, so that a folder is put right before what is in it.
        let mut thinned = BTreeSet::new();
        while let Some(path) = self.stale.pop_first() {
            let outcome = if let Some(entry) = shown(workspace, &path) {
                self.restore(workspace, &entry)
            } else {
                self.clear(workspace, &path, &mut thinned)
            };
            if let Err(cause) = outcome {
                let error = failed(&path)(cause);
                self.stale.insert(path);
                return Err(error);
            }
        }
        // As in git, a folder goes with its last file.
        for folder in thinned.iter().rev() {
            if shown(workspace, folder).is_none()
                && self.tracker.look(folder).is_some()
                && fs::remove_dir(self.tracker.place(folder)).is_ok()
            {
                self.tracker.note(folder);
            }
        }
        self.tracker.settle();
        Ok(())
    }

    fn restore(&mut self, workspace: &Workspace, entry: &Entry) -> io::Result<()> {
        let path = entry.path();
        // `TMPDIR` may lie in a mount, and the copy must not hold itself.
        if self.home.is_called(entry.name()) {
            return Ok(());
        }
        self.make_parents(path)?;
        if entry.kind != EntryKind::Folder {
            return self.copy(entry);
        }
        self.hosts.note(path);
        self.make_folder(path)?;
        let mut others: BTreeSet<_> = self.tracker.list(path).collect();
        for entry in workspace.list(path).unwrap_or_default() {
            others.remove(&entry.path);
            if entry.kind == EntryKind::Folder {
                self.stale.insert(entry.path);
            } else if !self.stale.contains(&entry.path) && !self.is_current(&entry) {
                self.copy(&entry)?;
            }
        }
        self.stale.extend(others);
        Ok(())
    }

    fn is_current(&self, file: &Entry) -> bool {
        self.tracker.is_same_file(&file.path)
            && (file.staged.is_some() || self.hosts.is_same_file(&file.path))
    }

    /// Removes `path`, which `workspace` does not show, unless a program made it and it is ignored.
    /// The folders above what is removed join `thinned`.
    fn clear(
        &mut self,
        workspace: &Workspace,
        path: &str,
        thinned: &mut BTreeSet<String>,
    ) -> io::Result<()> {
        let Some(found) = self.tracker.look(path) else {
            self.tracker.note(path);
            return Ok(());
        };
        if self.tracker.knows(path) || !self.leaves(workspace, path, found.is_dir()) {
            self.make_parents(path)?;
            remove_all(&self.tracker.place(path))?;
            self.tracker.note(path);
            thinned.extend(path::above(path).map(str::to_owned));
        }
        Ok(())
    }

    /// Whether `path`, which is in the folder and not in `workspace`, is to be left so.
    pub(super) fn leaves(&mut self, workspace: &Workspace, path: &str, is_folder: bool) -> bool {
        let is_ignored = self.ignoring.covers(workspace, self.tracker.root(), path, is_folder);
        if is_ignored {
            self.tracker.forget(path);
            self.left.insert(path.to_owned());
        }
        is_ignored
    }

    /// Its parent is a real folder. A file that cannot be read is left out.
    fn copy(&mut self, entry: &Entry) -> io::Result<()> {
        let place = self.tracker.place(&entry.path);
        let old = fs::symlink_metadata(&place).ok();
        if old.is_some() {
            remove_all(&place)?;
        }
        self.tracker.forget(&entry.path);
        self.hosts.note(&entry.path);
        let Ok(source) = entry.open_uncapped() else { return Ok(()) };
        write(source, &place, old)?;
        self.tracker.note(&entry.path);
        Ok(())
    }

    /// Makes real folders of the root and of all that lead to `path`.
    pub(super) fn make_parents(&mut self, path: &str) -> io::Result<()> {
        std::iter::once("").chain(path::above(path)).try_for_each(|folder| {
            match self.tracker.look(folder) {
                Some(found)
                    if found.is_dir() && (folder.is_empty() || self.tracker.knows(folder)) =>
                {
                    unlock(&self.tracker.place(folder), &found)
                }
                _ => self.make_folder(folder),
            }
        })
    }

    /// Its parent is a real folder.
    fn make_folder(&mut self, path: &str) -> io::Result<()> {
        if let Some(found) = self.tracker.look(path).filter(Metadata::is_dir) {
            unlock(&self.tracker.place(path), &found)?;
        } else {
            remove_all(&self.tracker.place(path))?;
            fs::create_dir(self.tracker.place(path))?;
        }
        self.tracker.note(path);
        Ok(())
    }
}
