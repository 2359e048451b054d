//! How the process ends.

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
