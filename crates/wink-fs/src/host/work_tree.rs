//! Asking git how a work tree differs from a commit, without writing to the repository.

use std::{fs, io};

use super::git::{self, Repository};
use crate::{MountOrigin, Workspace, artifacts, path};

impl Workspace {
    /// The tracked files of its mounts that differ from the commit that was checked out.
    pub fn modified_paths(&self) -> Vec<String> {
        let mounts = self.origin().mounts;
        mounts.iter().flat_map(|mount| differing(mount, false).unwrap_or_default()).collect()
    }
}

/// The workspace paths in `mount` that are untracked, or differ from its commit.
pub(crate) fn uncommitted_paths(mount: &MountOrigin) -> io::Result<Vec<String>> {
    differing(mount, true)
}

fn differing(mount: &MountOrigin, with_untracked: bool) -> io::Result<Vec<String>> {
    let commit = mount.commit().filter(|commit| git::is_object_id(commit));
    let Some((commit, (top, repository))) = commit.zip(Repository::around(&mount.host_path)) else {
        return Ok(Vec::new());
    };
    // `git diff` refreshes the index that it is given.
    let scratch = tempfile::tempdir()?;
    let index = scratch.path().join("index");
    repository.copy_index(&index)?;
    // A repository's own configuration can name programs that git runs to compare files.
    let query = ["config", "--name-only", "--get-regexp", r"^filter\."];
    let filters = git::ask(top, Some(&repository), &query).unwrap_or_default();
    let list = |args: &[&str]| {
        let mut git = git::command(top, &repository.own);
        git.env("GIT_INDEX_FILE", &index).env("WINK_EMPTY", "").arg("--literal-pathspecs");
        git.args(filters.lines().map(|key| format!("--config-env={key}=WINK_EMPTY")));
        let listed = git::run(git.args(args).arg("--").arg(&mount.host_path), &[])?;
        let listed = String::from_utf8_lossy(&listed);
        let paths = listed.split_terminator('\0').filter_map(|name| {
            let file = top.join(name);
            let rest = file.strip_prefix(&mount.host_path).ok()?.to_str()?;
            Some(path::join(&mount.at, rest).trim_end_matches('/').to_owned())
        });
        io::Result::Ok(paths.collect::<Vec<_>>())
    };
    let diff = ["diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv"];
    let mut paths = list(&[&diff[..], &["--ignore-submodules=all", commit]].concat())?;
    if with_untracked {
        let untracked = list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let is_own = |path: &String| !path.split('/').any(artifacts::is_always_installed);
        paths.extend(untracked.into_iter().filter(is_own));
    }
    Ok(paths)
}

impl Repository {
    /// Copies the index, if there is one, with the time by which git tells what it must look at again.
    pub(crate) fn copy_index(&self, to: &std::path::Path) -> io::Result<()> {
        let Ok(about) = self.index_file().metadata() else { return Ok(()) };
        fs::copy(self.index_file(), to)?;
        fs::File::options().write(true).open(to)?.set_modified(about.modified()?)
    }
}
