//! OpenAI's Responses protocol, with nothing stored on the server.

mod decode;
mod encode;
mod event;

pub(crate) use decode::ResponsesDecoder;
pub(crate) use encode::encode;
