//! Copies of installed dependencies, where there is no overlay to show them.
//!
//! A repository or a command may have put a link anywhere, so none is followed on either side.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::process::geteuid;
use tokio::process::Command;
use wink_fs::Mirror;
use wink_internal::folders::remove_all;
use wink_internal::process::{self, Finished};

use crate::shell::execute::{IsUnwanted, TICK, block_on};
use crate::shell::invocation::within_workspace;
use crate::shell::{Result, ShellError};

/// The path of a cache in the workspace.
pub(in crate::shell) fn cache_name(cache: &Path) -> Result<String> {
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

/// Copies `source` to `name` in the mirror, without what is `masked`, unless that has files there.
pub(super) fn copy_in<'a>(
    source: &Path,
    name: &str,
    masked: impl IntoIterator<Item = &'a PathBuf>,
    mirror: &Mirror,
    is_unwanted: IsUnwanted<'_>,
) -> io::Result<()> {
    let target = mirror.path().join(name);
    let mut above = target.ancestors().skip(1).take_while(|folder| *folder != mirror.path());
    if above.any(|folder| folder.symlink_metadata().is_ok_and(|about| !about.is_dir())) {
        return Ok(());
    }
    // A folder that ignores its own contents shows as an empty one.
    _ = fs::remove_dir(&target);
    if target.symlink_metadata().is_ok() {
        return Ok(());
    }
    // Half a copy must never be taken for a whole one.
    let draft = tempfile::tempdir_in(mirror.scratch())?;
    let copy = draft.path().join("copy");
    copy_tree(source, &copy, is_unwanted)?;
    for inside in masked.into_iter().filter_map(|path| path.strip_prefix(name).ok()) {
        let place = copy.join(inside);
        if place
            .parent()
            .is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder))
        {
            remove_all(&place)?;
        }
    }
    fs::create_dir_all(target.parent().unwrap_or(mirror.path()))?;
    fs::rename(copy, &target)
}

/// Copies a file or a folder to `target`, where there is nothing yet, with its times.
pub(super) fn copy_tree(
    source: &Path,
    target: &Path,
    is_unwanted: IsUnwanted<'_>,
) -> io::Result<()> {
    let about = source.symlink_metadata()?;
    if about.is_file() {
        fs::copy(source, target)?;
        return fs::File::open(target)?.set_modified(about.modified()?);
    }
    run("cp", &["-a".as_ref(), source, target], is_unwanted)?;
    // For root `cp` keeps the owner, and a command has no privilege to write another's files.
    if geteuid().is_root() && about.uid() != 0 {
        run("chown", &["-Rh".as_ref(), "0:0".as_ref(), target], is_unwanted)?;
    }
    Ok(())
}

/// If `folder` is a virtual environment, makes its scripts and editable installs say `to` for `from`.
pub(super) fn relocate(folder: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let list = |folder: PathBuf| {
        let is_real = folder.canonicalize().is_ok_and(|real| real == folder);
        folder
            .read_dir()
            .into_iter()
            .filter(move |_| is_real)
            .flatten()
            .flatten()
            .map(|it| it.path())
    };
    let packages = list(folder.join("lib")).flat_map(|python| list(python.join("site-packages")));
    let is_small =
        |file: &PathBuf| file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() < 1 << 20);
    let files = list(folder.join("bin")).chain(packages).filter(is_small);
    let (from, to) = (from.as_os_str().as_bytes(), to.as_os_str().as_bytes());
    for file in files.filter(|_| folder.join("pyvenv.cfg").exists()) {
        let old = fs::read(&file)?;
        let (mut new, mut copied) = (Vec::new(), 0);
        for at in memchr::memmem::find_iter(&old, from).filter(|_| !old.contains(&0)) {
            new.extend([&old[copied..at], to].concat());
            copied = at + from.len();
        }
        if copied > 0 {
            fs::write(file, [&new, &old[copied..]].concat())?;
        }
    }
    Ok(())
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
