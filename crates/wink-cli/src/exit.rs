//! How the process ends.

use std::error::Error;
use std::process::ExitCode;

use wink_agents::runtime::Status;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Exit {
    Success = 0,
    Failed = 1,
    /// Bad usage or a bad file.
    Usage = 2,
    Waiting = 3,
    Stopped = 4,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed => Self::Success,
            Status::Waiting => Self::Waiting,
            Status::Stopped => Self::Stopped,
            _ => Self::Failed,
        }
    }
}

/// A command that could not do its job. Any error or string converts to one, as bad usage.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
}

impl<E: Into<Box<dyn Error>>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { exit: Exit::Usage, message: error.into().to_string() }
    }
}
