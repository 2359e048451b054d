//! Which paths below a folder have changed: by the system's notices, or else by looking at each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::notices::Notices;
use crate::path;

#[derive(Debug)]
pub(super) struct Tracker {
    root: PathBuf,
    /// How each path looked when it was last [noted](Self::note).
    stamps: BTreeMap<String, Stamp>,
    notices: Option<Notices>,
    /// Those of each file, for as long as all can be watched.
    file_notices: Option<Notices>,
    must_scan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stamp {
    /// One whose entries are tracked.
    Folder,
    File {
        times: [i64; 4],
        identity: Identity,
        size: u64,
    },
}

impl Stamp {
    fn identity(self) -> Option<Identity> {
        let Self::File { identity, .. } = self else { return None };
        Some(identity)
    }

    fn of(about: &Metadata) -> Self {
        let times = [about.mtime(), about.mtime_nsec(), about.ctime(), about.ctime_nsec()];
        let identity = Identity::of(about);
        let size = about.size();
        if about.is_dir() { Self::Folder } else { Self::File { times, identity, size } }
    }
}

/// What a file keeps when it is renamed or written: its inode and, since those are reused, when it
/// was made. Where the file system does not say that, it is when it was last written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity(u64, Option<SystemTime>);

impl Identity {
    pub(super) fn of(about: &Metadata) -> Self {
        Self(about.ino(), about.created().or_else(|_| about.modified()).ok())
    }
}

/// `0` is the character after `/`.
fn all_below(folder: &str) -> Range<String> {
    format!("{folder}/")..format!("{folder}0")
}

impl Tracker {
    pub(super) fn new(root: PathBuf) -> Self {
        let notices = Notices::of_folders();
        Self { root, stamps: BTreeMap::new(), notices, file_notices: None, must_scan: false }
    }

    /// One that also hears of a change through a hard link that is not tracked, or is gone.
    pub(super) fn watching_files(root: PathBuf) -> Self {
        Self { file_notices: Notices::of_files(), ..Self::new(root) }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Where `path` is. That of a lone file's mount is the root itself, with no slash after it.
    pub(super) fn place(&self, path: &str) -> PathBuf {
        if path.is_empty() { self.root.clone() } else { self.root.join(path) }
    }

    /// What is at `path`, if it is reached through real folders alone.
    pub(super) fn look(&self, path: &str) -> Option<Metadata> {
        let look = |path: &str| fs::symlink_metadata(self.place(path)).ok();
        let mut above = path::above(path).map(look);
        above.all(|about| about.is_some_and(|about| about.is_dir())).then(|| look(path))?
    }

    /// The paths directly in `folder`, which is a real one. Names that are not UTF-8 are left out.
    pub(super) fn list(&self, folder: &str) -> impl Iterator<Item = String> {
        let entries = fs::read_dir(self.place(folder)).into_iter().flatten().flatten();
        entries.filter_map(move |entry| Some(path::join(folder, entry.file_name().to_str()?)))
    }

    /// Takes `path` as it is now for unchanged. If it is a folder, its entries are tracked.
    pub(super) fn note(&mut self, path: &str) {
        let stamp = self.look(path).as_ref().map(Stamp::of);
        let place = self.place(path);
        if stamp == Some(Stamp::Folder) {
            self.notices.take_if(|notices| !notices.watch(&place, path));
        } else {
            self.forget(path);
            self.file_notices.take_if(|notices| stamp.is_some() && !notices.watch(&place, path));
        }
        self.stamps.extend(stamp.map(|stamp| (path.to_owned(), stamp)));
        // Nothing reports on a root that is no folder.
        self.notices.take_if(|_| path.is_empty() && stamp != Some(Stamp::Folder));
    }

    /// Drops what was noted of `path` and of all below it.
    pub(super) fn forget(&mut self, path: &str) {
        if self.stamps.remove(path) != Some(Stamp::Folder) {
            return;
        }
        if path.is_empty() {
            self.stamps.clear();
        } else {
            self.stamps.extract_if(all_below(path), |_, _| true).for_each(drop);
        }
    }

    /// The sizes that were noted for the files at or below `path`.
    pub(super) fn sizes(&self, path: &str) -> impl Iterator<Item = u64> {
        self.stamps_from(path).filter_map(|stamp| match stamp {
            Stamp::File { size, .. } => Some(size),
            Stamp::Folder => None,
        })
    }

    /// The files that were noted at or below `path`.
    pub(super) fn files(&self, path: &str) -> impl Iterator<Item = Identity> {
        self.stamps_from(path).filter_map(Stamp::identity)
    }

    fn stamps_from(&self, path: &str) -> impl Iterator<Item = Stamp> {
        let below = self.stamps.range(all_below(path)).map(|(_, stamp)| stamp);
        self.stamps.get(path).into_iter().chain(below).copied()
    }

    /// The files at or below the paths `within` that are sought, and have no noted path left.
    pub(super) fn find(
        &self,
        is_sought: impl Fn(Identity, &str) -> bool,
        mut within: Vec<String>,
    ) -> Vec<(String, Metadata)> {
        within.retain(|path| self.look(path).is_some());
        let mut found = Vec::new();
        while let Some(path) = within.pop() {
            let Ok(about) = fs::symlink_metadata(self.place(&path)) else { continue };
            if about.is_dir() {
                within.extend(self.list(&path));
            } else if is_sought(Identity::of(&about), &path) {
                found.push((path, about));
            }
        }
        if found.iter().any(|(_, about)| about.nlink() > 1) {
            let noted: BTreeSet<_> = self.stamps.values().filter_map(|it| it.identity()).collect();
            found.retain(|(_, about)| !noted.contains(&Identity::of(about)));
        }
        found
    }

    /// Whether `path` is a file or a link, and as it was noted.
    pub(super) fn is_same_file(&self, path: &str) -> bool {
        let was = self.stamps.get(path).filter(|was| **was != Stamp::Folder);
        was.is_some_and(|was| self.look(path).as_ref().map(Stamp::of) == Some(*was))
    }

    /// Whether something was at `path` when it was last noted.
    pub(super) fn knows(&self, path: &str) -> bool {
        self.stamps.contains_key(path)
    }

    pub(super) fn distrust(&mut self) {
        self.must_scan = true;
    }

    /// Whether a change is noticed whichever of a file's hard links it is made through.
    pub(super) fn hears_links(&self) -> bool {
        self.file_notices.is_some()
    }

    /// Drops the notices of what has been noted already.
    pub(super) fn settle(&mut self) {
        self.notices.as_mut().map(Notices::take);
        self.file_notices.as_mut().map(Notices::take);
    }

    /// The paths that may have changed. What lies below one of them may be left out.
    pub(super) fn changed(&mut self) -> BTreeSet<String> {
        let touched = self.notices.as_mut().and_then(Notices::take);
        let files = self.file_notices.as_mut().map_or(Some(BTreeSet::new()), Notices::take);
        let must_scan = std::mem::take(&mut self.must_scan) || touched.is_none() || files.is_none();
        let mut changed = touched.unwrap_or_default();
        changed.extend(files.into_iter().flatten().filter(|path| self.knows(path)));
        // A file that has another name changes under that one too, and its folder says nothing.
        let is_linked =
            |path: &String| self.look(path).is_some_and(|f| f.is_file() && f.nlink() > 1);
        if must_scan || !self.hears_links() && changed.iter().any(is_linked) {
            changed.extend(self.scan());
        }
        if !self.knows("") {
            changed.insert(String::new());
        }
        changed
    }

    fn scan(&mut self) -> BTreeSet<String> {
        let mut changed = BTreeSet::new();
        for (path, was) in &self.stamps {
            if path::above(path).any(|folder| changed.contains(folder)) {
                continue;
            }
            let place = self.place(path);
            let is_open = |found: &Metadata| !found.is_dir() || found.mode() & 0o500 == 0o500;
            let now = fs::symlink_metadata(&place).ok().filter(is_open).as_ref().map(Stamp::of);
            if now != Some(*was) {
                changed.insert(path.clone());
            } else if now == Some(Stamp::Folder) {
                // It may be another folder of the same name.
                self.notices.take_if(|notices| !notices.watch(&place, path));
                changed.extend(self.list(path).filter(|path| !self.knows(path)));
            }
        }
        changed
    }
}
