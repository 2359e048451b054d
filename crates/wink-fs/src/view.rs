//! The staged files laid over the base, as they were at one moment.
//!
//! An operation takes a view and lets go of the workspace's lock before it touches the host.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

use crate::base::Folder;
use crate::hidden_paths::HiddenPaths;
use crate::{Entry, EntryKind, FileChange, FsErrorKind, Version, path};

/// Fewer folders than this are not worth another thread.
const FOLDERS_PER_TASK: usize = 8;

/// The net change to each file that has been changed. One that was changed back stays, the same
/// before and after, as the host may have had the change applied meanwhile.
pub(crate) type Staged = RedBlackTreeMapSync<Arc<str>, FileChange>;

/// The staged paths that hold a file, so that finding one takes no reading through deletions.
pub(crate) type Live = RedBlackTreeSetSync<Arc<str>>;

pub(crate) struct View {
    pub(crate) staged: Staged,
    pub(crate) live: Live,
    pub(crate) root: Arc<dyn Folder>,
    /// It is over `root` already, and holds for staged files too.
    pub(crate) hidden_paths: Option<HiddenPaths>,
}

impl View {
    /// The mounts alone.
    #[cfg(feature = "mirror")]
    pub(crate) fn unstaged(&self) -> Self {
        let hidden_paths = self.hidden_paths.clone();
        let root = Arc::clone(&self.root);
        Self { hidden_paths, staged: Staged::default(), live: Live::default(), root }
    }

    /// The entry at `path`, which lies directly in `parent`. Links are not followed.
    pub(crate) fn find(
        &self,
        parent: &Arc<dyn Folder>,
        path: &str,
    ) -> Result<Option<Entry>, FsErrorKind> {
        if self.conceals(path) {
            return Err(FsErrorKind::Protected);
        }
        let change = self.staged.get(path);
        let staged = change.and_then(|change| change.after.clone());
        let kind = match &staged {
            Some(version) => Some(kind_of(version)),
            None if self.has_staged_file(path) => Some(EntryKind::Folder),
            None if change.is_some() => None,
            None => parent.find(path::name(path))?,
        };
        let path = path.to_owned();
        Ok(kind.map(|kind| Entry { path, kind, parent: Arc::clone(parent), staged }))
    }

    /// What lies directly in `folder`, in no order. Emptied folders are still among it.
    pub(crate) fn children(&self, folder: &Entry) -> Result<Vec<Entry>, FsErrorKind> {
        let parent = folder.enter();
        let mut staged = BTreeMap::new();
        for (rest, change) in self.changes_in(&folder.path) {
            match (rest.split_once('/'), change.after()) {
                (None, after) => staged.insert(rest, after.map(|file| (kind_of(file), after))),
                (Some((name, _)), Some(_)) => staged.insert(name, Some((EntryKind::Folder, None))),
                (Some(_), None) => None,
            };
        }
        let entry = |name: &str, kind, staged: Option<&Version>| {
            let path = path::join(&folder.path, name);
            Entry { path, kind, parent: Arc::clone(&parent), staged: staged.cloned() }
        };
        let base = parent.list()?.entries;
        let base = base.iter().filter(|(name, _)| !staged.contains_key(name.as_str()));
        let live = staged.iter().filter_map(|(name, file)| Some((name, (*file)?)));
        Ok(base
            .map(|(name, kind)| entry(name, *kind, None))
            .chain(
                live.map(|(name, (kind, version))| entry(name, kind, version))
                    .filter(|it| !self.conceals(&it.path)),
            )
            .collect())
    }

    /// The files and links below `folder`, sorted by path. Unreadable folders are passed over.
    pub(crate) fn walk(&self, folder: Entry, stop: &(dyn Fn() -> bool + Sync)) -> Vec<Entry> {
        let read = |folder: &Entry| {
            if stop() { Vec::new() } else { self.children(folder).unwrap_or_default() }
        };
        // Level by level, so that depth costs no stack.
        let mut level = vec![folder];
        let mut files = Vec::new();
        while !level.is_empty() {
            let found: Vec<_> = level.par_iter().with_min_len(FOLDERS_PER_TASK).map(read).collect();
            level.clear();
            for entry in found.into_iter().flatten() {
                if entry.kind == EntryKind::Folder { &mut level } else { &mut files }.push(entry);
            }
        }
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        files
    }

    /// Whether `entry` is a folder of the base that has lost its last file, and so counts as gone.
    pub(crate) fn is_emptied(&self, entry: &Entry) -> bool {
        entry.kind == EntryKind::Folder
            && !entry.path.is_empty()
            && self.changes_in(&entry.path).next().is_some()
            && !self.has_staged_file(&entry.path)
            && !self.any_below(entry, |entry| {
                entry.kind != EntryKind::Folder || entry.enter().is_mount_point()
            })
    }

    /// Whether the host keeps something in `folder` that the workspace does not show.
    pub(crate) fn withholds(&self, folder: &Entry) -> bool {
        self.any_below(folder, |entry| entry.enter().list().map_or(true, |list| list.withholds))
    }

    fn conceals(&self, path: &str) -> bool {
        self.hidden_paths.as_ref().is_some_and(|hidden_paths| (hidden_paths.0)(path))
    }

    /// Whether `test` holds for `folder` or for anything below it.
    fn any_below(&self, folder: &Entry, test: impl Fn(&Entry) -> bool) -> bool {
        let mut pending = vec![folder.clone()];
        while let Some(entry) = pending.pop() {
            if test(&entry) {
                return true;
            }
            pending.extend(self.children(&entry).unwrap_or_default());
        }
        false
    }

    fn has_staged_file(&self, folder: &str) -> bool {
        let first: Arc<str> = path::join(folder, "").into();
        self.live.range(first..).next().is_some_and(|path| path::below(path, folder).is_some())
    }

    /// The staged changes below `folder`, each with its path from there.
    fn changes_in<'a>(
        &'a self,
        folder: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a FileChange)> {
        let first: Arc<str> = path::join(folder, "").into();
        self.staged
            .range(first..)
            .map_while(move |(path, change)| Some((path::below(path, folder)?, change)))
    }
}

fn kind_of(version: &Version) -> EntryKind {
    if version.is_link() { EntryKind::Link } else { EntryKind::File }
}

/// The paths that are staged differently in the two.
#[cfg(feature = "mirror")]
pub(crate) fn differing(old: &Staged, new: &Staged) -> Vec<String> {
    use std::cmp::Ordering;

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
