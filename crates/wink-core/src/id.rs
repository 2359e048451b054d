//! The identity of a run.

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const MAX_LEN: usize = 128;

/// The name of a run: 1 to 128 ASCII letters, digits, `.`, `_` or `-`, starting with a letter
/// or digit. That makes it safe as a file name, a URL segment and a shell word.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, derive_more::Display,
)]
#[serde(try_from = "String")]
#[display("{_0}")]
pub struct RunId(Arc<str>);

/// Text that cannot be a [`RunId`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a run id: use 1 to {MAX_LEN} letters, digits, `.`, `_` or `-`, \
     starting with a letter or digit"
)]
pub struct InvalidRunId(String);

impl RunId {
    /// A new id of 16 random hexadecimal digits.
    ///
    /// # Errors
    ///
    /// Fails if the operating system has no source of randomness.
    pub fn random() -> std::io::Result<Self> {
        let bits = getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self(format!("{bits:016x}").into()))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for RunId {
    type Err = InvalidRunId;

    fn from_str(text: &str) -> Result<Self, InvalidRunId> {
        let valid = text.len() <= MAX_LEN
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'));
        if valid { Ok(Self(text.into())) } else { Err(InvalidRunId(text.to_owned())) }
    }
}

impl TryFrom<String> for RunId {
    type Error = InvalidRunId;

    fn try_from(text: String) -> Result<Self, InvalidRunId> {
        text.parse()
    }
}

impl AsRef<str> for RunId {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}
