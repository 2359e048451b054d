//! The little that is read from a git repository: from its own files, or by asking git.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{disk, preflight};
use crate::ChangeSet;

/// The git folders of one work tree.
#[derive(Debug)]
pub(super) struct Repository {
    own: PathBuf,
    /// What linked work trees share. Otherwise it is the same as `own`.
    common: PathBuf,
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
    pub(super) fn around(path: &Path) -> Option<(&Path, Self)> {
        path.ancestors().find_map(|folder| Some((folder, Self::at(folder)?)))
    }

    pub(super) fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }

    pub(super) fn index_file(&self) -> PathBuf {
        self.own.join("index")
    }

    /// The paths in the index, from the `top` of the work tree.
    pub(super) fn tracked(&self, top: &Path) -> BTreeSet<PathBuf> {
        let listed = ask(top, Some(self), &["ls-files", "-z"]).unwrap_or_default();
        listed.split_terminator('\0').map(PathBuf::from).collect()
    }

    /// The commit that is checked out.
    pub(super) fn head(&self) -> Option<String> {
        let head = disk::text(&self.own.join("HEAD"))?;
        let id = match head.trim().strip_prefix("ref: ") {
            Some(name) => disk::text(&self.common.join(name)).or_else(|| self.packed(name))?,
            None => head,
        };
        let id = id.trim();
        let valid = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        valid.then(|| id.to_owned())
    }

    fn packed(&self, name: &str) -> Option<String> {
        let refs = disk::text(&self.common.join("packed-refs"))?;
        let mut refs = refs.lines().filter_map(|line| line.split_once(' '));
        refs.find(|(_, packed)| *packed == name).map(|(id, _)| id.to_owned())
    }
}

/// What git prints, if it is installed. Nothing that the repository's configuration names is run.
fn ask(top: &Path, repository: Option<&Repository>, args: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.arg("-C").arg(top).env("GIT_WORK_TREE", top);
    git.env("GIT_DIR", repository.map_or(Path::new("/dev/null"), |it| &it.own));
    git.env_remove("GIT_INDEX_FILE").env_remove("GIT_COMMON_DIR").env("GIT_NO_LAZY_FETCH", "1");
    git.env("GIT_ALLOW_PROTOCOL", "").args(["--no-pager", "-c", "core.fsmonitor="]);
    Some(String::from_utf8_lossy(&git.args(args).output().ok()?.stdout).into_owned())
}

/// What git's configuration says of ignoring.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    /// The user's own ignore file.
    pub(super) ignore_file: Option<PathBuf>,
    pub(super) folds_case: bool,
}

impl Settings {
    /// Those in the `repository` at `top`, or outside any.
    pub(super) fn of(top: &Path, repository: Option<&Repository>) -> Self {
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
        let known = changes.origin.mounts.iter().map(|mount| {
            let path = mount.host_path.as_path();
            // A run of an earlier release has not recorded it.
            let around = || Repository::around(path).filter(|_| path.exists()).map(|(top, _)| top);
            (path, mount.repository.as_deref().or_else(around))
        });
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
