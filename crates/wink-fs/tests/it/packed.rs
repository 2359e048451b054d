//! Large contents are stored compressed, as deltas, and come back exactly or not at all.

use std::cell::Cell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::future::ready;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use wink_core::Digest;
use wink_fs::{Manifest, Mode, Unpacker, Version, Workspace};

/// Bytes that do not compress.
fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut state = seed;
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state.to_be_bytes()[0]
    };
    std::iter::repeat_with(next).take(length).collect()
}

#[derive(Default)]
struct Store {
    blobs: HashMap<Digest, Arc<[u8]>>,
    fetches: Cell<usize>,
}

impl Store {
    fn pack(&mut self, bytes: &[u8], earlier: Option<&Version>) -> (Version, Digest) {
        let version = Version::new(bytes, Mode::Regular);
        let mut blobs = Vec::new();
        let address = version.pack(earlier, |blob| self.blobs.contains_key(blob), &mut blobs);
        self.blobs.extend(blobs);
        (version, address.unwrap())
    }

    fn add(&mut self, blob: Vec<u8>) -> Digest {
        let address = Digest::of(&blob);
        self.blobs.insert(address, blob.into());
        address
    }

    fn read(&self, address: Digest) -> Option<Version> {
        self.fetches.set(0);
        let fetch = |digest| {
            self.fetches.set(self.fetches.get() + 1);
            ready(Ok::<_, Infallible>(self.blobs.get(&digest).cloned()))
        };
        let mut unpacker = Unpacker::default();
        let read = pin!(unpacker.version(address, fetch));
        match read.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Ok(version)) => version,
            Poll::Pending => unreachable!("every fetch is ready"),
        }
    }

    fn size(&self) -> usize {
        self.blobs.values().map(|blob| blob.len()).sum()
    }
}

#[test]
fn any_version_of_a_long_history_is_rebuilt_from_few_blobs() {
    let mut store = Store::default();
    let mut bytes = noise(1, 20_000);
    let mut history = vec![store.pack(&bytes, None)];
    for edit in 1..1100 {
        bytes[edit * 7919 % 20_000] ^= 1;
        history.push(store.pack(&bytes, history.last().map(|(version, _)| version)));
    }
    assert!(store.size() < 20_000 + 1100 * 150, "{}", store.size());
    for (version, address) in history.iter().step_by(31) {
        assert_eq!(store.read(*address).unwrap().bytes(), version.bytes());
        assert!(store.fetches.get() <= 63, "{}", store.fetches.get());
    }
}

#[test]
fn scattered_edits_and_moved_blocks_of_a_binary_file_store_little() {
    let mut store = Store::default();
    let mut bytes = noise(2, 6 << 20);
    let (first, _) = store.pack(&bytes, None);
    let before = store.size();
    bytes.rotate_left(1_000_001);
    (0..50).for_each(|edit| bytes.insert(edit * 120_000, 7));
    let (_, address) = store.pack(&bytes, Some(&first));
    assert!(store.size() - before < 10_000, "{}", store.size() - before);
    assert!(store.read(address).unwrap().bytes() == bytes);
}

#[test]
fn a_file_that_is_always_replaced_does_not_grow_a_long_chain() {
    let mut store = Store::default();
    let mut latest = store.pack(&noise(0, 10_000), None);
    for seed in 1..10 {
        latest = store.pack(&noise(seed, 10_000), Some(&latest.0));
        assert_eq!(store.read(latest.1).unwrap().bytes(), latest.0.bytes());
        assert!(store.fetches.get() <= 2);
    }
}

#[test]
fn small_files_are_stored_as_they_are_and_large_ones_compressed_once() {
    let files = Workspace::new();
    let large = "a line of text\n".repeat(10_000);
    files.write("small", [b'x'; 8 << 10]).unwrap();
    files.write("large", &large).unwrap();
    let call = files.fork();
    call.write("large", large.clone() + "more").unwrap();
    let moved = call.fork();
    moved.remove("large").unwrap();
    moved.write("moved", large + "more").unwrap();

    let mut stored = HashMap::new();
    let added = [files, call, moved].map(|workspace| {
        let changes = workspace.changes();
        let blobs = changes.pack(&mut Manifest::default(), |blob| stored.contains_key(blob));
        let mut sizes: Vec<_> = blobs.iter().map(|(_, blob)| blob.len()).collect();
        stored.extend(blobs);
        sizes.sort_unstable();
        sizes
    });
    assert!(
        matches!(added.each_ref().map(Vec::as_slice), [[..200, 8192], [..200], []]),
        "{added:?}"
    );
}

#[test]
fn a_missing_or_altered_blob_of_a_chain_gives_no_version() {
    let mut store = Store::default();
    let (first, base) = store.pack(&noise(3, 10_000), None);
    let (_, delta) = store.pack(&noise(3, 10_100), Some(&first));
    for address in [base, delta] {
        let intact = store.blobs.remove(&address).unwrap();
        assert_eq!(store.read(delta), None);
        store.blobs.insert(address, intact[1..].into());
        assert_eq!(store.read(delta), None);
        store.blobs.insert(address, intact);
    }
    assert_eq!(store.read(delta).unwrap().bytes(), noise(3, 10_100));
}

#[test]
fn a_delta_that_was_altered_and_hashed_anew_never_gives_other_contents() {
    let mut store = Store::default();
    let (first, _) = store.pack(&noise(4, 10_000), None);
    let (second, address) = store.pack(&noise(4, 10_020), Some(&first));
    let blob = store.blobs[&address].to_vec();
    for at in 0..blob.len() {
        let flipped = |bits: u8| [&blob[..at], &[blob[at] ^ bits], &blob[at + 1..]].concat();
        for altered in [blob[..at].to_vec(), flipped(1), flipped(0x80)] {
            let address = store.add(altered);
            let read = store.read(address).filter(Version::is_intact);
            assert!(read.is_none_or(|read| read.bytes() == second.bytes()), "byte {at}");
        }
    }
}

#[test]
fn no_blob_unpacks_to_more_than_it_states_or_a_file_may_have() {
    let mut store = Store::default();
    let (_, address) = store.pack(&vec![0; 1 << 20], None);
    let mut stating = |size: u32| {
        let mut blob = store.blobs[&address].to_vec();
        blob[36..40].copy_from_slice(&size.to_le_bytes());
        let address = store.add(blob);
        store.read(address)
    };
    assert!(stating(1 << 20).unwrap().is_intact());
    assert!(!stating(10_000).unwrap().is_intact());
    assert_eq!(stating((64 << 20) + 1), None);
}

/// Every later release must read this layout.
#[test]
fn the_layout_of_a_packed_blob_is_stable() {
    let numbers = |numbers: &[u32]| numbers.iter().flat_map(|it| it.to_le_bytes()).collect();
    // A Zstandard frame of one block that is not compressed.
    let frame = |text: &[u8; 3]| [b"\x28\xb5\x2f\xfd\x20\x03\x19\0\0", &text[..]].concat();
    let hash = |digest: Digest| digest.as_bytes().to_vec();
    let mut store = Store::default();
    let base = store.add([hash(Digest::of("abc")), numbers(&[0, 3, 0, 0]), frame(b"abc")].concat());
    let delta =
        [hash(Digest::of("axyzc")), numbers(&[1]), hash(base), numbers(&[5, 1, 1]), frame(b"xyz")];
    let delta = store.add(delta.concat());
    assert_eq!(store.read(delta).unwrap().bytes(), b"axyzc");
}
