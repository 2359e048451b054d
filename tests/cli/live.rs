//! A `wink` process that a test watches while it runs, on a pipe or on a real terminal.

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_mins(1);

pub(crate) struct Live {
    child: Child,
    keyboard: Option<File>,
    output: Receiver<Vec<u8>>,
    seen: Vec<u8>,
    /// How much of `seen` has been matched.
    cursor: usize,
}

impl Live {
    /// Starts `command` with stdout and stderr on one pipe.
    pub(crate) fn piped(mut command: Command) -> Self {
        let (reader, writer) = io::pipe().unwrap();
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        Self::watch(child, None, reader)
    }

    /// Starts `command` with all three streams on a new terminal.
    pub(crate) fn on_terminal(mut command: Command) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
        let stream = || Stdio::from(terminal.try_clone().unwrap());
        let child = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
        let master = File::from(master);
        Self::watch(child, Some(master.try_clone().unwrap()), master)
    }

    fn watch(child: Child, keyboard: Option<File>, mut screen: impl Read + Send + 'static) -> Self {
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self { child, keyboard, output, seen: Vec::new(), cursor: 0 }
    }

    /// Waits until `text` is shown, after all that was waited for before.
    #[track_caller]
    pub(crate) fn shows(&mut self, text: &str) -> &mut Self {
        let started = Instant::now();
        loop {
            let mut unread = self.seen[self.cursor..].windows(text.len());
            if let Some(at) = unread.position(|window| window == text.as_bytes()) {
                self.cursor += at + text.len();
                return self;
            }
            match self.output.recv_timeout(PATIENCE.saturating_sub(started.elapsed())) {
                Ok(more) if started.elapsed() < PATIENCE => self.seen.extend(more),
                _ => panic!("no {text:?} in:\n{}", String::from_utf8_lossy(&self.seen)),
            }
        }
    }

    /// Waits for the end of the line, and returns what is left of it.
    pub(crate) fn rest_of_line(&mut self) -> String {
        let start = self.cursor;
        self.shows("\n");
        String::from_utf8_lossy(&self.seen[start..self.cursor - 1]).into_owned()
    }

    pub(crate) fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    /// Waits for the process to exit with `code`, and returns all that it showed.
    #[track_caller]
    pub(crate) fn exits(&mut self, code: i32) -> String {
        until(|| self.child.try_wait().unwrap().is_some());
        while let Ok(more) = self.output.recv_timeout(PATIENCE) {
            self.seen.extend(more);
        }
        let shown = String::from_utf8_lossy(&self.seen).into_owned();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{shown}");
        shown
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Waits for another process to bring about `condition`.
#[track_caller]
pub(crate) fn until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_micros(200));
    }
}
