//! What the writer of a journal remembers, in order to store large contents as deltas.

use std::collections::{HashSet, VecDeque};

use wink_core::{Digest, Reply};
use wink_fs::{Blobs, Version};

/// How many long replies are kept as bases for later ones.
const RECENT_REPLIES: usize = 16;
/// How much of a call's arguments tells which file it writes.
const OPENING_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Packer {
    /// Packed blobs that the journal is known to have, with their bases.
    stored: HashSet<Digest>,
    /// The bodies of the latest long replies, each with the opening of its longest call.
    replies: VecDeque<(Vec<u8>, Version)>,
}

impl Packer {
    pub(super) fn is_stored(&self, blob: &Digest) -> bool {
        self.stored.contains(blob)
    }

    pub(super) fn note_stored(&mut self, blobs: impl IntoIterator<Item = Digest>) {
        self.stored.extend(blobs);
    }

    /// Packs the `body` of a long `reply`. A model that writes a file again repeats most of an earlier
    /// call, so the base is the latest reply whose call opens most like this one's.
    pub(super) fn pack_reply(
        &mut self,
        reply: &Reply,
        body: Version,
        blobs: &mut Blobs,
    ) -> Option<Digest> {
        let own = opening(reply);
        let likeness = |other: &[u8]| own.iter().zip(other).take_while(|(a, b)| a == b).count();
        let base = self.replies.iter().max_by_key(|(opening, _)| likeness(opening));
        let address = body.pack(base.map(|(_, body)| body), |blob| self.is_stored(blob), blobs)?;
        self.note_reply(reply, body);
        Some(address)
    }

    pub(super) fn note_reply(&mut self, reply: &Reply, body: Version) {
        if self.replies.len() == RECENT_REPLIES {
            self.replies.pop_front();
        }
        self.replies.push_back((opening(reply).to_vec(), body));
    }
}

fn opening(reply: &Reply) -> &[u8] {
    let arguments = reply.calls().map(|call| call.arguments.as_bytes());
    let longest = arguments.max_by_key(|arguments| arguments.len()).unwrap_or_default();
    longest.get(..OPENING_BYTES).unwrap_or(longest)
}
