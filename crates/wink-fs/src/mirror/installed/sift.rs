//! Judging, one folder at a time, what the host has and a workspace does not show.

use std::collections::{BTreeSet, HashSet};
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Wanted, kinds};
use crate::artifacts::VENV_TAG;
use crate::base::{Folder, Listing};
use crate::{EntryKind, path};

/// An ignored folder with more entries than this is data, and is not looked through.
const MAX_ENTRIES: usize = 5000;

/// A folder: its path in the workspace and on the host, and its rules.
pub(super) struct Place {
    pub(super) path: String,
    pub(super) host: PathBuf,
    pub(super) folder: Arc<dyn Folder>,
}

impl Place {
    fn enter(&self, name: &str) -> Self {
        let path = path::join(&self.path, name);
        Self { path, host: self.host.join(name), folder: self.folder.enter(name) }
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> + use<> {
        self.host.read_dir().into_iter().flatten().flatten()
    }
}

#[derive(Debug, Default)]
pub(super) struct Sifted {
    pub(super) dependencies: Vec<String>,
    pub(super) build_caches: Vec<String>,
    pub(super) generated: Vec<String>,
    pub(super) withheld: Vec<String>,
    pub(super) masked: BTreeSet<PathBuf>,
    /// The host's ignored folders that were listed.
    pub(super) listed: Vec<PathBuf>,
}

impl Sifted {
    pub(super) fn append(&mut self, other: Self) {
        self.dependencies.extend(other.dependencies);
        self.build_caches.extend(other.build_caches);
        self.generated.extend(other.generated);
        self.withheld.extend(other.withheld);
        self.masked.extend(other.masked);
        self.listed.extend(other.listed);
    }

    fn shows_nothing(&self) -> bool {
        self.dependencies.is_empty() && self.build_caches.is_empty() && self.generated.is_empty()
    }
}

/// What is known of an ignored folder's files before they are looked at.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Unknown,
    BuildOutput,
    /// They are private, and the folder is entered only on the way to something that is named.
    Private,
}

struct Sifter<'a> {
    wanted: &'a Wanted,
    /// A build may have copied the files that the workspace keeps out.
    is_filtered: bool,
    entries_left: usize,
}

/// Judges all in `place` that its `listing` lacks. A folder that ignores its own contents, as a
/// virtual environment does, counts as lacking, and is taken out of the listing.
pub(super) fn withheld(
    place: &Place,
    listing: Option<&mut Listing>,
    wanted: &Wanted,
    is_filtered: bool,
) -> Sifted {
    let mut found = Sifted::default();
    let Some(listing) = listing else {
        found.masked.insert(place.path.clone().into());
        return found;
    };
    let count = listing.entries.len();
    listing.entries.retain(|(name, kind)| {
        let is_hollow = || {
            let folder = place.folder.enter(name);
            !folder.is_mount_point() && folder.list().is_ok_and(|it| it.entries.is_empty())
        };
        let is_wanted = || {
            let host = place.host.join(name);
            wanted.named.contains(&path::join(&place.path, name))
                || kinds::is_dependency(name, &host)
                || kinds::is_build_cache(name, &host)
        };
        *kind != EntryKind::Folder || !(is_wanted() && is_hollow())
    });
    if !listing.withholds && listing.entries.len() == count {
        return found;
    }
    let shown: HashSet<_> = listing.entries.iter().map(|(name, _)| name.as_str()).collect();
    let origin = if wanted.discovers { Origin::Unknown } else { Origin::Private };
    for entry in place.entries() {
        if entry.file_name().to_str().is_none_or(|name| !shown.contains(name)) {
            let mut sifter = Sifter { wanted, is_filtered, entries_left: MAX_ENTRIES };
            sifter.entry(place, &entry, origin, &mut found);
        }
    }
    found
}

impl Sifter<'_> {
    fn entry(&mut self, parent: &Place, entry: &DirEntry, origin: Origin, found: &mut Sifted) {
        let name = entry.file_name();
        let is_shown = (name.to_str().zip(entry.metadata().ok())).is_some_and(|(name, about)| {
            let path = path::join(&parent.path, name);
            if self.wanted.named.contains(&path) && !path::is_reserved(name) {
                found.dependencies.push(path);
                return true;
            }
            let is_allowed =
                origin != Origin::Private && parent.folder.allows(name, about.is_dir());
            let is_shown = if about.is_dir() {
                let origin = if is_allowed { origin } else { Origin::Private };
                self.folder(&parent.enter(name), origin, found)
            } else {
                // A link shows only where it leads, and that is out of reach unless it is shown too.
                let is_in_output = origin == Origin::BuildOutput;
                let is_generated =
                    || kinds::is_generated(name, &entry.path(), &about, is_in_output);
                let is_shown =
                    is_allowed && (about.is_symlink() || about.is_file() && is_generated());
                found.generated.extend(is_shown.then(|| path.clone()));
                is_shown
            };
            found.withheld.extend((is_allowed && !is_shown).then_some(path));
            is_shown
        });
        if !is_shown {
            found.masked.insert(Path::new(&parent.path).join(name));
        }
    }

    /// Whether any of the folder is shown.
    fn folder(&mut self, place: &Place, origin: Origin, found: &mut Sifted) -> bool {
        let name = path::name(&place.path);
        let origin = match origin {
            Origin::Private => origin,
            _ if kinds::is_dependency(name, &place.host) => {
                found.dependencies.push(place.path.clone());
                mask_secrets(place, found);
                return true;
            }
            _ if self.is_filtered && kinds::is_build_output(name) => Origin::Private,
            _ if kinds::is_build_cache(name, &place.host) => {
                found.build_caches.push(place.path.clone());
                mask_secrets(place, found);
                return true;
            }
            _ if kinds::is_build_output(name) => Origin::BuildOutput,
            Origin::Unknown if name.starts_with('.') || kinds::has_private_name(name) => {
                Origin::Private
            }
            _ => origin,
        };
        let leads_to_named =
            self.wanted.named.iter().any(|it| path::below(it, &place.path).is_some());
        if origin == Origin::Private && !leads_to_named {
            return false;
        }
        let mut inside = Sifted { listed: vec![place.host.clone()], ..Sifted::default() };
        for entry in place.entries() {
            if self.entries_left == 0 && !leads_to_named {
                return false;
            }
            self.entries_left = self.entries_left.saturating_sub(1);
            self.entry(place, &entry, origin, &mut inside);
        }
        let is_shown = !inside.shows_nothing() && (self.entries_left > 0 || leads_to_named);
        if is_shown {
            found.append(inside);
        }
        is_shown
    }
}

/// Masks the credentials that people keep at the top of a folder of dependencies, such as a virtual
/// environment's `pip.conf`, or a key that its `activate` script exports.
fn mask_secrets(place: &Place, found: &mut Sifted) {
    found.listed.push(place.host.clone());
    mask_remotes(place, found);
    let mut mask = |folder: &Place, is_read: &dyn Fn(&str) -> bool| {
        for entry in folder.entries() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let holds = if is_read(&name) { kinds::holds_secret } else { kinds::holds_key };
            let is_text = is_read(&name) || folder.host == place.host;
            let is_secret =
                || is_text && entry.metadata().is_ok_and(|it| holds(&entry.path(), &it));
            // Packages are called anything, `credentials` included.
            let is_package = is_folder && !name.starts_with('.');
            if !is_package && (!folder.folder.allows(&name, is_folder) || is_secret()) {
                found.masked.insert(Path::new(&folder.path).join(&*name));
            }
        }
    };
    mask(place, &kinds::has_private_name);
    let has_scripts = place.host.join("bin").symlink_metadata().is_ok_and(|it| it.is_dir());
    if has_scripts && place.host.join(VENV_TAG).exists() {
        mask(&place.enter("bin"), &|name| name.contains("activate"));
    }
}

/// Masks the git folders that remember a login, among the checkouts that pip, Mix and Composer keep.
fn mask_remotes(place: &Place, found: &mut Sifted) {
    let below =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let checkouts: Vec<_> = match path::name(&place.path) {
        "node_modules" => Vec::new(),
        "deps" => below(place.host.clone()).collect(),
        "vendor" => below(place.host.clone()).flat_map(below).collect(),
        _ => below(place.host.join("src")).collect(),
    };
    for git in checkouts.into_iter().map(|it| it.join(".git")) {
        let config = git.join("config");
        if config.metadata().is_ok_and(|about| kinds::holds_secret(&config, &about)) {
            found.masked.extend(
                git.strip_prefix(&place.host).map(|rest| Path::new(&place.path).join(rest)),
            );
        }
    }
}
