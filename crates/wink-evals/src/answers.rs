//! The places that hold a dataset's answers, which no run may see.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::process::Command;

use wink_fs::Workspace;
use wink_internal::git::repository_top;

use crate::Dataset;

/// Each run keeps its list of hidden paths, so a long one is paid for many times.
const MAX_HIDDEN: usize = 2000;

/// A dataset's file, and every sample's hidden files and solution.
pub(crate) struct Answers {
    paths: BTreeSet<PathBuf>,
    /// The tops of the git repositories that they lie in.
    repositories: BTreeSet<PathBuf>,
}

impl Answers {
    pub(crate) fn of(dataset: &Dataset) -> Self {
        let folders = dataset.samples().iter().flat_map(|it| [&it.hidden, &it.solution]);
        let paths = folders.flatten().chain(&dataset.answers);
        let paths: BTreeSet<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
        let repositories =
            paths.iter().filter_map(|path| repository_top(path)).map(Path::to_owned).collect();
        Self { paths, repositories }
    }

    /// Those that `files` would show.
    pub(crate) fn among(&self, files: &Workspace) -> Result<Vec<PathBuf>, String> {
        let origin = files.origin();
        let mounts = origin.mounts().iter().map(wink_fs::MountOrigin::host_path);
        limited(mounts.flat_map(|folder| self.below(folder)).cloned())
    }

    /// Those that a checkout of `commit` from `url` would have, now or in its history, each from the checkout's root. They are
    /// those that lie in a clone of the same repository. It asks git, and blocks.
    pub(crate) fn in_commit(&self, url: &str, commit: &str) -> Result<Vec<PathBuf>, String> {
        let mut found = Vec::new();
        for top in &self.repositories {
            let below = self.below(top).filter_map(|path| path.strip_prefix(top).ok());
            let paths =
                limited(below.filter(|path| path.file_name().is_some()).map(Path::to_owned))?;
            let mut log = git(top);
            log.args([
                "--literal-pathspecs",
                "log",
                "-z",
                "-m",
                "--full-history",
                "--no-renames",
                "--format=",
                "--name-only",
            ]);
            match output(log.args([commit, "--"]).args(&paths)) {
                Some(files) => {
                    let files = files.split(['\0', '\n']).map(Path::new);
                    let known: BTreeSet<_> = files.flat_map(Path::ancestors).collect();
                    found.extend(
                        paths.iter().filter(|path| known.contains(path.as_path())).cloned(),
                    );
                }
                // The clone may be behind the repository that it came from.
                None if has_remote(top, url) => found.extend(paths),
                None => {}
            }
        }
        Ok(found)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter()
    }

    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from = self.paths.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from.take_while(move |path| path.starts_with(folder))
    }

    /// Whether `folder` is one of them.
    pub(crate) fn has(&self, folder: &Path) -> bool {
        folder.canonicalize().is_ok_and(|folder| self.paths.contains(&folder))
    }
}

fn limited(paths: impl Iterator<Item = PathBuf>) -> Result<Vec<PathBuf>, String> {
    let paths: Vec<_> = paths.take(MAX_HIDDEN + 1).collect();
    if paths.len() > MAX_HIDDEN {
        return Err(format!(
            "the workspace holds over {MAX_HIDDEN} folders of hidden files and solutions: move them out of it"
        ));
    }
    Ok(paths)
}

fn git(top: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(top).env("GIT_NO_LAZY_FETCH", "1").env_remove("GIT_DIR");
    git
}

fn output(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

fn has_remote(top: &Path, url: &str) -> bool {
    // One repository has several URLs, as by HTTPS and by SSH.
    let plain = |url: &str| {
        let local = top.join(url.trim_start_matches("file://")).canonicalize();
        let url = local.map_or_else(|_| url.to_lowercase(), |path| path.display().to_string());
        let url = url.rsplit_once("://").map_or(&*url, |it| it.1);
        let url = url.split_once('@').map_or(url, |it| it.1).replace(':', "/");
        url.trim_end_matches('/').trim_end_matches(".git").to_owned()
    };
    let remotes = output(git(top).args(["config", "--get-regexp", r"^remote\..*\.url$"]));
    let remotes = remotes.unwrap_or_default();
    remotes
        .lines()
        .filter_map(|line| line.split_once(' '))
        .any(|(_, known)| plain(known) == plain(url))
}
