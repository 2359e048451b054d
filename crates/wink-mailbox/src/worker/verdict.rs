//! What becomes of a request, for each way in which an attempt can end.

use std::time::Duration;

use wink_core::RunId;
use wink_journal::StoreError;
use wink_runtime::{ErrorKind, ReadError, StartError, Summary};

use super::JobError;

/// When a run that someone else has, or should have, is looked at again.
pub(super) const SOON: Duration = Duration::from_secs(1);

pub(super) enum Verdict {
    /// The run has its result, good or bad, or waits for a person.
    Ended(Box<Summary>),
    /// Another attempt may do better.
    Retry(String, Option<Box<Summary>>),
    /// The provider is down or its quota is used up, which is no fault of the request.
    Postpone(String, Box<Summary>),
    /// Its agent has spent its limit for the day, which ends after this long.
    Park(Duration),
    /// None will until someone changes something.
    Dead(String, Option<Box<Summary>>),
    /// This was no attempt, and it is another worker's turn after this long.
    HandBack(Duration),
}

impl Verdict {
    pub(super) fn of(run: Box<Summary>) -> Self {
        use ErrorKind::{Auth, ContextOverflow, Interrupted, Provider, Quota, Store, Unavailable};
        if let Some(error) = run.error.as_ref().filter(|error| error.is_daily_limit()) {
            return Self::Park(error.retry_after_ms.map_or(SOON, Duration::from_millis));
        }
        match run.error.as_ref().map(|error| (error.kind, error.to_string())) {
            Some((Interrupted, _)) => Self::HandBack(Duration::ZERO),
            Some((Quota | Unavailable, why)) => Self::Postpone(why, run),
            Some((Auth | Store, why)) => Self::Retry(why, Some(run)),
            Some((ContextOverflow | Provider, why)) => Self::Dead(why, Some(run)),
            _ => Self::Ended(run),
        }
    }

    pub(super) fn failed(error: JobError, run: Option<Box<Summary>>) -> Self {
        if error.is_final {
            Self::Dead(error.message, run)
        } else {
            Self::Retry(error.message, run)
        }
    }

    pub(super) fn foreign(id: &RunId) -> Self {
        Self::Dead(format!("run `{id}` is another agent's: submit with another id"), None)
    }
}

impl From<JobError> for Verdict {
    fn from(error: JobError) -> Self {
        Self::failed(error, None)
    }
}

impl From<StartError> for Verdict {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Store(StoreError::Exists(_) | StoreError::Fenced(_)) => {
                Self::HandBack(SOON)
            }
            // Another machine, or a newer worker, may have what this one lacks.
            StartError::Store(_)
            | StartError::Workspace(_)
            | StartError::Resource(_)
            | StartError::Read(ReadError::NewerFormat { .. }) => {
                Self::Retry(error.to_string(), None)
            }
            _ => Self::Dead(error.to_string(), None),
        }
    }
}
