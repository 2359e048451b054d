//! The stream decoders without HTTP, for tests and fuzzers. Not part of the public API.

use wink_core::{ModelErrorKind, Reply};

use crate::exchange::ReplyReader;
use crate::protocol::Protocol;
use crate::provider::Provider;
use crate::reply::Turn;

/// Decodes a response body for `model`, such as `openai:m`, that arrives in `chunks` after a
/// request with the output cap `cap`.
///
/// # Errors
///
/// Gives the kind of the fault and its detail.
pub fn decode<'a>(
    model: &str,
    cap: Option<u64>,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Reply, (ModelErrorKind, String)> {
    let (provider, _) =
        Provider::split(model).map_err(|e| (ModelErrorKind::BadRequest, e.to_string()))?;
    let protocol = match provider {
        Provider::OpenAi => Protocol::Responses,
        Provider::Anthropic => Protocol::Messages,
        _ => Protocol::Chat,
    };
    let mut reading = ReplyReader::new(protocol.decoder(Turn { model, cap, ..Turn::default() }));
    let pushed = chunks.into_iter().try_for_each(|chunk| reading.push(chunk));
    pushed.and_then(|()| reading.end(None, true)).map_err(|fault| (fault.kind, fault.detail))
}
