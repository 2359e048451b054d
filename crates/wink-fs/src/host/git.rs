//! The little that is read from a git repository: from its own files, or by asking git.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{disk, preflight};
use crate::{ChangeSet, MountOrigin};

/// The git folders of one work tree.
#[derive(Debug)]
pub(crate) struct Repository {
    pub(crate) own: PathBuf,
    /// What linked work trees share. Otherwise it is the same as `own`.
    pub(crate) common: PathBuf,
}

impl Repository {
    /// The repository whose work tree starts exactly at `folder`.
    pub(super) fn at(folder: &Path) -> Option<Self> {
        let mut own = folder.join(".git");
        if !own.metadata().ok()?.is_dir() {
            own = folder.join(disk::text(&own)?.strip_prefix("gitdir:")?.trim());
        }
        let common = own.join(disk::text(&own.join("commondir")).unwrap_or_default().trim());
        Some(Self { own, common })
    }

    /// The nearest repository that holds `path`, and the top of its work tree.
    pub(crate) fn around(path: &Path) -> Option<(&Path, Self)> {
        path.ancestors().find_map(|folder| Some((folder, Self::at(folder)?)))
    }

    pub(crate) fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }

    pub(crate) fn index_file(&self) -> PathBuf {
        self.own.join("index")
    }

    /// The paths in the index, from the `top` of the work tree.
    pub(super) fn tracked(&self, top: &Path) -> BTreeSet<PathBuf> {
        let listed = ask(top, Some(self), &["ls-files", "-z"]).unwrap_or_default();
        listed.split_terminator('\0').map(PathBuf::from).collect()
    }

    /// The settings of its filters, such as `filter.lfs.clean`. They name programs that git runs on files.
    pub(super) fn filter_settings(&self, top: &Path) -> Vec<String> {
        let query = ["config", "--name-only", "--get-regexp", r"^filter\."];
        ask(top, Some(self), &query).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The commit that is checked out.
    pub(crate) fn head(&self) -> Option<String> {
        let head = disk::text(&self.own.join("HEAD"))?;
        let id = match head.trim().strip_prefix("ref: ") {
            Some(name) => disk::text(&self.common.join(name)).or_else(|| self.packed(name))?,
            None => head,
        };
        let id = id.trim();
        is_object_id(id).then(|| id.to_owned())
    }

    fn packed(&self, name: &str) -> Option<String> {
        let refs = disk::text(&self.common.join("packed-refs"))?;
        let mut refs = refs.lines().filter_map(|line| line.split_once(' '));
        refs.find(|(_, packed)| *packed == name).map(|(id, _)| id.to_owned())
    }
}

pub(super) fn is_object_id(id: &str) -> bool {
    matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// git, for the work tree `top` and the git folder `own`. It runs no hook, and asks no server.
pub(crate) fn command(top: &Path, own: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(top).env("GIT_WORK_TREE", top).env("GIT_DIR", own);
    git.env_remove("GIT_INDEX_FILE").env_remove("GIT_COMMON_DIR").env("GIT_NO_LAZY_FETCH", "1");
    git.env("GIT_ALLOW_PROTOCOL", "").arg("--no-pager");
    for setting in ["core.fsmonitor=", "core.hooksPath=/dev/null", "core.splitIndex=false"] {
        git.args(["-c", setting]);
    }
    git
}

/// Has `git` take each of `settings` as empty.
pub(super) fn unset<'a>(git: &'a mut Command, settings: &[String]) -> &'a mut Command {
    git.env("WINK_EMPTY", "")
        .args(settings.iter().map(|key| format!("--config-env={key}=WINK_EMPTY")))
}

/// What `git` prints when it is given `input`. If it fails, the error is what it said.
pub(crate) fn run(git: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    if !input.is_empty() {
        let mut file = tempfile::tempfile()?;
        file.write_all(input).and_then(|()| file.rewind())?;
        git.stdin(file);
    }
    let output =
        git.output().map_err(|cause| io::Error::other(format!("cannot run git: {cause}")))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
}

/// What git prints, if it is installed. Nothing that the repository's configuration names is run.
pub(crate) fn ask(top: &Path, repository: Option<&Repository>, args: &[&str]) -> Option<String> {
    let own = repository.map_or(Path::new("/dev/null"), |it| &it.own);
    Some(String::from_utf8_lossy(&run(command(top, own).args(args), &[]).ok()?).into_owned())
}

/// What git's configuration says of ignoring.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// The user's own ignore file.
    pub(crate) ignore_file: Option<PathBuf>,
    pub(super) folds_case: bool,
}

impl Settings {
    /// Those in the `repository` at `top`, or outside any.
    pub(crate) fn of(top: &Path, repository: Option<&Repository>) -> Self {
        let query =
            ["config", "-z", "--path", "--get-regexp", r"^core\.(excludesfile|ignorecase)$"];
        let listed = ask(top, repository, &query).unwrap_or_default();
        let get =
            |key: &str| listed.rsplit('\0').find_map(|it| it.strip_prefix(key)?.strip_prefix('\n'));
        Self {
            ignore_file: get("core.excludesfile")
                .map(PathBuf::from)
                .or_else(ignore::gitignore::gitconfig_excludes_path),
            folds_case: matches!(get("core.ignorecase"), Some("true" | "yes" | "on" | "1")),
        }
    }
}

/// The top of the repository that was around `mount`.
pub(super) fn top_of(mount: &MountOrigin) -> Option<&Path> {
    let path = mount.host_path.as_path();
    // A run of an earlier release has not recorded it.
    let around = || Repository::around(path).filter(|_| path.exists()).map(|(top, _)| top);
    mount.repository.as_deref().or_else(around)
}

/// Where the files of a change set lie.
pub(crate) enum Placement {
    /// In no repository.
    Outside,
    /// In one repository, at these paths from its top.
    Within(Vec<String>),
    /// Some in a repository that does not hold them all.
    Scattered,
}

impl Placement {
    pub(crate) fn of(changes: &ChangeSet) -> Self {
        let mounts = changes.origin.mounts.iter();
        let known = mounts.map(|mount| (mount.host_path.as_path(), top_of(mount)));
        let (known, mut tops): (HashMap<_, _>, _) = (known.collect(), BTreeSet::new());
        let paths = changes.files().map(|change| {
            let step = preflight::locate(&changes.origin, change).ok()?;
            let top = *known.get(step.top)?;
            tops.insert(top);
            Some(step.target.strip_prefix(top?).ok()?.to_str()?.to_owned())
        });
        let paths: Vec<_> = paths.collect();
        if tops.len() > 1 {
            return Self::Scattered;
        }
        paths.into_iter().collect::<Option<_>>().map_or(Self::Outside, Self::Within)
    }
}
