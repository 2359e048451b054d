//! Writing to stdout and stderr without ever waiting long for their reader.
//!
//! What a stream can take at once is written at once. For the rest it has a thread of its own. A write
//! waits a moment for that, so that output keeps its order and errors are reported, and is otherwise
//! left in a backlog.

use std::io::{self, ErrorKind, Write};
use std::os::fd::BorrowedFd;
use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::fs::{FileType, fstat};
use rustix::stdio::{stderr, stdout};

use crate::signals::{self, Signals};

/// How long a write waits for a reader that was keeping up.
const MAX_WAIT: Duration = Duration::from_millis(200);
/// How long a process that is ending waits for a reader that it need not outlast.
const FINAL_WAIT: Duration = Duration::from_secs(1);

static DEADLINE: OnceLock<Instant> = OnceLock::new();

pub(crate) static STDOUT: Stream = Stream::new(stdout(), || Box::new(io::stdout()), 256 << 20);
pub(crate) static STDERR: Stream = Stream::new(stderr(), || Box::new(io::stderr()), 4 << 20);

pub(crate) struct Stream {
    descriptor: BorrowedFd<'static>,
    /// Whether it is a file, which has no reader to wait for.
    is_file: OnceLock<bool>,
    open: fn() -> Box<dyn Write>,
    /// Past this backlog, what is written is dropped.
    max_bytes: usize,
    backlog: Mutex<Backlog>,
    changed: Condvar,
    started: Once,
}

struct Backlog {
    bytes: Vec<u8>,
    is_writing: bool,
    /// A write has timed out, and the reader has not caught up since.
    is_stalled: bool,
    error: Option<io::Error>,
}

impl Stream {
    const fn new(
        descriptor: BorrowedFd<'static>,
        open: fn() -> Box<dyn Write>,
        max_bytes: usize,
    ) -> Self {
        let backlog =
            Backlog { bytes: Vec::new(), is_writing: false, is_stalled: false, error: None };
        Self {
            descriptor,
            is_file: OnceLock::new(),
            open,
            max_bytes,
            backlog: Mutex::new(backlog),
            changed: Condvar::new(),
            started: Once::new(),
        }
    }

    /// An error may be that of an earlier write. A reader that has left is none.
    pub(crate) fn send(&'static self, mut bytes: &[u8]) -> io::Result<()> {
        let mut backlog = self.backlog.lock();
        if !backlog.is_writing && backlog.bytes.is_empty() {
            // After an error the thread tries again, and reports it.
            bytes = &bytes[self.write_at_once(bytes).unwrap_or(0)..];
            if bytes.is_empty() {
                return backlog.error.take().map_or(Ok(()), Err);
            }
        }
        self.started.call_once(|| drop(std::thread::spawn(|| self.serve())));
        if backlog.bytes.len() > self.max_bytes {
            return Err(io::Error::other("nobody is reading it"));
        }
        backlog.bytes.extend(bytes);
        let timeout = if backlog.is_stalled { Duration::ZERO } else { MAX_WAIT };
        drop(backlog);
        self.changed.notify_all();
        self.drain(timeout).map(drop)
    }

    /// Writes as much as needs no waiting for a reader, and says how much that was.
    fn write_at_once(&self, bytes: &[u8]) -> rustix::io::Result<usize> {
        let kind = || fstat(self.descriptor).map(|it| FileType::from_raw_mode(it.st_mode));
        if *self.is_file.get_or_init(|| kind() == Ok(FileType::RegularFile)) {
            return rustix::io::write(self.descriptor, bytes);
        }
        #[cfg(target_os = "linux")]
        {
            let (bytes, at_end) = ([io::IoSlice::new(bytes)], u64::MAX);
            let flags = rustix::io::ReadWriteFlags::NOWAIT;
            rustix::io::pwritev2(self.descriptor, &bytes, at_end, flags)
        }
        #[cfg(not(target_os = "linux"))]
        Ok(0)
    }

    /// Whether all was written within `timeout`.
    fn drain(&self, timeout: Duration) -> io::Result<bool> {
        let is_behind = |backlog: &mut Backlog| backlog.is_writing || !backlog.bytes.is_empty();
        let mut backlog = self.backlog.lock();
        self.changed.wait_while_for(&mut backlog, is_behind, timeout);
        backlog.is_stalled = is_behind(&mut backlog);
        backlog.error.take().map_or(Ok(!backlog.is_stalled), Err)
    }

    fn serve(&self) {
        let mut out = (self.open)();
        loop {
            let mut backlog = self.backlog.lock();
            self.changed.wait_while(&mut backlog, |backlog| backlog.bytes.is_empty());
            let bytes = std::mem::take(&mut backlog.bytes);
            backlog.is_writing = true;
            drop(backlog);
            let error = out.write_all(&bytes).and_then(|()| out.flush()).err();
            let mut backlog = self.backlog.lock();
            backlog.error =
                error.filter(|it| it.kind() != ErrorKind::BrokenPipe).or(backlog.error.take());
            backlog.is_writing = false;
            backlog.is_stalled &= !backlog.bytes.is_empty();
            self.changed.notify_all();
        }
    }
}

impl Write for &'static Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A log line that cannot be written has nowhere to be reported.
        _ = self.send(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Has the process wait for its readers no longer than `left`, which remains of a deadline.
pub(crate) fn give_up_after(left: Duration) {
    _ = Instant::now().checked_add(left).map(|at| DEADLINE.set(at));
}

impl Stream {
    /// Waits for the reader to take it all, and says whether it has. A signal or a run's deadline
    /// leaves it only a last moment.
    pub(crate) fn finish(&self) -> io::Result<bool> {
        if self.drain(Duration::ZERO)? {
            return Ok(true);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let mut signals = Signals::catch()?;
            while !signals::was_caught() && DEADLINE.get().is_none_or(|at| Instant::now() < *at) {
                if self.drain(Duration::from_millis(50))? {
                    return Ok(true);
                }
                _ = tokio::time::timeout(Duration::from_millis(1), signals.next()).await;
            }
            self.drain(FINAL_WAIT)
        })
    }
}
