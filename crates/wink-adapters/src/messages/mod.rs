//! Anthropic's Messages protocol.

mod decode;
mod encode;

pub(crate) use decode::MessagesDecoder;
pub(crate) use encode::encode;

use crate::catalogue::Entry;

/// The output cap to send unless the author sets one, since the protocol demands it. Thinking counts
/// against it, so it is what Anthropic advises for a stream. Another maker's model may allow far less.
pub(crate) fn default_cap(entry: &Entry, is_claude: bool) -> u64 {
    let advised = if is_claude { 64_000 } else { 16_384 };
    entry.max_output.map_or(advised, |most| most.min(advised))
}
