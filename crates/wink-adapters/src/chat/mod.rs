//! The Chat Completions protocol, as OpenAI defines it and as other servers bend it.

mod calls;
mod chunk;
mod decode;
mod encode;
mod message;
mod reasoning;

pub(crate) use decode::ChatDecoder;
pub(crate) use encode::encode;
