//! From a request's source to a folder on this machine.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Weak};

use dashmap::DashMap;
use tokio::process::Command;
use tokio::sync::Mutex;
use wink_core::Digest;
use wink_internal::git::keep_out_of_git;
use wink_internal::private::create_private_folder;

use super::{JobError, Source};

/// Enough history for `git log` and `git blame`.
const DEPTH: &str = "--depth=1000";

/// Runs never write to a checkout, so all runs of one commit share it.
#[derive(Debug)]
pub(super) struct Checkouts {
    root: PathBuf,
    fetching: DashMap<PathBuf, Weak<Mutex<()>>>,
}

impl Checkouts {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root, fetching: DashMap::new() }
    }

    pub(super) async fn folder(&self, source: &Source) -> Result<PathBuf, JobError> {
        let (url, commit) = match source {
            Source::Folder { path } => return Ok(path.clone()),
            Source::Git { url, commit } => (url, commit),
        };
        // It may have been written as JSON.
        Source::git(url, commit).map_err(JobError::reject)?;
        let name = format!("{:.16}-{commit}", Digest::of(url));
        let folder = std::path::absolute(self.root.join(name))?;
        let lock = self.lock_of(&folder);
        let _guard = lock.lock().await;
        if !folder.exists() {
            create_private_folder(&self.root)?;
            keep_out_of_git(&std::path::absolute(&self.root)?);
            let draft = tempfile::tempdir_in(&self.root)?;
            fetch(draft.path(), url, commit).await?;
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

async fn fetch(folder: &Path, url: &str, commit: &str) -> Result<(), JobError> {
    let git = async |args: &[&str]| {
        let mut git = Command::from(command());
        git.args(args).current_dir(folder);
        let said = match git.kill_on_drop(true).output().await {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => format!("cannot run git: {error}"),
        };
        Err(JobError::retry(format!("cannot check out {commit} of {url}: {said}")))
    };
    let format = if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    git(&["init", "--quiet", format]).await?;
    git(&["fetch", "--quiet", DEPTH, "--", url, commit]).await?;
    git(&["checkout", "--quiet", "--detach", commit]).await
}
