//! From the upper layer to the workspace.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;

use wink_internal::folders::remove_all;

use super::update::Folders;
use super::{OPAQUE, Overlay, STAGED, UPPER, change_time, has_attribute, is_ordinary};
use crate::entry::check_size;
use crate::mirror::backlog::Backlog;
use crate::mirror::files::{read, unlock};
use crate::mirror::ignoring::RULES;
use crate::mirror::{MirrorError, Result, failed, shown};
use crate::{Entry, EntryKind, FsErrorKind, Workspace, path};

/// The attribute of a file that the kernel has copied up from a lower layer, to change or move it.
const COPIED_UP: &str = "user.overlay.origin";

/// What a file keeps when it is moved: its size, and when it was written.
type Signature = (u64, i64, i64);

fn signature(about: &Metadata) -> Signature {
    (about.len(), about.mtime(), about.mtime_nsec())
}

/// What one collection has met so far.
#[derive(Default)]
struct Collection {
    backlog: Backlog,
    /// The files and whiteouts that have been staged.
    taken: Vec<String>,
    folders: Vec<String>,
    /// The folders that were made anew, and so show nothing of the lower layers.
    opaque: HashSet<String>,
    /// The files that are gone from where they were, each with that path if another has taken it.
    removed: HashMap<Signature, Option<String>>,
}

impl Overlay {
    /// As [`Mirror::collect`](crate::Mirror::collect).
    ///
    /// # Errors
    ///
    /// As there.
    pub fn collect(&mut self, workspace: &Workspace) -> Result<()> {
        if self.is_lost() {
            return Err(MirrorError::Lost);
        }
        let upper = self.layer(UPPER, "");
        upper.metadata().and_then(|found| unlock(&upper, &found)).map_err(failed("."))?;
        let mut collection = Collection::default();
        collection.backlog.extend(self.list(""));
        while let Some(path) = collection.backlog.pop() {
            self.take(workspace, &path, &mut collection)?;
        }
        let has_moves = self.take_moved(workspace, &collection.removed)?;
        self.settle(workspace, &collection).map_err(failed("."))?;
        self.is_clean = !has_moves;
        Ok(())
    }

    fn take(&mut self, workspace: &Workspace, path: &str, all: &mut Collection) -> Result<()> {
        let place = self.layer(UPPER, path);
        let found = place.symlink_metadata().map_err(failed(path))?;
        if self.is_left(path, &found) {
            return Ok(());
        }
        self.left.remove(path);
        let entry = self.entry(workspace, path);
        if entry.is_none() && self.leaves(workspace, path, &found) {
            return Ok(());
        }
        if path::name(path) == RULES {
            all.backlog.extend(std::mem::take(&mut self.left).into_keys());
        }
        let was_folder = entry.as_ref().map(|entry| entry.kind == EntryKind::Folder);
        let stays = is_ordinary(&found) && was_folder == Some(found.is_dir());
        if entry.is_some() && !stays {
            self.remove(workspace, path, all)?;
        }
        if found.is_file() || found.is_dir() {
            unlock(&place, &found).map_err(failed(path))?;
        }
        if found.is_dir() {
            return self.take_folder(workspace, path, stays, all);
        }
        all.taken.push(path.to_owned());
        if !is_ordinary(&found) {
            return Ok(());
        }
        let old = self.below(path).filter(|_| stays);
        // A file too large to stage, such as a database, may still be opened for writing.
        if check_size(found.len()).is_err()
            && old.as_ref().map(signature) == Some(signature(&found))
        {
            return Ok(());
        }
        entry.iter().filter(|_| stays).try_for_each(|entry| self.check_unchanged(entry))?;
        check_size(found.len()).map_err(|kind| kind.at(path))?;
        all.backlog.count(path, old.iter().map(Metadata::len).fold(found.len(), u64::max))?;
        if !has_attribute(&place, COPIED_UP) {
            all.removed.extend(old.map(|old| (signature(&old), Some(path.to_owned()))));
        }
        Ok(workspace.put(path, read(&place, &found).map_err(failed(path))?)?)
    }

    fn take_folder(
        &mut self,
        workspace: &Workspace,
        path: &str,
        is_known: bool,
        all: &mut Collection,
    ) -> Result<()> {
        let inside = self.list(path);
        let parent = path::above(path).next_back().unwrap_or_default();
        if !is_known {
            all.backlog.count(path, 0)?;
        } else if all.opaque.contains(parent) || has_attribute(&self.layer(UPPER, path), OPAQUE) {
            all.opaque.insert(path.to_owned());
            let kept: HashSet<_> = inside.iter().collect();
            for entry in workspace.list(path)?.iter().filter(|it| !kept.contains(&it.path)) {
                self.remove(workspace, &entry.path, all)?;
            }
        }
        all.folders.push(path.to_owned());
        all.backlog.extend(inside);
        Ok(())
    }

    /// Stages the deletion of the file or folder at `path`.
    fn remove(&self, workspace: &Workspace, path: &str, all: &mut Collection) -> Result<()> {
        let files = match shown(workspace, path) {
            Some(entry) if entry.kind == EntryKind::Folder => workspace.walk(path)?,
            entry => entry.into_iter().collect(),
        };
        for file in files {
            self.check_unchanged(&file)?;
            let old = self.below(&file.path);
            all.backlog.count(path, old.as_ref().map_or(0, Metadata::len))?;
            all.removed.extend(old.map(|old| (signature(&old), None)));
        }
        Ok(workspace.remove(path).map(drop)?)
    }

    /// Fails if `file` is the host's, and was saved there while the program ran.
    fn check_unchanged(&self, file: &Entry) -> Result<()> {
        let is_saved =
            || self.on_host(&file.path).is_some_and(|it| change_time(&it) > self.updated);
        if file.staged.is_none() && is_saved() {
            return Err(FsErrorKind::Stale.at(&file.path).into());
        }
        Ok(())
    }

    /// Stages the files that were moved to where a new one is left out, lest they count as deleted.
    /// Says whether there were any.
    fn take_moved(
        &mut self,
        workspace: &Workspace,
        removed: &HashMap<Signature, Option<String>>,
    ) -> Result<bool> {
        let mut pending: Vec<_> =
            self.left.keys().filter(|_| !removed.is_empty()).cloned().collect();
        let mut has_moves = false;
        while let Some(path) = pending.pop() {
            let place = self.layer(UPPER, &path);
            let Ok(found) = place.symlink_metadata() else { continue };
            if found.is_dir() {
                pending.extend(self.list(&path));
                continue;
            }
            let is_moved = removed.get(&signature(&found)).is_some_and(|was| {
                // What is left beside its replacement is a backup, as of `sed -i.bak`.
                was.as_deref().is_none_or(|was| {
                    has_attribute(&place, COPIED_UP) && !path::above(was).eq(path::above(&path))
                })
            });
            if is_moved && is_ordinary(&found) && change_time(&found) >= self.updated {
                check_size(found.len()).map_err(|kind| kind.at(&path))?;
                let version = read(&place, &found).map_err(failed(&path))?;
                // Whatever comes of the call, the file belongs where the workspace has it.
                fs::remove_file(&place).map_err(failed(&path))?;
                workspace.put(&path, version)?;
                has_moves = true;
            }
        }
        Ok(has_moves)
    }

    /// Moves what has been staged to the staged layer. Files keep their times, so that nothing is built
    /// again for them.
    fn settle(&mut self, workspace: &Workspace, collection: &Collection) -> io::Result<()> {
        self.note_staged(workspace);
        let mut folders = Folders::new();
        for path in &collection.taken {
            let place = self.layer(UPPER, path);
            let found = place.symlink_metadata()?;
            // Through another link, a later program could write to the staged layer unnoticed.
            let is_movable = is_ordinary(&found) && found.nlink() == 1;
            if is_movable && self.lay_parents(workspace, path, &mut folders)? {
                let staged = self.layer(STAGED, path);
                remove_all(&staged)?;
                fs::rename(place, staged)?;
                self.stale.remove(path);
                self.copies.remove(path);
                if !self.laid.contains_key(path.as_str()) {
                    self.note_copy(path);
                }
            } else {
                fs::remove_file(place)?;
                self.stale.insert(path.clone());
            }
        }
        for path in collection.folders.iter().rev() {
            let place = self.layer(UPPER, path);
            _ = rustix::fs::lremovexattr(&place, OPAQUE);
            if shown(workspace, path).is_some() {
                self.empty.remove(path);
                _ = fs::remove_dir(place);
            } else {
                self.empty.insert(path.clone());
            }
        }
        Ok(())
    }
}
