//! Preparing a message for the SDK's parser, which would round long numbers, and drop a whole message for
//! half a character.

use std::borrow::Cow;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use wink_internal::numbers::quote_inexact_numbers;
use wink_internal::surrogates::mend;

/// The SDK has the same limit.
pub(crate) const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// `message` as whole characters, with such numbers as strings if it is a call or a structured result.
pub(crate) fn keep(message: &[u8]) -> Vec<u8> {
    let message = String::from_utf8_lossy(&mend(message)).into_owned();
    let Cow::Owned(quoted) = quote_inexact_numbers(&message) else { return message.into_bytes() };
    let has_data = quoted.parse::<Value>().is_ok_and(|it| {
        !(it["params"]["arguments"].is_null() && it["result"]["structuredContent"].is_null())
    });
    if has_data { quoted } else { message }.into_bytes()
}

/// The lines of `input`, each as [`keep`] gives it.
pub(crate) fn keeping(input: impl AsyncRead + Send + Unpin + 'static) -> DuplexStream {
    let ((mut writer, reader), mut input) = (tokio::io::duplex(64 << 10), BufReader::new(input));
    tokio::spawn(async move {
        let mut line = Vec::new();
        let mut is_start = true;
        while let Ok(1..) =
            (&mut input).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await
        {
            let piece = std::mem::take(&mut line);
            let was_start = std::mem::replace(&mut is_start, piece.ends_with(b"\n"));
            let piece = if was_start && is_start { keep(&piece) } else { piece };
            if writer.write_all(&piece).await.is_err() {
                break;
            }
        }
    });
    reader
}
