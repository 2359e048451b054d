//! From the workspace to the folder.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use super::ignoring::RULES;
use super::{Mirror, Result, failed, home, shown};
use crate::view::Staged;
use crate::{Entry, EntryKind, Mode, Workspace, path};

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
            home::remove(&self.tracker.place(path))?;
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
            home::remove(&place)?;
        }
        self.tracker.forget(&entry.path);
        self.hosts.note(&entry.path);
        let Ok(mut source) = entry.open_uncapped() else { return Ok(()) };
        if source.mode() == Mode::Symlink {
            let mut target = Vec::new();
            source.read_to_end(&mut target)?;
            symlink(OsStr::from_bytes(&target), place)?;
        } else {
            let mode = if source.mode() == Mode::Executable { 0o777 } else { 0o666 };
            let mut file = File::options().write(true).create_new(true).mode(mode).open(place)?;
            let size = io::copy(&mut source, &mut file)?;
            file.set_modified(time_after(old.filter(|old| old.len() == size)))?;
        }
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
                    self.unlock(folder, &found)
                }
                _ => self.make_folder(folder),
            }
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
        let mode = found.permissions().mode();
        let needed = if found.is_dir() { 0o700 } else { 0o400 };
        if mode & needed == needed {
            return Ok(());
        }
        fs::set_permissions(self.tracker.place(path), Permissions::from_mode(mode | needed))
    }
}

/// The time of a file that replaces `twin`, of the same size.
///
/// Python takes a file of the same size and second for the one that it has compiled, so this may be
/// up to a second ahead. It is also finer than the file system's clock, so the next write changes it.
fn time_after(twin: Option<Metadata>) -> SystemTime {
    let now = SystemTime::now();
    let next = twin.and_then(|twin| u64::try_from(twin.mtime()).ok()?.checked_add(1));
    let next = next.and_then(|next| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(next)));
    next.filter(|next| (now..=now + Duration::from_secs(1)).contains(next)).unwrap_or(now)
}

/// The paths that are staged differently in the two.
fn differing(old: &Staged, new: &Staged) -> Vec<String> {
    let mut paths = Vec::new();
    if old.ptr_eq(new) {
        return paths;
    }
    let mut old = old.values().peekable();
    let mut new = new.values().peekable();
    while let Some((a, b)) = old.peek().zip(new.peek()) {
        let change = match a.path.cmp(&b.path) {
            Ordering::Less => old.next(),
            Ordering::Greater => new.next(),
            Ordering::Equal => {
                old.next().zip(new.next()).filter(|(a, b)| a.after != b.after).map(|(a, _)| a)
            }
        };
        paths.extend(change.map(|change| change.path.to_string()));
    }
    paths.extend(old.chain(new).map(|change| change.path.to_string()));
    paths
}
