//! Why a server cannot start, or cannot do one piece of its work.

use std::time::Duration;

use wink_core::RunId;
use wink_delivery::DeliveryError;
use wink_forge::ForgeError;
use wink_journal::StoreError;
use wink_launch::LaunchError;
use wink_mailbox::MailboxError;
use wink_runtime::{DecideError, PerformError, ReadError};

/// Why a [`Server`](crate::Server) refused, or failed. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The configuration has a mistake.
    #[error("{place}: {problem}")]
    Config {
        /// The file, and its line or key.
        place: String,
        /// The mistake, and its remedy.
        problem: String,
    },
    /// What was asked cannot be done, as the message says.
    #[error("{0}")]
    Refused(String),
    /// The configuration has nothing of this name.
    #[error("this server has no {kind} {name:?}; it has {}", listed(known))]
    Unknown {
        /// What was looked for, such as `job`.
        kind: &'static str,
        /// Its name.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// A delivery has failed, and was left undone.
    #[error("run {run} was not delivered: {reason}")]
    Undelivered {
        /// Its run.
        run: RunId,
        /// Its last failure.
        reason: String,
    },
    /// An agent, a run, the store or a queue cannot be used.
    #[error(transparent)]
    Launch(#[from] LaunchError),
    /// The forge refused a request, or could not be reached.
    #[error(transparent)]
    Forge(#[from] ForgeError),
    /// A delivery was not finished.
    #[error(transparent)]
    Delivery(#[from] DeliveryError),
    /// A notice did not reach its receiver.
    #[error("the notice `{name}` was not sent: {cause}")]
    Notice {
        /// Its name in the configuration.
        name: String,
        /// What happened.
        cause: String,
    },
}

fn listed(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

impl ServeError {
    /// Whether the same work may succeed later, with nothing mended meanwhile.
    pub(crate) fn is_transient(&self) -> bool {
        match self {
            Self::Launch(
                LaunchError::Read(error)
                | LaunchError::Decide(DecideError::Read(error))
                | LaunchError::Perform(PerformError::Read(error)),
            ) => matches!(error, ReadError::Store(error) if error.is_transient()),
            Self::Launch(LaunchError::Mailbox(error)) => !matches!(error, MailboxError::Invalid(_)),
            Self::Launch(LaunchError::Perform(PerformError::Busy(_))) | Self::Notice { .. } => true,
            Self::Forge(error) => error.is_transient(),
            Self::Delivery(error) => error.is_transient(),
            _ => false,
        }
    }

    /// How long the forge has asked us to wait.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Forge(error) => error.retry_after(),
            Self::Delivery(error) => error.retry_after(),
            _ => None,
        }
    }
}

macro_rules! through_launch {
    ($($error:ty),*) => {$(
        impl From<$error> for ServeError {
            fn from(error: $error) -> Self {
                Self::Launch(error.into())
            }
        }
    )*};
}

through_launch!(MailboxError, ReadError, StoreError, std::io::Error);
