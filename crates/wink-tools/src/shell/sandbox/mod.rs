//! What confines a command.

pub(super) mod bubblewrap;
mod podman;
mod prelude;
mod reaper;
mod seccomp;
mod unconfined;

use std::process::Command;
use std::{fmt, io};

pub use self::bubblewrap::Bubblewrap;
pub use self::podman::Podman;
pub use self::unconfined::Unconfined;
use super::{Ending, Job};

/// A way to confine a command, by means of a program on the host. The [`Shell`](super::Shell)
/// runs that program, feeds its stdin, reads its output and keeps the time.
///
/// The methods are called on a thread that the command has to itself, and may block.
pub trait Sandbox: fmt::Debug + Send + Sync + 'static {
    /// The program that runs `job`, and exits with its code. Neither may outlive this process.
    ///
    /// # Errors
    ///
    /// Fails if the program is missing, or cannot meet the job's terms.
    fn command(&self, job: &Job<'_>) -> io::Result<Command>;

    /// Takes charge of that program, which has started as `pid` and leads a process group.
    ///
    /// # Errors
    ///
    /// Fails the command, and has the program killed.
    fn supervise(&self, job: &Job<'_>, pid: u32) -> io::Result<Box<dyn Supervisor>>;

    /// What to install or change where it does not work.
    fn remedy(&self) -> String;

    /// The same, given what it said as it failed.
    fn remedy_for(&self, _failure: &str) -> String {
        self.remedy()
    }

    /// Whether a command with no network can touch nothing outside the run.
    fn confines(&self) -> bool {
        true
    }

    /// Whether it mounts a job's [overlays](Job::overlays). Otherwise the workspace is copied for it.
    fn mounts_overlays(&self) -> bool {
        false
    }

    /// Whether its commands are the host's own programs, so that the user's toolchains work in it.
    fn runs_host_programs(&self) -> bool {
        false
    }
}

/// The hold on one running command. It is dropped once the sandbox's program has exited, and after
/// that no process of the command may be alive.
pub trait Supervisor: Send {
    /// Kills the command, so that the sandbox's program exits. It is called until that has happened.
    ///
    /// Spare the program itself. If a signal ends it, a process may be left, so the site is made
    /// afresh, without its build output.
    fn stop(&mut self);

    /// The limit that the command has passed, if any. It is asked every 20 ms, and need not answer
    /// for limits that the kernel holds.
    fn excess(&mut self) -> Option<Ending> {
        None
    }
}
