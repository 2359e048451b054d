//! A child's output, in bounded memory.

use std::collections::VecDeque;
use std::fmt;

use tokio::io::{AsyncRead, AsyncReadExt};

/// The head and the tail of a stream.
#[derive(Debug)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// How many bytes each end keeps.
    half: usize,
    dropped: u64,
}

impl Capture {
    /// Keeps at most `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), half: max_bytes / 2, dropped: 0 }
    }

    /// Reads `stream` to its end. What has been read is kept if this is dropped before then.
    pub async fn drain(&mut self, stream: Option<impl AsyncRead + Unpin>) {
        let Some(mut stream) = stream else { return };
        let mut buffer = vec![0; 16 << 10];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            let (head, rest) = buffer[..count].split_at(count.min(self.half - self.head.len()));
            self.head.extend(head);
            self.tail.extend(rest);
            let excess = self.tail.len().saturating_sub(self.half);
            self.tail.drain(..excess);
            self.dropped += excess as u64;
        }
    }
}

impl fmt::Display for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = self.head.clone();
        if self.dropped > 0 {
            let remedy = "To see them, ask for less.";
            let note =
                format!("\n[Output cut: {} bytes are left out here. {remedy}]\n", self.dropped);
            bytes.extend(note.as_bytes());
        }
        bytes.extend(&self.tail);
        f.write_str(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']))
    }
}
