//! The workspace handle: its transactions.

use std::path::Path;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};

use crate::base::{Base, Empty, Unmounted};
use crate::hidden_paths::HiddenPaths;
use crate::pins::Pin;
use crate::revision::Revisions;
use crate::view::{Live, Staged, View};
use crate::{ChangeSet, FileChange, MountError, MountOrigin, Origin};

/// A tree of files whose changes are staged in memory.
///
/// Paths are separated by `/` and start at the workspace's root, with or without a leading
/// slash. They are never host paths. Links are followed while they stay in their mount.
///
/// Operations on mounted files block on the host's file system.
///
/// ```
/// let workspace = wink_fs::Workspace::new();
/// workspace.write("notes.md", "Read the tests first.\n")?;
///
/// let trial = workspace.fork();
/// trial.write("notes.md", "Guess.\n")?;
/// assert_eq!(workspace.read_text("notes.md")?, "Read the tests first.\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct Workspace {
    pub(crate) base: Option<Arc<dyn Base>>,
    hidden_paths: Option<HiddenPaths>,
    state: Mutex<State>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub(crate) staged: Staged,
    /// How many of those differ from their originals.
    differing: usize,
    pub(crate) revisions: Revisions,
    live: Live,
    pub(crate) pins: RedBlackTreeMapSync<Arc<str>, Pin>,
    /// What this handle has changed.
    log: Log,
    /// The files of which reads since the model's last reply have shown more. It has yet to see that.
    pub(crate) in_flight: Option<RedBlackTreeSetSync<Arc<str>>>,
}

/// A change set that is copied in constant time.
#[derive(Clone, Debug, Default)]
struct Log {
    files: Staged,
    pins: RedBlackTreeMapSync<Arc<str>, Pin>,
}

impl State {
    pub(crate) fn record(&mut self, change: &FileChange) {
        let path = &change.path;
        if change.before != change.after {
            let earlier = self.staged.get(path);
            let before = earlier.unwrap_or(change).before.clone();
            self.differing -= usize::from(earlier.is_some_and(|it| it.before != it.after));
            self.differing += usize::from(before != change.after);
            self.revisions.push(change);
            self.staged.insert_mut(Arc::clone(path), FileChange { before, ..change.clone() });
            match (change.after.is_some(), self.live.contains(path)) {
                (true, false) => self.live.insert_mut(Arc::clone(path)),
                (false, true) => _ = self.live.remove_mut(path),
                _ => {}
            }
        }
        match change.following(self.log.files.get(path)) {
            Some(net) => self.log.files.insert_mut(Arc::clone(path), net),
            None => _ = self.log.files.remove_mut(path),
        }
    }

    pub(crate) fn pin(&mut self, path: Arc<str>, pin: Pin) {
        let earlier = self.pins.get(&path);
        let pin = pin.after(earlier);
        if earlier != Some(&pin) {
            self.pins.insert_mut(Arc::clone(&path), pin.clone());
            self.log.pins.insert_mut(path, pin);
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

    /// If a mount is a worker's checkout of a branch under review, the same workspace on that branch's base.
    ///
    /// # Errors
    ///
    /// When the base's checkout has gone, or lacks a mount.
    pub fn trusted_base(&self) -> Result<Option<Self>, MountError> {
        let Some(origin) = self.origin().trusted_base() else { return Ok(None) };
        Ok(Some(Self { hidden_paths: self.hidden_paths.clone(), ..Self::reopen(&origin)? }))
    }

    /// Stands in for a workspace whose mounts are out of reach. It is empty, and calls `on_look`
    /// whenever an answer might have been another with them.
    pub fn unmounted(on_look: impl Fn() + Send + Sync + 'static) -> Self {
        Self::over(Arc::new(Unmounted(Box::new(on_look))))
    }

    pub(crate) fn over(base: Arc<dyn Base>) -> Self {
        Self { base: Some(base), ..Self::default() }
    }

    /// A private copy that has changed nothing yet. It takes constant time and allocates nothing.
    #[must_use]
    pub fn fork(&self) -> Self {
        let state = State { log: Log::default(), ..self.state().clone() };
        Self { state: Mutex::new(state), ..self.pristine() }
    }

    /// A [fork](Self::fork) that also has this one's [changes](Self::changes) as its own.
    #[must_use]
    pub fn duplicate(&self) -> Self {
        Self { state: Mutex::new(self.state().clone()), ..self.pristine() }
    }

    /// A workspace on the same mounts, with the staged files of `other`. It has pinned and changed
    /// nothing yet. It takes constant time.
    #[must_use]
    pub fn with_staged_of(&self, other: &Self) -> Self {
        let State { staged, differing, revisions, live, .. } = other.state().clone();
        let state = State { staged, differing, revisions, live, ..State::default() };
        Self { state: Mutex::new(state), ..self.pristine() }
    }

    /// A workspace on the same mounts, with nothing staged or pinned.
    #[must_use]
    pub fn pristine(&self) -> Self {
        Self {
            base: self.base.clone(),
            hidden_paths: self.hidden_paths.clone(),
            state: Mutex::default(),
        }
    }

    /// Puts out of reach, for this workspace and its forks, each path of the mounts of which
    /// `is_concealed` holds. It replaces any earlier such test.
    #[must_use]
    pub fn concealing(self, is_concealed: Arc<dyn Fn(&str) -> bool + Send + Sync>) -> Self {
        Self { hidden_paths: Some(HiddenPaths(is_concealed)), ..self }
    }

    /// A [fork](Self::fork) that also has what was [concealed](Self::concealing).
    #[must_use]
    pub fn revealed(&self) -> Self {
        Self { hidden_paths: None, ..self.fork() }
    }

    /// Whether it has been given a test for [concealing](Self::concealing) paths.
    pub fn is_concealing(&self) -> bool {
        self.hidden_paths.is_some()
    }

    /// Whether a mount's globs, or [concealing](Self::concealing), may keep tracked files out of it.
    pub fn is_filtered(&self) -> bool {
        let has_globs =
            |mount: &MountOrigin| !mount.include.is_empty() || !mount.exclude.is_empty();
        self.hidden_paths.is_some() || self.origin().mounts.iter().any(has_globs)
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
        let Log { files, pins } = self.state().log.clone();
        let mut changes = ChangeSet::default();
        changes.files.extend(files.iter().map(|(path, change)| (Arc::clone(path), change.clone())));
        changes.pins.extend(pins.iter().map(|(path, pin)| (Arc::clone(path), pin.clone())));
        changes
    }

    /// Commits the [changes](Self::changes) of a fork. The host is not consulted, so this also
    /// folds stored changes into a new workspace. Where both changed a file, `changes` wins.
    pub fn merge(&self, changes: &ChangeSet) {
        let mut state = self.state();
        for change in changes.files() {
            state.record(change);
        }
        for (path, pin) in &changes.pins {
            if let Some(paths) =
                state.in_flight.as_mut().filter(|_| !changes.files.contains_key(path))
            {
                paths.insert_mut(Arc::clone(path));
            }
            state.pin(Arc::clone(path), pin.clone());
        }
    }

    /// How the files differ from their originals, over the whole run. It holds no pins.
    pub fn staged(&self) -> ChangeSet {
        let staged = self.state().staged.clone();
        let files = staged.iter().filter(|(_, change)| change.before != change.after);
        let files = files.map(|(path, change)| (Arc::clone(path), change.clone()));
        ChangeSet { files: files.collect(), ..ChangeSet::default() }.with_origin(&self.origin())
    }

    /// The number of files in [`staged`](Self::staged), in constant time.
    pub fn staged_count(&self) -> usize {
        self.state().differing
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

    /// As [`hide`](Self::hide), but a relative path is one of this workspace.
    pub fn hide_within(&self, path: &Path) {
        if path.is_absolute() {
            self.hide(path);
        } else if let Some((_, on_host)) = self.origin().locate(&path.to_string_lossy()) {
            self.hide(&on_host);
        }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(crate) fn view(&self) -> View {
        let root = self.base.clone().map_or_else(|| Arc::new(Empty) as _, Base::root);
        let root =
            self.hidden_paths.iter().fold(root, |root, hidden_paths| hidden_paths.over(root));
        let state = self.state();
        View {
            hidden_paths: self.hidden_paths.clone(),
            staged: state.staged.clone(),
            live: state.live.clone(),
            root,
        }
    }
}
