//! Keeping the digits of long numbers, which the SDK would round as it parses a message.

use std::borrow::Cow;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use wink_internal::numbers::quote_inexact_numbers;

/// The SDK has the same limit.
pub(crate) const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// `message`, with such numbers as strings if it is a call or a structured result.
pub(crate) fn keep(message: Vec<u8>) -> Vec<u8> {
    let Ok(Cow::Owned(quoted)) = str::from_utf8(&message).map(quote_inexact_numbers) else {
        return message;
    };
    let has_data = quoted.parse::<Value>().is_ok_and(|it| {
        !(it["params"]["arguments"].is_null() && it["result"]["structuredContent"].is_null())
    });
    if has_data { quoted.into_bytes() } else { message }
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
            let piece = if was_start && is_start { keep(piece) } else { piece };
            if writer.write_all(&piece).await.is_err() {
                break;
            }
        }
    });
    reader
}
