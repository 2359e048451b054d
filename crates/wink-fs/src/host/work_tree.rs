//! Asking git how a work tree differs from a commit, without writing to the repository.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::git::{self, Repository};
use crate::{MountOrigin, Workspace, artifacts, path};

impl Workspace {
    /// The tracked files of its mounts that differ from the commit that was checked out.
    pub fn modified_paths(&self) -> Vec<String> {
        let mounts = self.origin().mounts;
        mounts.iter().flat_map(|mount| in_mount(mount, false).unwrap_or_default()).collect()
    }
}

/// The workspace paths in `mount` that are untracked, or differ from its commit. A repository inside
/// it is one path.
pub(crate) fn uncommitted_paths(mount: &MountOrigin) -> io::Result<Vec<String>> {
    in_mount(mount, true)
}

/// The text that the commit of `mount` has for the host's `file`.
pub(crate) fn committed_text(mount: &MountOrigin, file: &Path) -> Option<String> {
    let (top, repository) = Repository::around(&mount.host_path)?;
    let name = path::normalize(file.strip_prefix(top).ok()?.to_str()?).ok()?;
    let commit = mount.commit().filter(|commit| git::is_object_id(commit))?;
    git::ask(top, Some(&repository), &["cat-file", "blob", &format!("{commit}:{name}")])
}

fn in_mount(mount: &MountOrigin, with_untracked: bool) -> io::Result<Vec<String>> {
    let Some(commit) = mount.commit() else { return Ok(Vec::new()) };
    let files = differing(&mount.host_path, commit, with_untracked)?;
    let paths = files.iter().filter_map(|file| file.strip_prefix(&mount.host_path).ok()?.to_str());
    Ok(paths.map(|rest| path::join(&mount.at, rest).trim_end_matches('/').to_owned()).collect())
}

fn differing(folder: &Path, commit: &str, with_untracked: bool) -> io::Result<Vec<PathBuf>> {
    let Some((top, repository)) = Repository::around(folder).filter(|_| git::is_object_id(commit))
    else {
        return Ok(Vec::new());
    };
    // `git diff` refreshes the index that it is given.
    let scratch = tempfile::tempdir()?;
    let index = scratch.path().join("index");
    repository.copy_index(&index)?;
    let filters = repository.filter_settings(top);
    let list = |args: &[&str]| {
        let mut git = git::command(top, &repository.own);
        git::unset(&mut git, &filters).env("GIT_INDEX_FILE", &index).arg("--literal-pathspecs");
        let listed = git::run(git.args(args).arg("--").arg(folder), &[])?;
        let listed = String::from_utf8_lossy(&listed);
        io::Result::Ok(listed.split_terminator('\0').map(str::to_owned).collect::<Vec<_>>())
    };
    let diff = ["diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--no-textconv"];
    // To look inside a submodule, git would run that one's filters.
    let mut names = list(&[&diff[..], &["--ignore-submodules=dirty", commit]].concat())?;
    if with_untracked {
        names.extend(without_installed(
            top,
            list(&["ls-files", "-z", "--others", "--exclude-standard"])?,
        ));
    }
    if with_untracked && top.join(".gitmodules").exists() {
        let entries = list(&["ls-files", "-z", "--stage"])?;
        let submodules =
            entries.iter().filter_map(|it| it.strip_prefix("160000 ")?.split_once('\t'));
        for (_, name) in submodules {
            let inner = top.join(name);
            if let Some(head) = Repository::at(&inner).and_then(|it| it.head())
                && !differing(&inner, &head, true).is_ok_and(|files| files.is_empty())
            {
                names.push(name.to_owned());
            }
        }
    }
    Ok(names.iter().map(|name| top.join(name)).collect())
}

/// Drops what was installed or built, though nothing tells git to ignore it.
fn without_installed(top: &Path, mut names: Vec<String>) -> Vec<String> {
    let is_marker = |it: &&Path| {
        [artifacts::VENV_TAG, artifacts::CACHE_TAG]
            .map(OsStr::new)
            .map(Some)
            .contains(&it.file_name())
    };
    let marked = names.iter().map(Path::new).filter(is_marker).filter_map(Path::parent);
    let mut marked: HashSet<_> =
        marked.filter(|it| it.parent().is_some()).map(Path::to_owned).collect();
    let folders: HashSet<_> = names.iter().flat_map(|name| path::above(name)).collect();
    marked.extend(
        folders.into_iter().filter(|it| artifacts::is_installed(top, it)).map(PathBuf::from),
    );
    names.retain(|name| !Path::new(name).ancestors().any(|folder| marked.contains(folder)));
    names
}

impl Repository {
    /// Copies the index, if there is one, with the time by which git tells what it must look at again.
    pub(crate) fn copy_index(&self, to: &Path) -> io::Result<()> {
        let Ok(about) = self.index_file().metadata() else { return Ok(()) };
        fs::copy(self.index_file(), to)?;
        fs::File::options().write(true).open(to)?.set_modified(about.modified()?)
    }
}
