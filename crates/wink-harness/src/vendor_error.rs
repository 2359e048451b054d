//! Why a vendor cannot be set up.

use std::path::PathBuf;

/// A vendor that cannot be set up. It names the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{vendor}`: {kind}")]
#[non_exhaustive]
pub struct VendorError {
    /// The name that the builder was given.
    pub vendor: String,
    /// What is wrong.
    pub kind: VendorErrorKind,
}

/// The causes of a [`VendorError`]. A base URL may hold a secret, so none of them repeats it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VendorErrorKind {
    /// The name has no vendor's prefix, or nothing after it.
    #[error(
        "write `claude-code:MODEL`, `codex:MODEL`, `opencode:MODEL`, `copilot:MODEL` or \
         `acp:COMMAND`"
    )]
    Name,
    /// An `acp:` command cannot be split into words.
    #[error("the command has an open quote: close it")]
    OpenQuote,
    /// The program is not installed.
    #[error("`{}` was not found: {remedy}", .program.display())]
    NotInstalled {
        /// Its name or path.
        program: PathBuf,
        /// How to install it.
        remedy: &'static str,
    },
    /// The variable that was named for the key is empty.
    #[error("{0} is not set: put the key in it")]
    EmptyKeyVariable(String),
    /// There is no key, server or login. This variable would do.
    #[error("set {0}, or ask for your login")]
    NoCredentials(&'static str),
    /// The user has not logged in to the program. This says how to.
    #[error("there is no login to use: {0}")]
    NoLogin(&'static str),
    /// The program is not one that wink knows how to give a base URL.
    #[error("wink cannot give this program a base URL: set it in its own way")]
    UrlNotSupported,
    /// The base URL is not one of HTTP.
    #[error("the base URL is malformed: give one such as `https://host/v1`")]
    MalformedUrl,
    /// The base URL may hold a secret, and would be stored with the run.
    #[error("the base URL has a login or a query: remove it, and give a key")]
    SecretInUrl,
}
