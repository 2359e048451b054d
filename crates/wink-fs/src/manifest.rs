//! The stored form of a change set. Its serde form is part of the journal format.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wink_core::Digest;

use crate::packed::Addresses;
use crate::pins::Pin;
use crate::{Blobs, ChangeSet, FileChange, Mode, Version};

/// A [`ChangeSet`] with digests in place of contents.
///
/// ```json
/// {"files": {"run.sh": {"before": {"digest": "9f86…"},
///                       "after": {"digest": "60ac…", "mode": "executable"}}},
///  "pins": {"run.sh": "60ac…"}}
/// ```
///
/// Empty maps, absent versions and the regular mode are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<Arc<str>, StoredChange>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pins: BTreeMap<Arc<str>, Digest>,
    /// The lines of pinned files that the model has not been shown.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    unseen: BTreeMap<Arc<str>, Vec<Range<u32>>>,
    /// The contents that are stored [packed](ChangeSet::pack), and not under their own digest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) packed: Addresses,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct StoredChange {
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<StoredVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<StoredVersion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredVersion {
    pub(crate) digest: Digest,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) mode: Mode,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Contents that a [`Manifest`] needs and the store could not give.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stored contents of `{path}` (blob {digest}) are missing or damaged")]
#[non_exhaustive]
pub struct MissingBlob {
    /// The file that needs them.
    pub path: String,
    /// Their address.
    pub digest: Digest,
}

impl ChangeSet {
    /// The form to store, together with the [blobs](Self::blobs).
    pub fn manifest(&self) -> Manifest {
        let store =
            |version: &Version| StoredVersion { digest: version.digest, mode: version.mode };
        let files = self.files().map(|file| {
            let before = file.before().map(store);
            (Arc::clone(&file.path), StoredChange { before, after: file.after().map(store) })
        });
        let pins = self.pins.iter().map(|(path, pin)| (Arc::clone(path), pin.digest));
        let partial = self.pins.iter().filter(|(_, pin)| !pin.unseen.is_empty());
        let unseen = partial.map(|(path, pin)| (Arc::clone(path), pin.unseen.clone()));
        let packed = Addresses::new();
        Manifest { files: files.collect(), pins: pins.collect(), unseen: unseen.collect(), packed }
    }

    /// Like [`blobs`](Self::blobs), but large contents are [packed](Version::pack), each as a delta
    /// against the file as it was. It notes in `manifest` where they are, for an
    /// [`Unpacker`](crate::Unpacker). Packed blobs of which `is_stored` holds are left out.
    pub fn pack(&self, manifest: &mut Manifest, is_stored: impl Fn(&Digest) -> bool) -> Blobs {
        let mut blobs = Blobs::new();
        // The first version that was packed for each digest. A moved file has the contents of another.
        let mut packed = BTreeMap::new();
        let befores = self.files().filter_map(|file| Some((file.before()?, None)));
        let afters = self.files().filter_map(|file| Some((file.after()?, file.before())));
        for (version, earlier) in befores.chain(afters) {
            let earlier = packed.get(&version.digest).copied().or(earlier);
            match version.pack(earlier, &is_stored, &mut blobs) {
                Some(address) => {
                    manifest.packed.insert(version.digest, address);
                    packed.entry(version.digest).or_insert(version);
                }
                None => blobs.push((version.digest, version.shared_bytes())),
            }
        }
        blobs.sort_unstable_by_key(|(digest, _)| *digest);
        blobs.dedup_by_key(|(digest, _)| *digest);
        blobs
    }

    /// Rebuilds now the contents that were stored packed, which are otherwise rebuilt when read.
    ///
    /// # Errors
    ///
    /// When some do not match their digest.
    pub fn unpack(&self) -> Result<(), MissingBlob> {
        self.files().try_for_each(|file| {
            let broken = file.before.iter().chain(&file.after).find(|it| !it.is_intact());
            let missing =
                |it: &Version| MissingBlob { path: file.path().into(), digest: it.digest };
            broken.map(missing).map_or(Ok(()), Err)
        })
    }
}

impl Manifest {
    /// Whether any file changed.
    pub fn changes_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Whether there are neither file changes nor pins.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.pins.is_empty()
    }

    /// The blobs that [`load`](Self::load) needs, each once. Pins need none.
    pub fn digests(&self) -> impl Iterator<Item = Digest> + use<> {
        let versions = self.files.values().flat_map(|file| file.before.iter().chain(&file.after));
        versions.map(|version| version.digest).collect::<BTreeSet<_>>().into_iter()
    }

    /// The packed blobs that it names, without their bases.
    pub fn packed_blobs(&self) -> impl Iterator<Item = Digest> {
        self.packed.values().copied()
    }

    /// Rebuilds the change set, asking `blob` for contents. One that was [packed](ChangeSet::pack)
    /// needs an [`Unpacker`](crate::Unpacker) instead.
    ///
    /// # Errors
    ///
    /// When `blob` has nothing for a digest, or gives bytes with another hash.
    pub fn load(
        &self,
        mut blob: impl FnMut(&Digest) -> Option<Arc<[u8]>>,
    ) -> Result<ChangeSet, MissingBlob> {
        self.assemble(|digest| {
            let version = Version::new(blob(digest)?, Mode::Regular);
            (version.digest == *digest).then_some(version)
        })
    }

    pub(crate) fn assemble(
        &self,
        mut contents: impl FnMut(&Digest) -> Option<Version>,
    ) -> Result<ChangeSet, MissingBlob> {
        let mut files = BTreeMap::new();
        for (path, stored) in self.files.iter().filter(|(_, file)| file.before != file.after) {
            let mut load = |StoredVersion { digest, mode }| {
                contents(&digest)
                    .map(|version| version.with_mode(mode))
                    .ok_or_else(|| MissingBlob { path: path.to_string(), digest })
            };
            let before = stored.before.map(&mut load).transpose()?;
            let after = stored.after.map(&mut load).transpose()?;
            files.insert(Arc::clone(path), FileChange { path: Arc::clone(path), before, after });
        }
        let pins = self.pins.iter().map(|(path, &digest)| {
            let unseen = self.unseen.get(path).cloned().unwrap_or_default();
            (Arc::clone(path), Pin { digest, unseen })
        });
        Ok(ChangeSet { files, pins: pins.collect(), ..ChangeSet::default() })
    }
}
