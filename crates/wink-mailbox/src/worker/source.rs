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

    /// As [`git`](Self::git), for a full hash, a branch or a tag. For those two it asks the repository,
    /// which blocks, so that every attempt gets the commit that the name has now.
    ///
    /// # Errors
    ///
    /// Fails too if the repository cannot be reached, or has no one commit of that name.
    pub fn git_revision(url: &str, revision: &str) -> Result<Self> {
        Self::git(url, &"0".repeat(40))?;
        if let Ok(source) = Self::git(url, revision) {
            return Ok(source);
        }
        let invalid = |fault: String| {
            MailboxError::Invalid(format!("cannot look up {revision:?} in {url}: {fault}"))
        };
        let mut git = super::checkout::command();
        let output =
            git.args(["ls-remote", "--", url, revision, &format!("{revision}^{{}}")]).output();
        let output = output.map_err(|cause| invalid(format!("cannot run git: {cause}")))?;
        if !output.status.success() {
            return Err(invalid(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
        }
        let listed = String::from_utf8_lossy(&output.stdout);
        let hash = |name: String| {
            listed.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t'))
        };
        // An annotated tag is listed a second time, with its commit.
        let commit = |prefix| {
            hash(format!("{prefix}{revision}^{{}}")).or_else(|| hash(format!("{prefix}{revision}")))
        };
        let mut commits: Vec<_> =
            ["", "refs/heads/", "refs/tags/"].into_iter().filter_map(commit).collect();
        commits.dedup();
        match commits[..] {
            [commit] => Self::git(url, commit),
            [] => {
                Err(invalid("it is no branch or tag there, and not a full commit hash".to_owned()))
            }
            _ => Err(invalid(
                "it is both a branch and a tag: start it with refs/heads/ or refs/tags/".to_owned(),
            )),
        }
    }
}
