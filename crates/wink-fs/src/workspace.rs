//! The workspace handle: transactions and reading.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rpds::RedBlackTreeMapSync;
use wink_core::Digest;

use crate::base::{Base, Empty, Unmounted};
use crate::resolve::LastLink;
use crate::view::{Live, Staged, View};
use crate::{ChangeSet, Entry, EntryKind, FileChange, FsError, FsErrorKind, MountError, Origin};

/// A tree of files whose changes are staged in memory.
///
/// Paths are separated by `/` and start at the workspace's root, with or without a leading
/// slash. They are never host paths. Links are followed while they stay in their mount.
///
/// Operations on mounted files block on the host's file system.
#[derive(Debug, Default)]
pub struct Workspace {
    base: Option<Arc<dyn Base>>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
pub(crate) struct State {
    staged: Staged,
    live: Live,
    pub(crate) pins: RedBlackTreeMapSync<Arc<str>, Digest>,
    /// What this handle has changed.
    log: ChangeSet,
}

impl State {
    pub(crate) fn record(&mut self, change: &FileChange) {
        let path = &change.path;
        if change.before != change.after {
            let before = self.staged.get(path).unwrap_or(change).before.clone();
            self.staged.insert_mut(Arc::clone(path), FileChange { before, ..change.clone() });
            match (change.after.is_some(), self.live.contains(path)) {
                (true, false) => self.live.insert_mut(Arc::clone(path)),
                (false, true) => _ = self.live.remove_mut(path),
                _ => {}
            }
        }
        match change.following(self.log.files.get(path)) {
            Some(net) => self.log.files.insert(Arc::clone(path), net),
            None => self.log.files.remove(path),
        };
    }

    pub(crate) fn pin(&mut self, path: Arc<str>, digest: Digest) {
        if self.pins.get(&path) != Some(&digest) {
            self.pins.insert_mut(Arc::clone(&path), digest);
            self.log.pins.insert(path, digest);
        }
    }
}

/// Transactions.
impl Workspace {
    /// An empty workspace, purely in memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// A workspace with the mounts and hidden paths of an earlier one, and nothing staged.
    ///
    /// # Errors
    ///
    /// When a mount has gone, or its path now leads somewhere else.
    pub fn reopen(origin: &Origin) -> Result<Self, MountError> {
        #[cfg(feature = "host")]
        return Self::remount(origin);
        #[cfg(not(feature = "host"))]
        origin.mounts.first().map_or(Ok(Self::new()), |mount| {
            let reason = "this program was built without the `host` feature of wink-fs";
            Err(MountError::Unsuitable { path: mount.host_path.clone(), reason })
        })
    }

    /// Stands in for a workspace whose mounts are out of reach. It is empty, and calls `on_look`
    /// whenever an answer might have been another with them.
    pub fn unmounted(on_look: impl Fn() + Send + Sync + 'static) -> Self {
        Self::over(Arc::new(Unmounted(Box::new(on_look))))
    }

    pub(crate) fn over(base: Arc<dyn Base>) -> Self {
        Self { base: Some(base), state: Mutex::default() }
    }

    /// A private copy that has changed nothing yet. It takes constant time and allocates nothing.
    #[must_use]
    pub fn fork(&self) -> Self {
        let state = self.state();
        let (staged, live, pins) = (state.staged.clone(), state.live.clone(), state.pins.clone());
        let state = Mutex::new(State { staged, live, pins, log: ChangeSet::default() });
        Self { base: self.base.clone(), state }
    }

    /// A workspace on the same mounts, with nothing staged or pinned.
    #[must_use]
    pub fn pristine(&self) -> Self {
        Self { base: self.base.clone(), state: Mutex::default() }
    }

    /// The paths at which [merging](Self::merge) a fork's `changes` would undo what has been staged
    /// here since, or put a file where a folder is.
    pub fn conflicts<'a>(&self, changes: &'a ChangeSet) -> Vec<&'a str> {
        let state = self.state();
        let stays = |path: &str| changes.files.get(path).is_none_or(|own| own.after.is_some());
        let clashes = |path: &str| {
            let (from, to): (Arc<str>, Arc<str>) =
                (format!("{path}/").into(), format!("{path}0").into());
            let mut above = path.match_indices('/').map(|(at, _)| &path[..at]);
            above.any(|folder| state.live.contains(folder) && stays(folder))
                || state.live.range::<Arc<str>, _>(from..to).any(|below| stays(below))
        };
        let conflicts = |change: &&FileChange| {
            let now = state.staged.get(&change.path).map(|staged| &staged.after);
            now.is_some_and(|now| *now != change.before && *now != change.after)
                || change.after.is_some() && clashes(&change.path)
        };
        changes.files().filter(conflicts).map(FileChange::path).collect()
    }

    /// What this handle has changed, merges included, since it was created or forked.
    pub fn changes(&self) -> ChangeSet {
        self.state().log.clone()
    }

    /// Commits the [changes](Self::changes) of a fork. The host is not consulted, so this also
    /// folds stored changes into a new workspace. Where both changed a file, `changes` wins.
    pub fn merge(&self, changes: &ChangeSet) {
        let mut state = self.state();
        for change in changes.files() {
            state.record(change);
        }
        for (path, digest) in &changes.pins {
            state.pin(Arc::clone(path), *digest);
        }
    }

    /// How the files differ from their originals, over the whole run. It holds no pins.
    pub fn staged(&self) -> ChangeSet {
        let staged = self.state().staged.clone();
        let files = staged.iter().filter(|(_, change)| change.before != change.after);
        let files = files.map(|(path, change)| (Arc::clone(path), change.clone()));
        ChangeSet { files: files.collect(), ..ChangeSet::default() }
    }

    /// Where the files come from.
    pub fn origin(&self) -> Origin {
        self.base.as_ref().map(|base| base.origin()).unwrap_or_default()
    }

    /// Puts a host file or folder out of reach, whether or not it exists yet, together with the
    /// `-wal`, `-shm`, `-journal` and `-live` entries that a SQLite store would keep beside it.
    ///
    /// This holds for every workspace that shares these mounts, forks included.
    pub fn hide(&self, host_path: &Path) {
        if let Some(base) = &self.base {
            base.hide(host_path);
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn view(&self) -> View {
        let root = self.base.clone().map_or_else(|| Arc::new(Empty) as _, Base::root);
        let state = self.state();
        View { staged: state.staged.clone(), live: state.live.clone(), root }
    }
}

/// Reading.
impl Workspace {
    /// The file or folder at `path`, with links followed.
    ///
    /// # Errors
    ///
    /// When nothing is there, or it is out of reach.
    pub fn entry(&self, path: &str) -> Result<Entry, FsError> {
        self.view().entry(path, LastLink::Follow).map_err(|kind| kind.at(path))
    }

    /// Whether a file or folder within reach is at `path`.
    pub fn exists(&self, path: &str) -> bool {
        self.entry(path).is_ok()
    }

    /// The bytes of a file.
    ///
    /// # Errors
    ///
    /// When there is no such file within reach, or it is over a limit on size.
    pub fn read(&self, path: &str) -> Result<Arc<[u8]>, FsError> {
        Ok(self.entry(path)?.load().map_err(|kind| kind.at(path))?.bytes)
    }

    /// The text of a file, exactly as it is: line endings and a byte order mark are kept.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read), and when the file is not UTF-8.
    pub fn read_text(&self, path: &str) -> Result<String, FsError> {
        String::from_utf8(self.read(path)?.to_vec()).map_err(|_| FsErrorKind::NotText.at(path))
    }

    /// What lies directly in a folder, sorted by name. A file lists as itself.
    ///
    /// # Errors
    ///
    /// When nothing within reach is at `path`, or the host refuses to list it.
    pub fn list(&self, path: &str) -> Result<Vec<Entry>, FsError> {
        self.expand(path, |view, folder| {
            let mut entries = view.children(&folder)?;
            entries.retain(|entry| !view.is_emptied(entry));
            entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
            Ok(entries)
        })
    }

    /// Every file and link below a folder, sorted by path. A file walks as itself.
    ///
    /// Links below the folder are not followed, and folders that cannot be read are passed over.
    ///
    /// # Errors
    ///
    /// When nothing within reach is at `path`.
    pub fn walk(&self, path: &str) -> Result<Vec<Entry>, FsError> {
        self.walk_until(path, || false)
    }

    /// Like [`walk`](Self::walk), but returns what it has once `stop` says so.
    ///
    /// # Errors
    ///
    /// When nothing within reach is at `path`.
    pub fn walk_until(
        &self,
        path: &str,
        stop: impl Fn() -> bool + Sync,
    ) -> Result<Vec<Entry>, FsError> {
        self.expand(path, |view, folder| Ok(view.walk(folder, &stop)))
    }

    fn expand(
        &self,
        path: &str,
        read: impl FnOnce(&View, Entry) -> Result<Vec<Entry>, FsErrorKind>,
    ) -> Result<Vec<Entry>, FsError> {
        let view = self.view();
        let entries = view.entry(path, LastLink::Follow).and_then(|entry| match entry.kind {
            EntryKind::Folder => read(&view, entry),
            _ => Ok(vec![entry]),
        });
        entries.map_err(|kind| kind.at(path))
    }
}
