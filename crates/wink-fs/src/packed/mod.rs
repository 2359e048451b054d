//! The stored form of large contents: compressed, and as a delta against an earlier version.
//!
//! A packed blob names its base by that blob's hash. So the hash of one blob vouches for its whole
//! chain, and damage shows without rebuilding anything. The layout is part of the journal format.

mod delta;
mod repacker;
mod unpacker;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use wink_core::Digest;

use self::delta::Delta;
pub use self::repacker::Repacker;
pub use self::unpacker::Unpacker;
use crate::version::Large;
use crate::{MAX_FILE_BYTES, Version};

/// Blobs to store, each under its hash.
pub type Blobs = Vec<(Digest, Arc<[u8]>)>;

/// For the hash of some contents, the hash of the blob in which they are packed.
pub(crate) type Addresses = BTreeMap<Digest, Digest>;

/// The position of the base of the version at `position`. The first version has none.
///
/// Most versions are based on the one before. Every 32nd skips back 32, every 1,024th skips back
/// 1,024, and so on. So a rebuild applies at most 31 deltas for each base-32 digit of the position.
fn base_position(position: u32) -> Option<u32> {
    (position > 0).then(|| position - (1 << (position.trailing_zeros() / 5 * 5)))
}

/// What a packed blob holds.
struct Parts<'a> {
    /// The hash of the contents.
    digest: Digest,
    /// How many versions have been made since the first of its chain.
    position: u32,
    /// The hash of the base's blob.
    base: Option<Digest>,
    delta: Delta<'a>,
}

impl<'a> Parts<'a> {
    fn read(blob: &'a [u8]) -> Option<Self> {
        let (digest, rest) = blob.split_first_chunk::<32>()?;
        let (position, rest) = rest.split_first_chunk()?;
        let position = u32::from_le_bytes(*position);
        let (base, rest) = match position {
            0 => (None, rest),
            _ => rest.split_first_chunk::<32>().map(|(base, rest)| (Some((*base).into()), rest))?,
        };
        let delta = Delta::read(rest).filter(|delta| delta.size as u64 <= MAX_FILE_BYTES)?;
        Some(Self { digest: (*digest).into(), position, base, delta })
    }
}

/// One packed blob, with the chain of its bases. It holds no unpacked contents.
pub(crate) struct Packed {
    address: Digest,
    blob: Arc<[u8]>,
    digest: Digest,
    size: usize,
    position: u32,
    base: Option<Arc<Self>>,
    /// The version that has these contents, for as long as somebody holds it.
    user: Mutex<Weak<Large>>,
}

impl Packed {
    /// The `blob` whose hash is `address`, if it is well formed and belongs on `base`.
    fn new(address: Digest, blob: Arc<[u8]>, base: Option<Arc<Self>>) -> Option<Self> {
        let Parts { digest, position, delta: Delta { size, .. }, .. } = Parts::read(&blob)?;
        let fits = base.as_ref().map(|base| base.position) == base_position(position);
        let user = Mutex::default();
        fits.then_some(Self { address, blob, digest, size, position, base, user })
    }

    /// Packs `version` as the first of a chain.
    fn first(version: &Version) -> Option<Self> {
        let mut blob = [&version.digest.as_bytes()[..], &0u32.to_le_bytes()].concat();
        delta::write(&[], version.bytes(), &mut blob)?;
        Self::new(Digest::of(&blob), blob.into(), None)
    }

    /// Packs `version` as the one after `self`, unless the chain would then be over twice its size.
    fn next(self: &Arc<Self>, version: &Version) -> Option<Self> {
        let position = self.position.checked_add(1)?;
        let base = self.chain().find(|it| Some(it.position) == base_position(position))?;
        let header =
            [version.digest.as_bytes(), &position.to_le_bytes()[..], base.address.as_bytes()];
        let mut blob = header.concat();
        delta::write(&base.contents()?, version.bytes(), &mut blob)?;
        let stored = blob.len() + base.chain().map(|it| it.blob.len()).sum::<usize>();
        if stored > 2 * version.size() {
            return None;
        }
        Self::new(Digest::of(&blob), blob.into(), Some(Arc::clone(base)))
    }

    /// This blob, and then its bases.
    fn chain(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |it| it.base.as_ref())
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The contents, if a version has them in memory.
    fn held(&self) -> Option<Arc<[u8]>> {
        let user = self.user.lock().upgrade()?;
        user.bytes.get().cloned()
    }

    /// The contents, rebuilt from the nearest version that is in memory, and checked by their hash.
    pub(crate) fn contents(self: &Arc<Self>) -> Option<Arc<[u8]>> {
        let mut start = None;
        let unheld = self.chain().take_while(|it| {
            start = it.held();
            start.is_none()
        });
        let unheld: Vec<_> = unheld.collect();
        let Some((oldest, later)) = unheld.split_last() else { return start };
        let apply = |base: &[u8], it: &Self| Parts::read(&it.blob)?.delta.apply(base);
        let bytes = apply(start.as_deref().unwrap_or_default(), oldest)?;
        let bytes = later.iter().rev().try_fold(bytes, |base, it| apply(&base, it))?;
        (Digest::of(&bytes) == self.digest).then(|| bytes.into())
    }
}

/// Storing.
impl Version {
    /// Adds to `blobs` the packed form of these contents, and gives its hash for an [`Unpacker`].
    /// Contents of at most 8 KiB are not packed, and nothing is added for them.
    ///
    /// They are packed once, as a delta if `earlier` has been packed. The bases of a delta are added
    /// too, up to the first that `is_stored`.
    pub fn pack(
        &self,
        earlier: Option<&Self>,
        is_stored: impl Fn(&Digest) -> bool,
        blobs: &mut Blobs,
    ) -> Option<Digest> {
        let large = self.large()?;
        if large.packed.get().is_none() {
            let packed = match earlier.and_then(|earlier| earlier.large()?.packed.get()) {
                Some(same) if same.digest == self.digest => Arc::clone(same),
                earlier => {
                    let next = earlier.and_then(|earlier| earlier.next(self));
                    Arc::new(next.or_else(|| Packed::first(self))?)
                }
            };
            *packed.user.lock() = Arc::downgrade(large);
            // Another run may have packed it meanwhile, and either form will do.
            _ = large.packed.set(packed);
        }
        let packed = large.packed.get()?;
        let lacking = packed.chain().take_while(|it| !is_stored(&it.address));
        blobs.extend(lacking.map(|it| (it.address, Arc::clone(&it.blob))));
        Some(packed.address)
    }
}
