//! Copies of the host's build output.
//!
//! A repository or a command may have put a link anywhere, so none is followed on either side.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::process::geteuid;
use tokio::process::Command;
use wink_fs::{Mirror, Workspace};
use wink_internal::process::{self, Finished};

use super::execute::{IsUnwanted, TICK, block_on};
use super::invocation::within_workspace;
use super::{Result, ShellError};

/// The path of a cache in the workspace.
pub(super) fn name(cache: &Path) -> Result<String> {
    let name = within_workspace(cache).filter(|_| cache.is_relative() && !cache.starts_with("~"));
    let name = name.and_then(|name| name.into_os_string().into_string().ok());
    name.filter(|name| !name.is_empty()).ok_or_else(|| {
        ShellError::Invalid(format!(
            "the cache `{}` is not below the workspace's root: name a folder such as `target`, or \
             list it in `paths`",
            cache.display()
        ))
    })
}

/// Copies the cache `name` from the host, unless the host has none or the workspace has files there.
pub(super) fn copy(
    name: &str,
    workspace: &Workspace,
    mirror: &Mirror,
    is_unwanted: IsUnwanted<'_>,
) -> Result<()> {
    let Some(source) = on_host(name, workspace).filter(|source| source.exists()) else {
        return Ok(());
    };
    if source.canonicalize()? != source {
        let remedy = "take it out of `caches`, and list where it leads in `paths`";
        let fault = format!("the cache `{name}` is reached through a link: {remedy}");
        return Err(ShellError::Invalid(fault));
    }
    let target = mirror.path().join(name);
    let mut above = target.ancestors().skip(1).take_while(|folder| *folder != mirror.path());
    if above.any(|folder| folder.symlink_metadata().is_ok_and(|about| !about.is_dir())) {
        return Ok(());
    }
    // A cache that ignores its own contents shows as an empty folder.
    _ = fs::remove_dir(&target);
    if target.symlink_metadata().is_ok() {
        return Ok(());
    }
    let copied = || {
        // Half a cache must never be taken for a whole one.
        let draft = tempfile::tempdir_in(mirror.scratch())?;
        let copy = draft.path().join("cache");
        run("cp", &["-a".as_ref(), &source, &copy], is_unwanted)?;
        // For root `cp` keeps the owner, and a command has no privilege to write another's files.
        if geteuid().is_root() && source.metadata()?.uid() != 0 {
            run("chown", &["-Rh".as_ref(), "0:0".as_ref(), &copy], is_unwanted)?;
        }
        fs::create_dir_all(target.parent().unwrap_or(mirror.path()))?;
        fs::rename(copy, &target)
    };
    copied()
        .map_err(|cause| ShellError::NotStarted(format!("cannot copy the cache `{name}`: {cause}")))
}

fn on_host(name: &str, workspace: &Workspace) -> Option<PathBuf> {
    let origin = workspace.origin();
    let holders = origin.mounts().iter().filter_map(|mount| {
        let rest = Path::new(name).strip_prefix(mount.at()).ok()?;
        Some((mount.at().len(), mount.host_path().join(rest)))
    });
    holders.max().map(|(_, path)| path)
}

fn run(program: &str, args: &[&Path], is_unwanted: IsUnwanted<'_>) -> io::Result<()> {
    let mut command = Command::new(program);
    command.args(args);
    let cancelled = async |_| {
        while !is_unwanted() {
            tokio::time::sleep(TICK).await;
        }
    };
    let Finished { status, stderr, .. } =
        block_on(process::run(command, &[], [0, 1024], cancelled))?;
    match status {
        Some(status) if status.success() => Ok(()),
        _ => Err(io::Error::other(stderr.to_string())),
    }
}
