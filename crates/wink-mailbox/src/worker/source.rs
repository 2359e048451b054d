//! How a request names its files. The serde form is permanent.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{MailboxError, Result};

/// Where a worker finds a request's workspace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Source {
    /// A folder that every worker has at the same path.
    #[non_exhaustive]
    Folder {
        /// Its absolute path.
        path: PathBuf,
    },
    /// A commit, which each worker fetches with its own `git` and credentials.
    #[non_exhaustive]
    Git {
        /// The repository.
        url: String,
        /// The commit's full hash.
        commit: String,
    },
}

impl Source {
    /// The folder at `path`.
    ///
    /// # Errors
    ///
    /// Fails if `path` is empty, or relative while there is no current folder.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        let unusable = |cause| MailboxError::Invalid(format!("the workspace's path: {cause}"));
        Ok(Self::Folder { path: std::path::absolute(path).map_err(unusable)? })
    }

    /// `commit` of the repository at `url`.
    ///
    /// # Errors
    ///
    /// Fails unless `commit` is a full hash, which means the same files on every machine and day, or
    /// if `url` has a password or a token, which would be stored.
    pub fn git(url: impl Into<String>, commit: &str) -> Result<Self> {
        let url = url.into();
        let commit = commit.to_ascii_lowercase();
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let login = rest.split('/').next().and_then(|host| host.rsplit_once('@'));
        let fault = if ![40, 64].contains(&commit.len())
            || !commit.bytes().all(|b| b.is_ascii_hexdigit())
        {
            format!("{commit:?} is not a full commit hash: get one with `git rev-parse`")
        } else if login.is_some_and(|(login, _)| scheme != "ssh" || login.contains(':')) {
            "the git URL has a login, which would be stored with the request: leave it out, and \
             give the workers a credential helper"
                .to_owned()
        } else if url.is_empty() || url.starts_with('-') {
            format!("{url:?} is not a git URL")
        } else {
            return Ok(Self::Git { url, commit });
        };
        Err(MailboxError::Invalid(fault))
    }
}
