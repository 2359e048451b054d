//! From a source to a folder on this machine.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Weak};

use dashmap::DashMap;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use wink_core::Digest;
use wink_internal::git::{TRUSTED_BASE_FILE, keep_out_of_git, log_in};
use wink_internal::private::create_private_folder;

use super::{Source, copies, instructions};
use crate::{MailboxError, Result};

/// Enough history for `git log` and `git blame`.
const DEPTH: &str = "--depth=1000";

/// Makes a folder on this machine for each [`Source`]. Runs never write to one, so all runs of a source
/// share it. By default they are kept in `.wink/checkouts`.
#[derive(Clone, derive_more::Debug)]
pub struct Checkouts {
    pub(crate) root: PathBuf,
    /// A user and a password, by the repository's URL.
    #[debug(skip)]
    logins: HashMap<String, (String, String)>,
    fetching: Arc<DashMap<PathBuf, Weak<Mutex<()>>>>,
}

impl Default for Checkouts {
    fn default() -> Self {
        Self::new(".wink/checkouts")
    }
}

impl Checkouts {
    /// Keeps them in the folder `root`, which may be emptied while no run uses it.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), logins: HashMap::new(), fetching: Arc::default() }
    }

    /// Logs in as `user` to the repository at the HTTP `url`, and to no other. The password is written
    /// nowhere, so no run can read it.
    #[must_use]
    pub fn with_login(mut self, url: &str, user: &str, password: &str) -> Self {
        self.logins.insert(url.to_owned(), (user.to_owned(), password.to_owned()));
        self
    }

    /// The folder that has the files of `source`.
    ///
    /// # Errors
    ///
    /// Fails as [`Invalid`](MailboxError::Invalid) if `source` is malformed, and as
    /// [`Backend`](MailboxError::Backend) if it cannot be fetched or copied now.
    pub async fn folder(&self, source: &Source) -> Result<PathBuf> {
        // A source may have been written as JSON, so it is checked again.
        let made = match source {
            Source::Folder { path } => return Ok(path.clone()),
            Source::Git { url, commit, instructions } => {
                let mut commits = std::iter::once(commit).chain(instructions);
                commits.try_for_each(|commit| Source::git(url, commit).map(drop))?;
                let made = self.check_out(url, commit, instructions.as_deref()).await;
                made.map_err(|cause| format!("cannot check out {commit} of {url}: {cause}"))
            }
            Source::Copies { path, copies } => {
                copies::check(copies)?;
                let made = self.copy(path.clone(), copies.clone()).await;
                made.map_err(|cause| format!("cannot copy from {}: {cause}", path.display()))
            }
        };
        made.map_err(MailboxError::Backend)
    }

    async fn check_out(
        &self,
        url: &str,
        commit: &str,
        trusted: Option<&str>,
    ) -> io::Result<PathBuf> {
        let name_of = |commit| format!("{:.16}-{commit}", Digest::of(url));
        let Some(trusted) = trusted else {
            return self
                .make(&name_of(commit), |folder| self.fetch(folder, url, commit, None))
                .await;
        };
        let base = name_of(trusted);
        self.make(&base, |folder| self.fetch(folder, url, trusted, None)).await?;
        let fill = async |folder: PathBuf| {
            self.fetch(folder.clone(), url, commit, Some(trusted)).await?;
            instructions::replace(&folder, trusted).await?;
            tokio::fs::write(folder.join(TRUSTED_BASE_FILE), &base).await
        };
        self.make(&format!("{}-{trusted}", name_of(commit)), fill).await
    }

    async fn fetch(
        &self,
        folder: PathBuf,
        url: &str,
        commit: &str,
        trusted: Option<&str>,
    ) -> io::Result<()> {
        let format =
            if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        git(&folder, &["init", "--quiet", format]).await?;
        let mut fetch = command();
        if let Some((user, password)) = self.logins.get(url) {
            log_in(&mut fetch, url, user, password);
        }
        fetch.args(["fetch", "--quiet", DEPTH, "--", url, commit]).args(trusted);
        output(fetch, &folder, &[]).await?;
        git(&folder, &["checkout", "--quiet", "--detach", commit]).await
    }

    async fn copy(&self, path: PathBuf, copies: Vec<(PathBuf, PathBuf)>) -> io::Result<PathBuf> {
        let listed = spawn_blocking(move || copies::Listing::new(&path, &copies)).await??;
        let name = format!("copies-{:.32}", listed.digest);
        let fill = async |folder: PathBuf| {
            let copy = folder.clone();
            spawn_blocking(move || listed.write(&copy)).await??;
            // What git tracks shows in a workspace, even if it is ignored or has a private file's name.
            git(&folder, &["init", "--quiet"]).await?;
            git(&folder, &["add", "--force", "--all"]).await?;
            let author = [
                "-c",
                "user.name=wink",
                "-c",
                "user.email=wink@localhost",
                "-c",
                "commit.gpgSign=false",
            ];
            let commit = [
                "-c",
                "core.hooksPath=/dev/null",
                "commit",
                "--quiet",
                "--allow-empty",
                "-m",
                "Start",
            ];
            git(&folder, &[&author[..], &commit].concat()).await
        };
        self.make(&name, fill).await
    }

    /// The folder `name`. If it is missing, `fill` is given an empty one, which then takes its place.
    async fn make<F>(&self, name: &str, fill: impl FnOnce(PathBuf) -> F) -> io::Result<PathBuf>
    where
        F: Future<Output = io::Result<()>>,
    {
        let folder = std::path::absolute(self.root.join(name))?;
        let lock = self.lock_of(&folder);
        let _guard = lock.lock().await;
        if !folder.exists() {
            create_private_folder(&self.root)?;
            keep_out_of_git(&std::path::absolute(&self.root)?);
            let draft = tempfile::tempdir_in(&self.root)?;
            fill(draft.path().to_owned()).await?;
            // Another process may have been quicker.
            let moved = tokio::fs::rename(draft.path(), &folder).await;
            moved.or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
        }
        Ok(folder)
    }

    fn lock_of(&self, folder: &Path) -> Arc<Mutex<()>> {
        self.fetching.retain(|_, lock| lock.strong_count() > 0);
        let mut entry = self.fetching.entry(folder.to_owned()).or_default();
        let lock = entry.upgrade().unwrap_or_default();
        *entry = Arc::downgrade(&lock);
        lock
    }
}

/// git, which asks nobody, and runs no program that a URL names.
pub(super) fn command() -> std::process::Command {
    let mut git = std::process::Command::new("git");
    // Line endings must not depend on the machine, or a run could not move to another.
    git.args(["-c", "core.autocrlf=false"]).stdin(Stdio::null());
    git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git
}

async fn git(folder: &Path, args: &[&str]) -> io::Result<()> {
    let mut git = command();
    git.args(args);
    output(git, folder, &[]).await.map(drop)
}

/// What `git` prints in `folder`. It is given `input`, which must fit in a pipe.
pub(super) async fn output(
    git: std::process::Command,
    folder: &Path,
    input: &[u8],
) -> io::Result<Vec<u8>> {
    let mut git = Command::from(git);
    git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let started = git.current_dir(folder).kill_on_drop(true).spawn();
    let mut git = started.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    if let Some(mut stdin) = git.stdin.take() {
        stdin.write_all(input).await?;
    }
    let output = git.wait_with_output().await?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
}
