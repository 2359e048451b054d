//! Anthropic's Messages protocol.

mod decode;
mod encode;

pub(crate) use decode::MessagesDecoder;
pub(crate) use encode::encode;

/// The protocol demands an output cap. Every current model allows this one.
pub(crate) const DEFAULT_CAP: u64 = 16_384;
