//! A workspace as the layers of an overlay file system, so that nothing has to be copied.
//!
//! From the top, the layers are:
//!
//! | Layer | Holds | Written by |
//! |---|---|---|
//! | upper | what the running program changes, and the ignored files that earlier ones left | the kernel |
//! | staged | the staged files, and a whiteout for each that is deleted | wink |
//! | prepared | dependencies that were installed beforehand, if any | nobody |
//! | mask | a whiteout for all that programs must not see | wink |
//! | host | the mounted folder itself | the user |
//!
//! Each program gets a mount of its own. No layer is touched here while one is at work, and no link in
//! the upper layer is ever followed.

mod collect;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::XattrFlags;
use wink_internal::folders::remove_all;

use super::home::Home;
use super::ignoring::Ignoring;
use super::{Installed, Result, failed, shown};
use crate::view::Staged;
use crate::{Entry, EntryKind, Origin, Workspace, path};

const UPPER: &str = "upper";
const STAGED: &str = "staged";
const MASK: &str = "mask";

/// The attribute with which the kernel marks a folder that hides those below it.
const OPAQUE: &str = "user.overlay.opaque";

/// When a file last changed in any way, by the file system's own clock.
type ChangeTime = (i64, i64);

/// The layers that show a workspace to programs on Linux. It is used as a [`Mirror`](super::Mirror)
/// is, but its folder has the files only where the caller has mounted its [layers](Self::layers).
#[derive(Debug)]
pub struct Overlay {
    home: Home,
    origin: Origin,
    ignoring: Ignoring,
    /// The staged files that the staged layer shows.
    laid: Staged,
    /// What the next update must lay again.
    stale: BTreeSet<String>,
    /// The host's files that the staged layer holds too. Build tools go by times, so a file that is
    /// changed back must not get its old time back.
    copies: BTreeMap<String, Option<ChangeTime>>,
    /// What the upper layer has that is ignored, and whether each is a folder.
    left: BTreeMap<String, bool>,
    /// The folders that programs have made and left without a staged file.
    empty: BTreeSet<String>,
    /// Whether the upper layer holds only those.
    is_clean: bool,
    masked: BTreeSet<PathBuf>,
    updated: ChangeTime,
}

/// One overlay to mount, with the options `userxattr` and `volatile`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layers {
    /// The read-only layers, from the top.
    pub lower: Vec<PathBuf>,
    /// The layer that takes the writes.
    pub upper: PathBuf,
    /// Where to mount it.
    pub target: PathBuf,
}

impl Layers {
    /// Lays `folder` over `lower`, in its own place.
    pub fn over(folder: PathBuf, lower: PathBuf) -> Self {
        Self { lower: vec![lower], upper: folder.clone(), target: folder }
    }
}

impl Overlay {
    /// Layers under `TMPDIR` for the mounts of `workspace`.
    ///
    /// # Errors
    ///
    /// Fails if a mount is a single file or holds `TMPDIR`, or if that cannot hold layers.
    pub fn new(workspace: &Workspace) -> Result<Self> {
        let origin = workspace.origin();
        let make = || {
            let home = Home::new(&std::env::temp_dir())?;
            if origin.mounts.iter().any(|it| it.file || home.path().starts_with(&it.host_path)) {
                return Err(io::ErrorKind::Unsupported.into());
            }
            [UPPER, STAGED, MASK].iter().try_for_each(|it| fs::create_dir(home.path().join(it)))?;
            rustix::fs::setxattr(home.path(), "user.wink", b"", XattrFlags::empty())?;
            whiteout(&home.path().join("whiteout"))?;
            Ok(home)
        };
        Ok(Self {
            home: make().map_err(failed("."))?,
            origin,
            ignoring: Ignoring::default(),
            laid: Staged::default(),
            stale: BTreeSet::new(),
            copies: BTreeMap::new(),
            left: BTreeMap::new(),
            empty: BTreeSet::new(),
            is_clean: true,
            masked: BTreeSet::new(),
            updated: (0, 0),
        })
    }

    /// The folder at which the layers show the workspace's root.
    pub fn path(&self) -> PathBuf {
        self.home.files()
    }

    /// An empty folder beside it, for whatever else should last as long.
    pub fn scratch(&self) -> PathBuf {
        self.home.scratch()
    }

    /// The layer in which the caller may put files that a workspace never has, such as `.git`.
    pub fn staged_layer(&self) -> PathBuf {
        self.layer(STAGED, "")
    }

    /// Whether its folders have been deleted from outside. Only a new overlay can go on then.
    pub fn is_lost(&self) -> bool {
        self.home.is_lost() || [UPPER, STAGED, MASK].iter().any(|it| !self.layer(it, "").is_dir())
    }

    /// Treats `path`, from the workspace's root, as ignored even if no `.gitignore` says so.
    pub fn ignore(&mut self, path: &str) {
        self.ignoring.add(path);
    }

    /// The ignored files and folders that programs have made or changed.
    pub fn leftovers(&self) -> impl Iterator<Item = &str> {
        self.left.keys().map(String::as_str)
    }

    /// Hides all of the host's that is neither the workspace's nor `installed`. Call it before the first
    /// update, and whenever that is [outdated](Installed::is_outdated).
    ///
    /// # Errors
    ///
    /// Fails if the layer cannot be written.
    pub fn mask(&mut self, installed: &Installed) -> Result<()> {
        // The host's rules may have changed, and a folder that had been emptied may have new files.
        self.left.clear();
        self.is_clean = false;
        let deleted = self.laid.values().filter(|change| change.after.is_none());
        self.stale.extend(deleted.map(|change| change.path.to_string()));
        if self.masked == *installed.masked() {
            return Ok(());
        }
        self.masked.clear();
        let layer = self.layer(MASK, "");
        remove_all(&layer).and_then(|()| fs::create_dir(&layer)).map_err(failed("."))?;
        let mut last: Option<&Path> = None;
        for path in installed.masked() {
            if last.is_none_or(|above| !path.starts_with(above)) {
                let place = layer.join(path);
                let masked = fs::create_dir_all(place.parent().unwrap_or(&layer));
                masked.and_then(|()| whiteout(&place)).map_err(failed(&path.to_string_lossy()))?;
                last = Some(path);
            }
        }
        self.masked.clone_from(installed.masked());
        Ok(())
    }

    /// What to mount, in order. `prepared` is a folder of further files, laid out as the workspace is.
    pub fn layers(&self, prepared: Option<&Path>) -> Vec<Layers> {
        let mut mounts: BTreeMap<_, _> = [("", None)].into();
        mounts.extend(self.origin.mounts.iter().map(|it| (it.at(), Some(it.host_path.clone()))));
        let layers = |(at, host): (&str, _)| {
            let middle = prepared.map(|it| it.join(at)).into_iter().chain([self.layer(MASK, at)]);
            // A link among the prepared files must not make a layer of where it leads.
            let middle =
                middle.filter(|it| it.canonicalize().is_ok_and(|real| real == *it && it.is_dir()));
            let lower = [self.layer(STAGED, at)].into_iter().chain(middle).chain(host).collect();
            Layers { lower, upper: self.layer(UPPER, at), target: self.path().join(at) }
        };
        mounts.into_iter().map(layers).collect()
    }

    fn layer(&self, layer: &str, path: &str) -> PathBuf {
        self.home.path().join(layer).join(path)
    }

    /// The paths directly in a real folder of the upper layer. Names that are not UTF-8 are left out.
    fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.layer(UPPER, folder).read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(path::join(folder, entry.file_name().to_str()?))).collect()
    }

    fn on_host(&self, path: &str) -> Option<Metadata> {
        self.origin.locate(path)?.1.symlink_metadata().ok()
    }

    /// What a program finds at `path` if the upper layer has nothing there.
    fn below(&self, path: &str) -> Option<Metadata> {
        self.layer(STAGED, path).symlink_metadata().ok().or_else(|| self.on_host(path))
    }

    /// What `workspace` has at `path`. A dependency that ignores its own contents is not its own.
    fn entry(&self, workspace: &Workspace, path: &str) -> Option<Entry> {
        let is_hollow = || workspace.list(path).is_ok_and(|entries| entries.is_empty());
        shown(workspace, path).filter(|it| {
            !(it.kind == EntryKind::Folder && self.ignoring.names(path) && is_hollow())
        })
    }

    /// Whether `path`, which is in the upper layer and not in `workspace`, is to be left so.
    fn leaves(&mut self, workspace: &Workspace, path: &str, found: &Metadata) -> bool {
        let upper = self.layer(UPPER, "");
        let is_left =
            !is_ordinary(found) || self.ignoring.covers(workspace, &upper, path, found.is_dir());
        if is_left {
            self.left.insert(path.to_owned(), found.is_dir());
        }
        is_left
    }

    fn is_left(&self, path: &str, found: &Metadata) -> bool {
        self.left.get(path) == Some(&found.is_dir()) && !found.file_type().is_char_device()
    }
}

/// Whether it is what a workspace can hold, and so no whiteout, pipe or socket.
fn is_ordinary(found: &Metadata) -> bool {
    found.is_file() || found.is_dir() || found.is_symlink()
}

fn change_time(about: &Metadata) -> ChangeTime {
    (about.ctime(), about.ctime_nsec())
}

fn has_attribute(place: &Path, name: &str) -> bool {
    rustix::fs::lgetxattr(place, name, &mut [0_u8; 0][..]).is_ok()
}

/// Makes the device that hides its namesakes in the layers below. That needs no privilege.
#[cfg(target_os = "linux")]
fn whiteout(place: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, FileType, Mode, mknodat};

    Ok(mknodat(CWD, place, FileType::CharacterDevice, Mode::empty(), 0)?)
}

#[cfg(not(target_os = "linux"))]
fn whiteout(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
