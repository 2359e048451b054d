//! Reading stored contents back. Each blob is fetched once, and checked by its hash.

use std::collections::HashMap;
use std::sync::Arc;

use wink_core::Digest;

use super::{Addresses, Packed, Parts, base_position};
use crate::version::Large;
use crate::{ChangeSet, Manifest, MissingBlob, Mode, Uncommitted, Version};

/// Turns the blobs of one run into versions. A packed version is rebuilt only once it is read.
///
/// It does no I/O of its own: `fetch` asks a store for a blob, and its errors are passed on.
///
/// A blob's hash shows damage, but not a forgery that was hashed anew. Call [`Version::is_intact`]
/// or [`ChangeSet::unpack`] on whatever came from somebody else.
#[derive(Default, derive_more::Debug)]
#[debug("Unpacker({} blobs)", self.plain.len() + self.packed.len())]
pub struct Unpacker {
    plain: HashMap<Digest, Version>,
    packed: HashMap<Digest, Arc<Packed>>,
}

impl Unpacker {
    /// Fetches the blobs that [`changes`](Self::changes) needs for `manifest`.
    ///
    /// # Errors
    ///
    /// When `fetch` fails. A blob that is missing or damaged is reported by `changes`.
    pub async fn fetch<E, F: Future<Output = Result<Option<Arc<[u8]>>, E>>>(
        &mut self,
        manifest: &Manifest,
        fetch: impl Fn(Digest) -> F,
    ) -> Result<(), E> {
        for digest in manifest.digests() {
            self.fetch_contents(digest, &manifest.packed, &fetch).await?;
        }
        Ok(())
    }

    /// The change set of a `manifest` that has been [fetched](Self::fetch).
    ///
    /// # Errors
    ///
    /// When a blob or one of its bases is missing or damaged.
    pub fn changes(&self, manifest: &Manifest) -> Result<ChangeSet, MissingBlob> {
        manifest.assemble(|digest| self.contents(*digest, &manifest.packed))
    }

    /// Gives `uncommitted` the contents that were stored for it, as far as they are intact.
    ///
    /// # Errors
    ///
    /// When `fetch` fails.
    pub async fn fill<E, F: Future<Output = Result<Option<Arc<[u8]>>, E>>>(
        &mut self,
        uncommitted: &mut Uncommitted,
        fetch: impl Fn(Digest) -> F,
    ) -> Result<(), E> {
        let mut kept = 0;
        for digest in uncommitted.digests() {
            self.fetch_contents(digest, &uncommitted.packed, &fetch).await?;
            let Some(version) = self.contents(digest, &uncommitted.packed) else { continue };
            kept += version.size();
            if kept <= Uncommitted::MAX_KEPT_BYTES && version.is_intact() {
                uncommitted.contents.insert(digest, version);
            }
        }
        Ok(())
    }

    /// The version that was [packed](Version::pack) at `address`, unless a blob is missing or damaged.
    ///
    /// # Errors
    ///
    /// When `fetch` fails.
    pub async fn version<E, F: Future<Output = Result<Option<Arc<[u8]>>, E>>>(
        &mut self,
        address: Digest,
        fetch: impl Fn(Digest) -> F,
    ) -> Result<Option<Version>, E> {
        self.fetch_chain(address, fetch).await?;
        Ok(self.packed.get(&address).map(version_of))
    }

    fn contents(&self, digest: Digest, packed: &Addresses) -> Option<Version> {
        match packed.get(&digest) {
            Some(address) => self.packed.get(address).map(version_of),
            None => self.plain.get(&digest).cloned(),
        }
        .filter(|version| version.digest == digest)
    }

    async fn fetch_contents<E, F: Future<Output = Result<Option<Arc<[u8]>>, E>>>(
        &mut self,
        digest: Digest,
        packed: &Addresses,
        fetch: impl Fn(Digest) -> F,
    ) -> Result<(), E> {
        if let Some(address) = packed.get(&digest) {
            return self.fetch_chain(*address, fetch).await;
        }
        if !self.plain.contains_key(&digest)
            && let Some(bytes) = fetch(digest).await?
        {
            self.plain.insert(digest, Version::new(bytes, Mode::Regular));
        }
        Ok(())
    }

    /// Adds the blob at `address` with its bases, if all are there and in order.
    async fn fetch_chain<E, F: Future<Output = Result<Option<Arc<[u8]>>, E>>>(
        &mut self,
        address: Digest,
        fetch: impl Fn(Digest) -> F,
    ) -> Result<(), E> {
        let mut fetched = Vec::new();
        let mut next = Some(address);
        let mut expected = None;
        while let Some(address) = next.filter(|address| !self.packed.contains_key(address)) {
            let blob = fetch(address).await?.filter(|blob| Digest::of(blob) == address);
            let Some(blob) = blob else { return Ok(()) };
            // Holding each position to the rule bounds the length of a chain.
            let is_due = |parts: &Parts<'_>| expected.is_none_or(|it| it == parts.position);
            let Some(parts) = Parts::read(&blob).filter(is_due) else { return Ok(()) };
            (next, expected) = (parts.base, base_position(parts.position));
            fetched.push((address, blob));
        }
        let mut base = next.and_then(|address| self.packed.get(&address).cloned());
        for (address, blob) in fetched.into_iter().rev() {
            let Some(packed) = Packed::new(address, blob, base).map(Arc::new) else { break };
            self.packed.insert(address, Arc::clone(&packed));
            base = Some(packed);
        }
        Ok(())
    }
}

/// All who hold a version of one blob share its contents, which go when the last of them does.
pub(super) fn version_of(packed: &Arc<Packed>) -> Version {
    let mut user = packed.user.lock();
    let large = user.upgrade().unwrap_or_else(|| {
        Arc::new(Large { packed: Arc::clone(packed).into(), ..Large::default() })
    });
    *user = Arc::downgrade(&large);
    Version::of_large(large, packed.digest)
}
