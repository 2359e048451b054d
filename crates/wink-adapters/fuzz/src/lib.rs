//! What must hold for every stream decoder, whatever a server sends.

use wink_adapters::fuzzing::decode;

/// Low enough for the seeds' token counts to fall on both sides of it.
const OUTPUT_CAP: Option<u64> = Some(16);

/// Decodes `body` for `model` whole, byte by byte, and in chunks of a size that varies with it.
///
/// # Panics
///
/// If the decoder does, or if the results differ.
pub fn check(model: &str, body: &[u8]) {
    let whole = decode(model, OUTPUT_CAP, [body]);
    for size in [1, 2 + body.len() % 97] {
        assert_eq!(decode(model, OUTPUT_CAP, body.chunks(size)), whole, "in chunks of {size}");
    }
}
