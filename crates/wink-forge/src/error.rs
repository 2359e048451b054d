//! Why a request to a forge failed. No message holds the token.

use std::time::Duration;

/// Why a forge could not be set up or asked. `request` is always a method and a URL.
///
/// A write that failed with a [transient](Self::is_transient) error may still have taken effect.
/// Look for its result before you repeat it.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ForgeError {
    /// A setting or an argument cannot be used.
    #[error("{what} {problem}")]
    Invalid {
        /// The setting or argument.
        what: String,
        /// What is wrong with it, and the remedy.
        problem: String,
    },
    /// The token works, but Gitea does not show it whether a user can write.
    #[error(
        "the forge's token may not ask who can write to {repository}: make its user an \
         administrator of the repository and a member of each team that can write to it, and let \
         it read the organisation"
    )]
    UnknownAccess {
        /// The repository's full name.
        repository: String,
    },
    /// No complete answer came.
    #[error("{request} got no answer: {cause}; check the forge's URL and that it is up")]
    Unreachable {
        /// What was asked.
        request: String,
        /// What went wrong.
        cause: String,
    },
    /// The token has made too many requests.
    #[error("{request} met the forge's rate limit: try again in {} s", wait.as_secs())]
    RateLimited {
        /// What was asked.
        request: String,
        /// How long the forge asks to be left alone.
        wait: Duration,
    },
    /// The forge answered with an error or a redirect.
    #[error("{request} was answered with {status}: {message}{}", remedy(*status))]
    Status {
        /// What was asked.
        request: String,
        /// The HTTP status.
        status: u16,
        /// What the forge said, cut short.
        message: String,
    },
    /// The answer is not what this kind of forge sends.
    #[error("{request} has an unexpected answer: {problem}; check the forge's kind and API URL")]
    Malformed {
        /// What was asked.
        request: String,
        /// What is wrong with the answer.
        problem: String,
    },
    /// The answer is too large to be read.
    #[error("the answer to {request} is over the limit of {limit}: use a smaller one")]
    TooLarge {
        /// What was asked.
        request: String,
        /// The limit, with its unit.
        limit: String,
    },
}

impl ForgeError {
    pub(crate) fn invalid(what: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { what: what.into(), problem: problem.into() }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::RateLimited { .. })
            || matches!(self.status(), Some(408 | 500 | 502..))
    }

    /// Whether [`Forge::can_write`](crate::Forge::can_write) failed only because the token cannot see
    /// that user's access. Other requests still work, and so may the same one for another user.
    pub fn is_unknown_access(&self) -> bool {
        matches!(self, Self::UnknownAccess { .. })
    }

    /// How long the forge asked to wait before the next request.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { wait, .. } => Some(*wait),
            _ => None,
        }
    }

    /// The HTTP status, if this is a [`Status`](Self::Status).
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Status { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the forge answered with `status`, and its message holds the lower-case `words`.
    pub(crate) fn says(&self, status: u16, words: &str) -> bool {
        matches!(self, Self::Status { status: given, message, .. }
            if *given == status && message.to_lowercase().contains(words))
    }
}

fn remedy(status: u16) -> &'static str {
    match status {
        300..=399 => "; redirects are not followed, so give the repository's present URL",
        401 => "; check that the token is right and has not expired",
        403 => "; check the token's scopes and its user's access to the repository",
        404 => "; check that it exists and that the token may see it",
        500.. => "; try again later",
        _ => "",
    }
}
