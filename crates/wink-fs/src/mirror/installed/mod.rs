//! What the host's folders hold beside a workspace's files, and which of that programs get to see.
//!
//! Ignored files are where dependencies and generated code are, and also where credentials are. So an
//! ignored file is shown only if it is known to be one of the first two.

mod kinds;
mod sift;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustix::fs::{AtFlags, statat};

pub(super) use self::kinds::{MAX_READ_BYTES, holds_secret};
use self::sift::{Place, Sifted};
use super::notices::Notices;
use crate::{EntryKind, Workspace};

/// Which of the host's ignored files are wanted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Wanted {
    /// Whether to look for installed dependencies and generated files.
    pub discovers: bool,
    /// Workspace paths that are shown whole, whatever they hold.
    pub named: Vec<String>,
}

/// The dependencies and generated files that a workspace's mounts have on the host.
///
/// Finding them lists the workspace's folders, but never looks deep into a dependency.
///
/// ```no_run
/// use wink_fs::{Installed, Wanted, Workspace};
///
/// let mut wanted = Wanted::default();
/// wanted.discovers = true;
/// let installed = Installed::find(&Workspace::open(".")?, &wanted);
/// println!("{:?}", installed.dependencies().collect::<Vec<_>>());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Installed {
    found: Sifted,
    /// Whether every file is this user's own.
    is_own: bool,
    notices: Option<Notices>,
    /// The run store, which changes all the time.
    hidden: HashSet<PathBuf>,
}

impl Installed {
    /// Looks at the mounts of `workspace`. Staged files have no bearing.
    pub fn find(workspace: &Workspace, wanted: &Wanted) -> Self {
        let origin = workspace.origin();
        let mut installed = Self {
            found: Sifted::default(),
            is_own: true,
            notices: Notices::of_folders(),
            hidden: origin.hidden.iter().cloned().collect(),
        };
        let is_filtered = workspace.is_filtered();
        let mut level = vec![(String::new(), workspace.view().root)];
        while !level.is_empty() {
            let place = |(path, folder): (String, _)| {
                let host = origin.locate(&path).map(|(_, host)| host);
                (
                    host.map(|host| Place {
                        path: path.clone(),
                        host,
                        folder: Arc::clone(&folder),
                    }),
                    path,
                    folder,
                )
            };
            let places: Vec<_> = level.drain(..).map(place).collect();
            // Before they are listed, so that no change falls between the two.
            places.iter().filter_map(|it| it.0.as_ref()).for_each(|it| installed.watch(&it.host));
            let listed = places.into_par_iter().map(|(place, path, folder)| {
                let mut listing = folder.list();
                let mut found = Sifted::default();
                let mut is_own = true;
                if let Some(place) = place {
                    let names =
                        listing.iter().flat_map(|it| &it.entries).map(|(name, _)| name.as_str());
                    is_own = owns(&place.host, names);
                    found = sift::withheld(&place, listing.as_mut().ok(), wanted, is_filtered);
                }
                let entries = listing.into_iter().flat_map(|listing| listing.entries);
                let below = entries.filter(|(_, kind)| *kind == EntryKind::Folder);
                let below =
                    below.map(|(name, _)| (crate::path::join(&path, &name), folder.enter(&name)));
                (found, is_own, below.collect::<Vec<_>>())
            });
            for (found, is_own, below) in listed.collect::<Vec<_>>() {
                found.listed.iter().for_each(|folder| installed.watch(folder));
                installed.found.append(found);
                installed.is_own &= is_own;
                level.extend(below);
            }
        }
        let folders = installed
            .dependencies()
            .chain(installed.build_caches())
            .filter_map(|it| origin.locate(it));
        let is_own = folders.into_iter().all(|(_, folder)| !folder.is_dir() || owns(&folder, []));
        installed.is_own &= is_own;
        for mount in origin.mounts.iter().filter(|mount| !mount.file) {
            // These may appear while a program runs.
            let usual = [".env", ".git", ".wink"]
                .into_iter()
                .filter(|name| mount.host_path.join(name).symlink_metadata().is_err());
            let stores =
                origin.hidden.iter().filter(|path| path.parent().is_some_and(Path::is_dir));
            let stores = stores.filter_map(|path| path.strip_prefix(&mount.host_path).ok());
            let paths = usual.map(Path::new).chain(stores);
            installed.found.masked.extend(paths.map(|path| Path::new(&mount.at).join(path)));
        }
        installed
    }

    /// The folders of installed packages, and what was named, as workspace paths.
    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        self.found.dependencies.iter().map(String::as_str)
    }

    /// The folders that only make a build quicker, such as Cargo's `target`.
    pub fn build_caches(&self) -> impl Iterator<Item = &str> {
        self.found.build_caches.iter().map(String::as_str)
    }

    /// The single files that a build has generated.
    pub fn generated(&self) -> impl Iterator<Item = &str> {
        self.found.generated.iter().map(String::as_str)
    }

    /// The ignored files and folders that are not shown only because they might be private.
    pub fn withheld(&self) -> impl Iterator<Item = &str> {
        self.found.withheld.iter().map(String::as_str)
    }

    /// All that programs must not see, from the workspace's root. Some of it lies in dependencies.
    pub fn masked(&self) -> &BTreeSet<PathBuf> {
        &self.found.masked
    }

    /// Stops showing the dependency at `path`, or all below that path.
    pub fn leave_out(&mut self, path: &str) {
        let Sifted { dependencies, build_caches, generated, masked, .. } = &mut self.found;
        for paths in [dependencies, build_caches, generated] {
            let left = paths.extract_if(.., |shown| Path::new(shown).starts_with(path));
            masked.extend(left.map(PathBuf::from));
        }
    }

    /// Whether the files are all this user's own, as an [`Overlay`](super::Overlay) needs.
    pub fn is_own(&self) -> bool {
        self.is_own
    }

    /// Whether the host may have changed since this was found. It says so only once for each change.
    pub fn is_outdated(&mut self) -> bool {
        let touched = self.notices.as_mut().and_then(Notices::take);
        touched.is_none_or(|paths| paths.iter().any(|path| !self.hidden.contains(Path::new(path))))
    }

    fn watch(&mut self, folder: &Path) {
        self.notices.take_if(|notices| !notices.watch(folder, &folder.to_string_lossy()));
    }
}

/// Whether `folder`, and the entries `names` in it, belong to this user and group.
fn owns<'a>(folder: &Path, names: impl IntoIterator<Item = &'a str>) -> bool {
    let Ok(opened) = std::fs::File::open(folder) else { return true };
    let owner = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let is_others = |name| {
        statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW)
            .is_ok_and(|it| (it.st_uid, it.st_gid) != owner)
    };
    !names.into_iter().chain(["."]).any(is_others)
}
