//! The user's uncommitted work, as a run saw it. The serde form is part of the journal format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wink_core::Digest;

use crate::manifest::StoredVersion;
use crate::packed::Addresses;
use crate::{Blobs, Version, Workspace};

/// How the files of a workspace's mounts differed from the commit that was checked out.
///
/// It holds the contents of the smaller files, so that a branch can have what was verified even after
/// the user has edited them further.
#[derive(Clone, derive_more::Debug, Default, Serialize, Deserialize)]
pub struct Uncommitted {
    /// By workspace path. `None` is a deletion.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) files: BTreeMap<String, Option<StoredVersion>>,
    /// Those that are among the `files` too can be asked for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) left_out: BTreeMap<String, Omission>,
    /// The contents that are stored packed: those of large files that the run has changed too.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) packed: Addresses,
    #[serde(skip)]
    #[debug(skip)]
    pub(crate) contents: BTreeMap<Digest, Version>,
}

/// Why an uncommitted change does not go onto a branch. It displays as what is said of the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Omission {
    /// The file has more than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES).
    #[display("is too large")]
    TooLarge,
    /// The file is new, and was [concealed](Workspace::concealing).
    #[display("the agent could not see")]
    Concealed,
    /// A line that the commit does not have looks like a key or a password.
    #[display("seems to hold a secret")]
    Secret,
    /// It is a submodule, or another repository inside this one.
    #[display("is a repository of its own")]
    Repository,
}

impl Uncommitted {
    /// How much is kept. Of further files, and of any that holds a secret, only the hash is.
    pub(crate) const MAX_KEPT_BYTES: usize = 16 << 20;

    /// The workspace path of each uncommitted change, in order. Those that are left out count too.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let paths = self.files.keys().chain(self.left_out.keys());
        paths.map(String::as_str).collect::<BTreeSet<_>>().into_iter()
    }

    /// The contents that it holds, to store beside it, without the packed blobs of which `is_stored`
    /// holds. An [`Unpacker`](crate::Unpacker) gives them back.
    pub fn blobs(&self, is_stored: impl Fn(&Digest) -> bool) -> Blobs {
        let mut blobs = Blobs::new();
        for (digest, version) in &self.contents {
            if self.packed.contains_key(digest) {
                version.pack(None, &is_stored, &mut blobs);
            } else {
                blobs.push((*digest, version.shared_bytes()));
            }
        }
        blobs
    }

    /// The packed blobs that it names, without their bases.
    pub fn packed_blobs(&self) -> impl Iterator<Item = Digest> {
        self.packed.values().copied()
    }

    /// The contents that it refers to. A store may lack some.
    pub(crate) fn digests(&self) -> impl Iterator<Item = Digest> + use<> {
        let digests = self.files.values().flatten().map(|version| version.digest);
        digests.collect::<BTreeSet<_>>().into_iter()
    }

    /// Stages it on `files`, which show the commit. Contents that it lacks are taken from `current`, if
    /// that still has them. Gives the paths that could not be restored.
    pub fn restore(&self, files: &Workspace, current: Option<&Workspace>) -> Vec<String> {
        let restore = |path: &str, stored: &Option<StoredVersion>| {
            let Some(StoredVersion { digest, mode }) = *stored else {
                return (!files.exists(path) || files.remove(path).is_ok()).then_some(());
            };
            let in_current = || Some(Version::new(current?.read(path).ok()?, mode));
            let version = self.contents.get(&digest).cloned().or_else(in_current)?.with_mode(mode);
            (version.digest == digest).then(|| files.put(path, version).ok())?
        };
        let kept = self.files.iter().filter(|(path, _)| !self.left_out.contains_key(*path));
        let lost = kept.filter(|(path, stored)| restore(path, stored).is_none()).map(|it| it.0);
        lost.chain(self.left_out.keys()).cloned().collect()
    }
}

impl Workspace {
    /// What its mounts show now that their commits do not have. It asks git, and blocks. Without a
    /// repository, git or the `host` feature there is no answer.
    pub fn uncommitted(&self) -> Option<Uncommitted> {
        #[cfg(feature = "host")]
        return host::read(self);
        #[cfg(not(feature = "host"))]
        None
    }
}

#[cfg(feature = "host")]
mod host {
    use std::collections::HashSet;

    use wink_internal::redact::shapes::has_literal_secret;

    use super::{Omission, StoredVersion, Uncommitted, Workspace};
    use crate::base::Access;
    use crate::host::{committed_text, uncommitted_paths};
    use crate::resolve::LastLink;
    use crate::{EntryKind, FileChange, FileReader, FsErrorKind, Version};

    pub(super) fn read(workspace: &Workspace) -> Option<Uncommitted> {
        let origin = workspace.origin();
        origin.mounts.iter().find_map(|mount| mount.commit())?;
        let shown = workspace.pristine().view();
        // Checks see what is concealed, so an edit to it counts, but its contents are never stored.
        let checked = workspace.pristine().revealed().view();
        let mut found = Uncommitted::default();
        let mut kept = 0;
        let staged = workspace.state().staged.clone();
        for mount in &origin.mounts {
            for path in uncommitted_paths(mount).ok()? {
                let entry = match checked.resolve(&path, LastLink::Keep) {
                    Ok(place) if place.path == path => place.entry,
                    Ok(_) | Err(FsErrorKind::NotFolder) => None,
                    Err(_) => continue,
                };
                let Some((_, on_host)) = origin.locate(&path) else { continue };
                let Some(file) = entry.filter(|entry| entry.kind != EntryKind::Folder) else {
                    if on_host.join(".git").exists() {
                        found.left_out.insert(path, Omission::Repository);
                    } else {
                        found.files.insert(path, None);
                    }
                    continue;
                };
                let version = match file.reader(Access::Free).and_then(FileReader::into_version) {
                    Ok(version) => version,
                    Err(FsErrorKind::TooLarge { .. }) => {
                        found.left_out.insert(path, Omission::TooLarge);
                        continue;
                    }
                    Err(_) => continue,
                };
                let text = str::from_utf8(version.bytes()).unwrap_or_default();
                let is_shown = shown.resolve(&path, LastLink::Keep).is_ok();
                if !is_shown || has_literal_secret(text) {
                    let why = omission(text, committed_text(mount, &on_host).as_deref(), is_shown);
                    found.left_out.extend(why.map(|why| (path.clone(), why)));
                } else if kept + version.size() <= Uncommitted::MAX_KEPT_BYTES {
                    kept += version.size();
                    keep(&mut found, &version, staged.get(path.as_str()));
                }
                found.files.insert(
                    path,
                    Some(StoredVersion { digest: version.digest, mode: version.mode }),
                );
            }
        }
        Some(found)
    }

    /// Keeps `version`. If the run has a `change` of that file, it is packed against that.
    fn keep(found: &mut Uncommitted, version: &Version, change: Option<&FileChange>) {
        if found.contents.contains_key(&version.digest) {
            return;
        }
        let earlier = change.and_then(|change| {
            let same = change.before().filter(|before| before.digest == version.digest);
            same.or(change.after()).or(change.before())
        });
        // The blobs are gathered when it is stored.
        let address = earlier.and_then(|it| version.pack(Some(it), |_| true, &mut Vec::new()));
        found.packed.extend(address.map(|address| (version.digest, address)));
        found.contents.insert(version.digest, version.clone());
    }

    fn omission(text: &str, committed: Option<&str>, is_shown: bool) -> Option<Omission> {
        if committed.is_none() && !is_shown {
            return Some(Omission::Concealed);
        }
        let old: HashSet<_> = committed.unwrap_or_default().lines().collect();
        let new: Vec<_> = text.lines().filter(|line| !old.contains(line)).collect();
        has_literal_secret(&new.join("\n")).then_some(Omission::Secret)
    }
}
