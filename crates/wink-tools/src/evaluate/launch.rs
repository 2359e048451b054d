//! Which program evaluates. This one is started again only if it has called `Evaluator::init`.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{env, thread};

use wink_internal::process::find_program;

use super::wire::GREETING;

const FLAG: &str = "--wink-evaluator";
const TIMEOUT: Duration = Duration::from_secs(10);
const REMEDY: &str = "call `Evaluator::init()` first thing in `main`, or name a program that does, \
    such as `wink` of this version, with `Evaluator::with_program` or `program` under `[evaluate]`";

static PREPARED: AtomicBool = AtomicBool::new(false);

pub(super) fn is_child() -> bool {
    env::args_os().skip(1).eq([FLAG])
}

pub(super) fn mark_prepared() {
    PREPARED.store(true, Ordering::Relaxed);
}

#[derive(Clone, Debug, Default)]
pub(super) struct Launcher {
    /// `None` for this program.
    program: Option<PathBuf>,
    has_greeted: Arc<AtomicBool>,
}

impl Launcher {
    pub(super) fn of(program: PathBuf) -> Self {
        Self { program: Some(program), has_greeted: Arc::default() }
    }

    pub(super) fn command(&self) -> Result<Command, String> {
        let mut command = Command::new(self.path().map_err(|error| self.refusal(&error))?);
        // In a group of its own, a terminal's Ctrl-C stops the run and does not fail the call.
        command.arg(FLAG).env_clear().process_group(0);
        Ok(command)
    }

    /// Starts a child to see that it greets, unless one already has.
    pub(super) fn check(&self) -> Result<(), String> {
        if !self.has_greeted.load(Ordering::Relaxed) {
            probe(self.command()?).map_err(|error| self.refusal(&error))?;
            self.has_greeted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn path(&self) -> io::Result<PathBuf> {
        match &self.program {
            // The child has no `PATH` in which the system could look.
            Some(program) => find_program(program),
            None if !PREPARED.load(Ordering::Relaxed) => {
                Err(io::Error::other("it has not called `Evaluator::init()`"))
            }
            // This is still the running program after a deploy has replaced its file.
            None if cfg!(target_os = "linux") => Ok("/proc/self/exe".into()),
            None => env::current_exe(),
        }
    }

    fn refusal(&self, cause: &io::Error) -> String {
        let named = self.program.as_ref().map(|program| format!("`{}`", program.display()));
        let program = named.as_deref().unwrap_or("this program");
        format!("`evaluate_python` cannot run its interpreter in {program} ({cause}): {REMEDY}")
    }
}

fn probe(mut command: Command) -> io::Result<()> {
    let (mut stdout, theirs) = io::pipe()?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut line = [0; GREETING.len()];
        _ = sender.send(stdout.read_exact(&mut line).is_ok() && line == GREETING);
    })?;
    let mut child = command.stdin(Stdio::null()).stdout(theirs).stderr(Stdio::null()).spawn()?;
    // It holds the pipe open, which would hide the child's exit.
    drop(command);
    let greeted = receiver.recv_timeout(TIMEOUT) == Ok(true);
    _ = child.kill();
    _ = child.wait();
    if greeted { Ok(()) } else { Err(io::Error::other("it did not answer as an evaluator")) }
}
