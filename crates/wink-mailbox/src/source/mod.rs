//! How a request names its files. The serde form is permanent.

mod checkout;
mod copies;
mod instructions;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::checkout::Checkouts;
use crate::{MailboxError, Result};

/// Where the workspace of a request, or of an eval's sample, is found.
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
        /// The commit whose `AGENTS.md` files [take the place](Source::with_instructions_from) of
        /// its own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        instructions: Option<String>,
    },
    /// Parts of a folder, copied into a new one as a Dockerfile's `COPY` would.
    #[non_exhaustive]
    Copies {
        /// The folder's absolute path.
        path: PathBuf,
        /// In order, a file or folder within it, and the path that it gets in the workspace.
        copies: Vec<(PathBuf, PathBuf)>,
    },
}

impl Source {
    /// The folder at `path`.
    ///
    /// # Errors
    ///
    /// Fails if `path` is empty, or relative while there is no current folder.
    pub fn folder(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::Folder { path: absolute(path.as_ref())? })
    }

    /// A workspace of `copies` from the folder at `path`: each a file or folder within it, and the path
    /// that it gets. A later one replaces the files of an earlier one.
    ///
    /// # Errors
    ///
    /// As for [`folder`](Self::folder), and if a copy has a path that is absolute or has `..`.
    pub fn copies(path: impl AsRef<Path>, copies: Vec<(PathBuf, PathBuf)>) -> Result<Self> {
        copies::check(&copies)?;
        Ok(Self::Copies { path: absolute(path.as_ref())?, copies })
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
            return Ok(Self::Git { url, commit, instructions: None });
        };
        Err(MailboxError::Invalid(fault))
    }

    /// This commit with the `AGENTS.md` files of the commit `trusted`, and none of its own. Use it for a
    /// branch under review, which must not instruct its reviewer. A sandbox's setup trusts that commit's
    /// manifests too, and not the branch's.
    ///
    /// # Errors
    ///
    /// Fails unless this is a commit, and `trusted` is a full hash.
    pub fn with_instructions_from(self, trusted: &str) -> Result<Self> {
        let Self::Git { url, commit, .. } = self else {
            return Err(MailboxError::Invalid("only a commit can take another's files".into()));
        };
        Self::git(&url, trusted)?;
        let instructions = Some(trusted.to_ascii_lowercase()).filter(|it| *it != commit);
        Ok(Self::Git { url, commit, instructions })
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
        let mut git = checkout::command();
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

fn absolute(path: &Path) -> Result<PathBuf> {
    let unusable = |cause| MailboxError::Invalid(format!("the workspace's path: {cause}"));
    std::path::absolute(path).map_err(unusable)
}
