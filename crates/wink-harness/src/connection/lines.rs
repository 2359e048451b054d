//! A program's output, as messages.

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;

use crate::{Result, errors};

pub(super) const EXITED: &str = "the program ended in the middle of its work.";
const MAX_LINE_BYTES: u64 = 64 << 20;

/// The next JSON object, and its size. `line` keeps what was read if this is dropped.
pub(super) async fn next_message(
    output: &mut BufReader<ChildStdout>,
    line: &mut Vec<u8>,
) -> Result<(Value, usize)> {
    loop {
        let room = MAX_LINE_BYTES.saturating_sub(line.len() as u64);
        _ = output.take(room).read_until(b'\n', line).await;
        if line.last() != Some(&b'\n') {
            return Err(match line.len() as u64 {
                MAX_LINE_BYTES.. => errors::bad_reply("it sent a message of over 64 MiB"),
                _ => errors::unavailable(EXITED),
            });
        }
        let line = std::mem::take(line);
        if let Ok(message @ Value::Object(_)) = serde_json::from_slice(&line) {
            return Ok((message, line.len()));
        }
    }
}
