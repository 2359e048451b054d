//! One folder of the workspace as the mounts fill it, and the rules for what it shows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ignores::Ignores;
use super::mounted::Mounted;
use super::{Host, disk};
use crate::base::{Access, Folder, Listing};
use crate::{EntryKind, FileReader, FsErrorKind, Version, path};

#[derive(Debug)]
pub(super) struct HostFolder {
    host: Arc<Host>,
    path: String,
    /// `None` in a folder that only leads to mounts.
    site: Option<HostPath>,
}

/// The host's side of a folder.
#[derive(Debug)]
struct HostPath {
    mount: Arc<Mounted>,
    /// The other mounts with globs that show some of the same files. Those hold by this way too.
    others: Arc<[Arc<Mounted>]>,
    folder: PathBuf,
    presence: FolderState,
    ignores: Ignores,
    /// Whether an include glob matched this folder or one above it.
    included: bool,
    /// The hidden paths that lie directly in it.
    hidden: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FolderState {
    /// A real folder, reached through real folders. Only then is the host asked what it holds.
    Present,
    Absent,
    Refused(FsErrorKind),
}

impl HostPath {
    fn top(host: &Host, mount: &Arc<Mounted>) -> Self {
        let folder = mount.origin.host_path.clone();
        let presence = match find_mount(host, mount) {
            Ok(Some(_)) => FolderState::Present,
            Ok(None) => FolderState::Refused(FsErrorKind::NotFound),
            Err(kind) => FolderState::Refused(kind),
        };
        let ignores = host.ignores.at_top(&folder);
        let hidden = hidden_in(host, &folder);
        let overlaps = |other: &&Arc<Mounted>| {
            let path = &other.origin.host_path;
            // One folder may be mounted twice, to show different files of it.
            other.has_globs()
                && if *path == folder {
                    !mount.has_globs()
                } else {
                    path.starts_with(&folder) || folder.starts_with(path)
                }
        };
        let others = host.mounts.iter().filter(overlaps).cloned().collect();
        Self {
            mount: Arc::clone(mount),
            others,
            folder,
            presence,
            ignores,
            included: false,
            hidden,
        }
    }

    fn enter(&self, host: &Host, name: &str) -> Self {
        let folder = self.folder.join(name);
        let (presence, ignores) = match self.find(name) {
            Ok(Some(EntryKind::Folder)) => {
                (FolderState::Present, host.ignores.inside(self.ignores.clone(), &folder))
            }
            Ok(_) => (FolderState::Absent, self.ignores.clone()),
            Err(kind) => (FolderState::Refused(kind), Ignores::default()),
        };
        let included = self.included || self.mount.includes(&folder);
        let hidden = hidden_in(host, &folder);
        let others = Arc::clone(&self.others);
        Self { mount: Arc::clone(&self.mount), others, folder, presence, ignores, included, hidden }
    }

    fn find(&self, name: &str) -> Result<Option<EntryKind>, FsErrorKind> {
        let path = self.folder.join(name);
        match self.presence {
            _ if self.hidden.contains(&path) => Err(FsErrorKind::Protected),
            FolderState::Refused(kind) => Err(kind),
            FolderState::Absent => Ok(None),
            FolderState::Present => match disk::find(&path)? {
                Some(kind) if !self.shows(&path, kind) || disk::is_other_case(&path) => {
                    Err(FsErrorKind::Excluded)
                }
                found => Ok(found),
            },
        }
    }

    fn list(&self) -> Result<Listing, FsErrorKind> {
        let mut listing = Listing::default();
        if self.presence != FolderState::Present {
            return Ok(listing);
        }
        for entry in self.folder.read_dir()? {
            let entry = entry?;
            let path = entry.path();
            let name = entry.file_name().into_string();
            match (name, entry.file_type().ok().and_then(disk::kind)) {
                (Ok(name), Some(kind))
                    if !path::is_reserved(&name)
                        && !self.hidden.contains(&path)
                        && self.shows(&path, kind) =>
                {
                    listing.entries.push((name, kind));
                }
                _ => listing.withholds = true,
            }
        }
        Ok(listing)
    }

    fn shows(&self, path: &Path, kind: EntryKind) -> bool {
        let is_folder = kind == EntryKind::Folder;
        (is_folder || self.included || self.mount.includes(path))
            && !self.leaves_out(path, is_folder)
            && (is_folder || !self.mount.is_secret(path) || self.ignores.tracks(path))
    }

    /// Whether it is excluded or ignored.
    fn leaves_out(&self, path: &Path, is_folder: bool) -> bool {
        self.is_excluded(path, is_folder) || self.ignores.ignore(path, is_folder)
    }

    fn is_excluded(&self, path: &Path, is_folder: bool) -> bool {
        let around = || self.others.iter().filter(|it| path.starts_with(&it.origin.host_path));
        let is_selected = |other: &Arc<Mounted>| {
            // This mount's folder, and what it includes, were asked for whatever one above says.
            if !other.origin.host_path.starts_with(&self.mount.origin.host_path) {
                return !other.excludes(path) || self.mount.asks_for(path, is_folder);
            }
            let mut same = around().filter(|it| it.origin.host_path == other.origin.host_path);
            same.any(|it| it.selects(path, is_folder))
        };
        self.mount.excludes(path) || !around().all(is_selected)
    }
}

fn hidden_in(host: &Host, folder: &Path) -> Vec<PathBuf> {
    host.hidden.lock().iter().filter(|path| path.parent() == Some(folder)).cloned().collect()
}

/// What a mount's own path holds now.
fn find_mount(host: &Host, mount: &Mounted) -> Result<Option<EntryKind>, FsErrorKind> {
    let path = &mount.origin.host_path;
    if host.hidden.lock().iter().any(|hidden| path.starts_with(hidden)) {
        return Err(FsErrorKind::Protected);
    }
    let expected = if mount.origin.file { EntryKind::File } else { EntryKind::Folder };
    match disk::find(path)? {
        Some(kind) if kind != expected => Err(FsErrorKind::Outside),
        found => Ok(found),
    }
}

impl HostFolder {
    pub(super) fn root(host: Arc<Host>) -> Self {
        let mount = host.mounts.iter().find(|mount| mount.origin.at.is_empty());
        Self { site: mount.map(|mount| HostPath::top(&host, mount)), path: String::new(), host }
    }

    /// The mounts below this folder, each with its path from here.
    fn mounts_below(&self) -> impl Iterator<Item = (&str, &Arc<Mounted>)> {
        let mounts = self.host.mounts.iter();
        mounts.filter_map(|mount| Some((path::below(&mount.origin.at, &self.path)?, mount)))
    }

    fn mount_at(&self, name: &str) -> Option<&Arc<Mounted>> {
        self.mounts_below().find_map(|(rest, mount)| (rest == name).then_some(mount))
    }

    fn site(&self) -> Result<&HostPath, FsErrorKind> {
        self.site.as_ref().ok_or(FsErrorKind::NotFound)
    }
}

impl Folder for HostFolder {
    fn enter(&self, name: &str) -> Arc<dyn Folder> {
        let site = match self.mount_at(name) {
            Some(mount) => (!mount.origin.file).then(|| HostPath::top(&self.host, mount)),
            None => self.site.as_ref().map(|site| site.enter(&self.host, name)),
        };
        Arc::new(Self { host: Arc::clone(&self.host), path: path::join(&self.path, name), site })
    }

    fn find(&self, name: &str) -> Result<Option<EntryKind>, FsErrorKind> {
        if let Some(mount) = self.mount_at(name) {
            find_mount(&self.host, mount)
        } else if self.mounts_below().any(|(rest, _)| path::below(rest, name).is_some()) {
            Ok(Some(EntryKind::Folder))
        } else {
            self.site.as_ref().map_or(Ok(None), |site| site.find(name))
        }
    }

    fn list(&self) -> Result<Listing, FsErrorKind> {
        let mut listing = self.site.as_ref().map(HostPath::list).transpose()?.unwrap_or_default();
        let names = self.mounts_below().filter_map(|(rest, _)| rest.split('/').next());
        let mounts: BTreeMap<_, _> = names.map(|name| (name, self.find(name))).collect();
        listing.entries.retain(|(name, _)| !mounts.contains_key(name.as_str()));
        let present =
            mounts.into_iter().filter_map(|(name, kind)| Some((name.into(), kind.ok()??)));
        listing.entries.extend(present);
        Ok(listing)
    }

    fn open(&self, name: &str, access: Access) -> Result<FileReader, FsErrorKind> {
        match self.mount_at(name) {
            Some(mount) => mount.open(mount.origin.host_path.clone(), access),
            None => self.site().and_then(|site| site.mount.open(site.folder.join(name), access)),
        }
    }

    fn link(&self, name: &str) -> Result<Version, FsErrorKind> {
        disk::link(&self.site()?.folder.join(name))
    }

    fn is_read_only(&self, name: &str) -> bool {
        let mounted = self.mount_at(name).map(|mount| mount.origin.host_path.clone());
        let file = mounted.or_else(|| Some(self.site.as_ref()?.folder.join(name)));
        file.is_some_and(|file| disk::is_read_only(&file))
    }

    fn locate(&self, target: &str) -> Option<String> {
        self.site.as_ref()?.mount.locate(target)
    }

    fn accepts(&self, name: &str) -> bool {
        self.mount_at(name).map_or(self.site.is_some(), |mount| mount.origin.file)
    }

    #[cfg(feature = "mirror")]
    fn would_hide(&self, name: &str, is_folder: bool) -> bool {
        let site = self.site.as_ref();
        self.mount_at(name).is_none()
            && site.is_none_or(|it| it.leaves_out(&it.folder.join(name), is_folder))
    }

    #[cfg(feature = "mirror")]
    fn allows(&self, name: &str, is_folder: bool) -> bool {
        self.site.as_ref().is_some_and(|site| {
            let path = site.folder.join(name);
            // Unlike a file, a folder such as `.ssh` is known as a secret only by what is in it.
            let file = if is_folder { &path.join("any") } else { &path };
            !path::is_reserved(name)
                && !site.hidden.contains(&path)
                && (site.included || site.mount.includes(&path))
                && !site.is_excluded(&path, is_folder)
                && !site.mount.is_secret(file)
        })
    }

    fn is_mount_point(&self) -> bool {
        self.site.as_ref().is_some_and(|site| site.mount.origin.at == self.path)
    }
}
