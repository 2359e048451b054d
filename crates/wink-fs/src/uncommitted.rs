//! The user's uncommitted work, as a run saw it. The serde form is part of the journal format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wink_core::Digest;

use crate::Workspace;
use crate::manifest::StoredVersion;

/// How the files of a workspace's mounts differed from the commit that was checked out.
///
/// It holds the contents of the smaller files, so that a branch can have what was verified even after
/// the user has edited them further.
#[derive(Clone, derive_more::Debug, Default, Serialize, Deserialize)]
pub struct Uncommitted {
    /// By workspace path. `None` is a deletion.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) files: BTreeMap<String, Option<StoredVersion>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    too_large: BTreeSet<String>,
    #[serde(skip)]
    #[debug(skip)]
    pub(crate) contents: BTreeMap<Digest, Arc<[u8]>>,
}

impl Uncommitted {
    /// The contents that it holds, to store beside it.
    pub fn blobs(&self) -> impl Iterator<Item = (Digest, Arc<[u8]>)> + use<> {
        self.contents.clone().into_iter()
    }

    /// The contents that it refers to. A store may lack some.
    pub fn digests(&self) -> impl Iterator<Item = Digest> + use<> {
        let digests = self.files.values().flatten().map(|version| version.digest);
        digests.collect::<BTreeSet<_>>().into_iter()
    }

    /// Gives it back contents that were stored.
    pub fn add_blob(&mut self, bytes: Arc<[u8]>) {
        self.contents.insert(Digest::of(&bytes), bytes);
    }

    /// The files that it leaves out, as they have more than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES).
    pub fn too_large(&self) -> impl Iterator<Item = &str> {
        self.too_large.iter().map(String::as_str)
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
    use wink_internal::redact::shapes;

    use super::{StoredVersion, Uncommitted, Workspace};
    use crate::base::Access;
    use crate::resolve::LastLink;
    use crate::{EntryKind, FileReader, FsErrorKind};

    /// How much is kept. Of further files, and of any that holds a secret, only the hash is.
    const MAX_KEPT_BYTES: usize = 16 << 20;

    pub(super) fn read(workspace: &Workspace) -> Option<Uncommitted> {
        let origin = workspace.origin();
        origin.mounts.iter().find_map(|mount| mount.commit())?;
        let shown = workspace.pristine().view();
        // Checks see what is concealed, so it counts, but its contents are never stored.
        let checked = workspace.pristine().revealed().view();
        let mut found = Uncommitted::default();
        let mut kept = 0;
        for mount in &origin.mounts {
            for path in crate::host::uncommitted_paths(mount).ok()? {
                let place = checked.resolve(&path, LastLink::Keep);
                let entry = match place {
                    Ok(place) if place.path == path => place.entry,
                    Ok(_) | Err(FsErrorKind::NotFolder) => None,
                    Err(_) => continue,
                };
                let Some(file) = entry.filter(|entry| entry.kind != EntryKind::Folder) else {
                    found.files.insert(path, None);
                    continue;
                };
                match file.reader(Access::Free).and_then(FileReader::into_version) {
                    Ok(version) => {
                        let fits = kept + version.bytes.len() <= MAX_KEPT_BYTES;
                        let is_secret =
                            || str::from_utf8(&version.bytes).is_ok_and(shapes::has_secret);
                        if fits && !is_secret() && shown.resolve(&path, LastLink::Keep).is_ok() {
                            kept += version.bytes.len();
                            found.contents.insert(version.digest, version.bytes);
                        }
                        let stored = StoredVersion { digest: version.digest, mode: version.mode };
                        found.files.insert(path, Some(stored));
                    }
                    Err(FsErrorKind::TooLarge { .. }) => _ = found.too_large.insert(path),
                    Err(_) => {}
                }
            }
        }
        Some(found)
    }
}
