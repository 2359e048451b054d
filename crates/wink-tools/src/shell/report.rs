//! What came of a command, and the words for it.

use std::time::Duration;
use std::{fmt, io};

use wink_fs::MirrorError;

use crate::command::with_streams;

/// A command that began. It displays as a model is shown it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How it ended.
    pub ending: Ending,
    /// The head and the tail of its stdout.
    pub stdout: String,
    /// The head and the tail of its stderr.
    pub stderr: String,
    /// What the sandbox has to add, such as a host that it refused.
    pub notes: Vec<String>,
    /// The line of the setup that failed, if the report is of that line and the command did not run.
    pub failed_setup: Option<String>,
}

/// How a command ended. Only after [`Exited`](Self::Exited) are its changes staged.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// It exited with this code.
    Exited(i32),
    /// This signal killed it. Sandboxes report signal N as code 128 + N, so such a code counts.
    Killed(i32),
    /// It was killed after so long.
    TimedOut(Duration),
    /// It was killed for holding more than so many bytes.
    OverMemory(u64),
    /// It was killed for having more than so many processes and threads.
    OverProcesses(u32),
    /// It exited, but the workspace could not take its changes.
    #[non_exhaustive]
    Refused {
        /// Its exit code.
        code: i32,
        /// Why not.
        reason: String,
    },
}

impl Report {
    /// Colour codes and other controls for a terminal are dropped.
    pub(super) fn new(ending: Ending, stdout: &str, stderr: &str) -> Self {
        let [stdout, stderr] =
            [stdout, stderr].map(|text| anstream::adapter::strip_str(text).to_string());
        Self { ending, stdout, stderr, notes: Vec::new(), failed_setup: None }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut headline = match &self.ending {
            Ending::Exited(code) => format!("Exit code {code}."),
            Ending::Killed(9) => "Killed by signal 9, as when memory runs out.".to_owned(),
            Ending::Killed(signal) => format!("Killed by signal {signal}."),
            Ending::TimedOut(limit) => format!("The command timed out after {limit:?}."),
            Ending::OverMemory(bytes) => {
                format!("Killed for using over {} MiB of memory.", bytes >> 20)
            }
            Ending::OverProcesses(count) => {
                format!("Killed for having over {count} processes and threads.")
            }
            Ending::Refused { code, reason } => {
                format!("Exit code {code}, but {}.", reason.trim_end_matches('.'))
            }
        };
        if !matches!(self.ending, Ending::Exited(_)) {
            headline.push_str(" Its file changes were undone.");
        }
        f.write_str(&with_streams(headline, [("stdout", &self.stdout), ("stderr", &self.stderr)]))?;
        self.notes.iter().try_for_each(|note| write!(f, "\n[{note}]"))
    }
}

/// Why a command did not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ShellError {
    /// The sandbox does not work on this machine.
    #[error("there is no usable sandbox for commands ({cause}): {remedy}")]
    #[non_exhaustive]
    Unavailable {
        /// What came of trying it.
        cause: String,
        /// What to install or change.
        remedy: String,
    },
    /// A setting or the command is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The sandbox could not be set up for this command.
    #[error("the command did not start: {0}")]
    NotStarted(String),
    /// The workspace could not be copied.
    #[error(transparent)]
    Mirror(#[from] MirrorError),
}

impl ShellError {
    pub(super) fn lost<E>(_: E) -> Self {
        Self::NotStarted("the sandbox's code panicked".to_owned())
    }
}

impl From<io::Error> for ShellError {
    fn from(error: io::Error) -> Self {
        Self::NotStarted(error.to_string())
    }
}
