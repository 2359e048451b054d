//! Lines from stdin. Nothing is read until one is wanted, and giving up the wait loses none.

use std::io::{self, BufRead, IsTerminal, Read};

use rustix::termios::{QueueSelector, tcflush};
use tokio::task::{JoinHandle, spawn_blocking};
use wink_internal::text::read_text;

/// More than `read_text` takes, so that it refuses a line that never ends.
const MAX_BYTES: u64 = 17 << 20;

/// Whether a person can be asked.
pub(crate) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

#[derive(Debug, Default)]
pub(crate) struct Input(Option<JoinHandle<io::Result<Option<String>>>>);

impl Input {
    /// Forgets what has been typed on the terminal so far, whole lines or not.
    pub(crate) fn discard(&mut self) {
        // It fails only on a terminal that has gone, as the next read then does.
        _ = tcflush(io::stdin(), QueueSelector::IFlush);
        self.0.take_if(|read| read.is_finished());
    }

    /// The next line, without its ending. `None` is the end of input, or Ctrl-D.
    pub(crate) async fn line(&mut self) -> io::Result<Option<String>> {
        let line = self.0.get_or_insert_with(|| spawn_blocking(read_line)).await;
        self.0 = None;
        line?.map_err(|cause| io::Error::other(format!("cannot read a line of stdin: {cause}")))
    }
}

fn read_line() -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if io::stdin().lock().take(MAX_BYTES).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    Ok(Some(read_text(bytes.as_slice())?.trim_end_matches('\n').to_owned()))
}
