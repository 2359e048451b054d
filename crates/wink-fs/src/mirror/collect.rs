//! From the folder to the workspace.

use std::collections::BTreeMap;
use std::fs::Metadata;

use super::backlog::Backlog;
use super::files::{read, unlock};
use super::ignoring::RULES;
use super::tracker::Identity;
use super::{Mirror, MirrorError, Result, failed, shown};
use crate::entry::check_size;
use crate::{Entry, EntryKind, FsErrorKind, Workspace, path};

/// The files that are gone from where they were, each with that path if another has taken it.
type Removed = BTreeMap<Identity, Option<String>>;

impl Mirror {
    /// Stages in `workspace` what has been done to the folder since it was [updated](Self::update)
    /// from it: writes, deletions, renames, links and the bit for executing.
    ///
    /// Left out, and left in the folder, is whatever is new and is ignored by a `.gitignore`, is
    /// excluded from its mount, lies in a folder with a `CACHEDIR.TAG`, is no file or link, or has a
    /// name that is not UTF-8. A file that was moved to an ignored path is not new.
    ///
    /// # Errors
    ///
    /// Fails if the workspace refuses a change, if a file has changed on the host as well since the
    /// update, or past 256 MiB, 100,000 files or 128 levels of folders, deletions included. Some
    /// changes may be staged by then, so collect into a fork.
    pub fn collect(&mut self, workspace: &Workspace) -> Result<()> {
        if self.is_lost() {
            return Err(MirrorError::Lost);
        }
        self.make_parents("").map_err(failed("."))?;
        // Otherwise a write through a hard link that is ignored or gone would be lost.
        if !self.tracker.hears_links() {
            self.rescan();
        }
        let mut backlog = Backlog::default();
        let mut taken = Vec::new();
        let mut removed = Removed::new();
        backlog.extend(self.tracker.changed());
        while let Some(path) = backlog.pop() {
            let outcome = self.take(workspace, &path, &mut backlog, &mut removed);
            taken.push(path);
            if outcome.is_err() {
                let untaken = std::iter::from_fn(|| backlog.pop());
                self.stale.extend(untaken.chain(taken));
                return outcome;
            }
        }
        if let Err(error) = self.take_moved(workspace, &removed) {
            self.stale.extend(taken);
            return Err(error);
        }
        self.laid = workspace.view().staged;
        self.tracker.settle();
        Ok(())
    }

    /// Stages the files that were moved to where a new one is left out, lest they count as deleted.
    fn take_moved(&mut self, workspace: &Workspace, removed: &Removed) -> Result<()> {
        if removed.is_empty() {
            return Ok(());
        }
        // What is left beside its replacement is a backup, as of `sed -i.bak`.
        let is_moved = |file, now: &str| {
            let is_beside = |was: &str| path::above(was).eq(path::above(now));
            removed.get(&file).is_some_and(|was| !was.as_deref().is_some_and(is_beside))
        };
        let moved = self.tracker.find(is_moved, self.left.iter().cloned().collect());
        // The next update takes them back, unless they are committed.
        for (path, _) in &moved {
            self.tracker.note(path);
            self.left.remove(path);
            self.stale.insert(path.clone());
        }
        moved.iter().try_for_each(|(path, found)| {
            check_size(found.len()).map_err(|kind| kind.at(path))?;
            let version = read(&self.tracker.place(path), found).map_err(failed(path))?;
            Ok(workspace.put(path, version)?)
        })
    }

    fn take(
        &mut self,
        workspace: &Workspace,
        path: &str,
        backlog: &mut Backlog,
        removed: &mut Removed,
    ) -> Result<()> {
        let found = self.tracker.look(path).filter(|f| f.is_file() || f.is_dir() || f.is_symlink());
        // What was never copied is missing without having been deleted.
        if found.is_none() && !self.tracker.knows(path) {
            self.left.remove(path);
            return Ok(());
        }
        // A file too large to stage, such as a database, may still be opened for writing.
        let is_large = |found: &Metadata| check_size(found.len()).is_err();
        if found.as_ref().is_some_and(is_large) && self.tracker.is_same_file(path) {
            return Ok(());
        }
        let entry = shown(workspace, path);
        let is_folder = found.as_ref().map(Metadata::is_dir);
        let was_folder = entry.as_ref().map(|entry| entry.kind == EntryKind::Folder);
        let is_hosts = |entry: &Entry| entry.kind != EntryKind::Folder && entry.staged.is_none();
        if entry.as_ref().is_some_and(is_hosts) && !self.hosts.is_same_file(path) {
            return Err(FsErrorKind::Stale.at(path).into());
        }
        if entry.is_none() && is_folder.is_some_and(|is| self.leaves(workspace, path, is)) {
            return Ok(());
        }
        if path::name(path) == RULES {
            backlog.extend(std::mem::take(&mut self.left));
        }
        if entry.is_some() && was_folder != is_folder {
            self.tracker.sizes(path).try_for_each(|size| backlog.count(path, size))?;
            if was_folder == Some(true) {
                let mut files = workspace.walk(path)?.into_iter().filter(is_hosts);
                if let Some(saved) = files.find(|file| !self.hosts.is_same_file(&file.path)) {
                    return Err(FsErrorKind::Stale.at(&saved.path).into());
                }
            }
            workspace.remove(path)?;
            removed.extend(self.tracker.files(path).map(|file| (file, None)));
            self.tracker.forget(path);
        }
        let Some(found) = found else {
            self.tracker.note(path);
            // Nothing is staged for the empty folders in it, so nothing else would bring them back.
            self.stale.extend((was_folder == Some(true)).then(|| path.to_owned()));
            return Ok(());
        };
        if !found.is_symlink() {
            unlock(&self.tracker.place(path), &found).map_err(failed(path))?;
        }
        if !found.is_dir() {
            check_size(found.len()).map_err(|kind| kind.at(path))?;
            backlog.count(path, self.tracker.sizes(path).fold(found.len(), u64::max))?;
            let replaced = self.tracker.files(path).filter(|was| *was != Identity::of(&found));
            removed.extend(replaced.map(|file| (file, Some(path.to_owned()))));
            self.tracker.note(path);
            let version = read(&self.tracker.place(path), &found).map_err(failed(path))?;
            return Ok(workspace.put(path, version)?);
        }
        let is_new = was_folder != is_folder;
        if is_new {
            backlog.count(path, 0)?;
        }
        self.tracker.note(path);
        let known = workspace.list(path).unwrap_or_default().into_iter().map(|entry| entry.path);
        let inside = known.chain(self.tracker.list(path));
        backlog.extend(inside.filter(|path| is_new || !self.tracker.is_same_file(path)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::mirror::tracker::Tracker;

    #[test]
    fn a_write_through_a_hard_link_is_collected_with_no_watch_for_the_file() {
        let (workspace, mut mirror) = (Workspace::new(), Mirror::new().unwrap());
        mirror.tracker = Tracker::new(mirror.path().to_owned());
        workspace.write("a", "old").unwrap();
        mirror.update(&workspace).unwrap();
        let link = mirror.scratch().join("link");
        fs::hard_link(mirror.path().join("a"), &link).unwrap();
        fs::write(link, "newer").unwrap();
        mirror.collect(&workspace).unwrap();
        assert_eq!(workspace.read_text("a").unwrap(), "newer");
    }
}
