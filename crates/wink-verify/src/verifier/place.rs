//! The files that are verified, and how commands run on them.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use wink_fs::{EntryKind, Workspace};
use wink_internal::text::read_text;
use wink_tools::shell::{Invocation, Report, Shell, ShellError, Site, run_on_host};

const TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub(super) enum Location {
    Host(PathBuf),
    Sandbox(Box<(Shell, Site, Workspace)>),
}

/// `path` as it is written on any system, unless it may lead out of the root.
pub(super) fn within(path: &str) -> Option<String> {
    let path = path.trim().replace('\\', "/");
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    Path::new(&path).components().all(stays).then_some(path)
}

impl Location {
    /// Both streams are one, in the order of a terminal, so that neither pushes out the other's end.
    pub(super) async fn run(
        &self,
        line: &str,
        folder: &str,
        timeout: Option<Duration>,
    ) -> Result<Report, ShellError> {
        let line = &format!("exec 2>&1; {line}");
        match self {
            Self::Host(root) => {
                run_on_host(line, &root.join(folder), timeout.unwrap_or(TIMEOUT)).await
            }
            Self::Sandbox(sandbox) => {
                let (shell, site, workspace) = &**sandbox;
                let command = Invocation::new(["/bin/sh", "-c", line]).with_cwd(folder).checking();
                let command = timeout.into_iter().fold(command, Invocation::with_timeout);
                let mut report = shell.run(site, &workspace.fork(), command).await?;
                report.stdout = shell.redact(report.stdout);
                report.stderr = shell.redact(report.stderr);
                Ok(report)
            }
        }
    }

    /// Whether `path` is a folder, if it is there at all.
    pub(super) fn is_folder(&self, path: &str) -> Option<bool> {
        match self {
            Self::Host(root) => root.join(path).metadata().ok().map(|about| about.is_dir()),
            Self::Sandbox(it) => it.2.entry(path).ok().map(|it| it.kind() == EntryKind::Folder),
        }
    }

    pub(super) fn read(&self, path: &str) -> std::io::Result<String> {
        match self {
            // Opening a pipe would never return.
            Self::Host(root) if !root.join(path).is_file() => Err(ErrorKind::InvalidInput.into()),
            Self::Host(root) => File::open(root.join(path)).and_then(read_text),
            Self::Sandbox(it) => read_text(&*it.2.read(path).map_err(std::io::Error::other)?),
        }
    }
}
