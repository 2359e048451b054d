//! The little that is read from a git repository's own files.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use gix_config::File as Config;
use gix_config::path::interpolate::Context;
use gix_hash::Kind as Hash;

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

    /// The paths in the index, from the top of the work tree.
    pub(super) fn tracked(&self) -> BTreeSet<PathBuf> {
        let format = self.config().and_then(|config| config.string("extensions.objectFormat"));
        let hash = if format.is_some_and(|it| it == "sha256") { Hash::Sha256 } else { Hash::Sha1 };
        let options = gix_index::decode::Options::default();
        let Ok(index) = gix_index::File::at(self.index_file(), hash, true, options) else {
            return BTreeSet::new();
        };
        index.entries().iter().map(|entry| entry.path(&index).to_string().into()).collect()
    }

    /// Its configuration, over that of the user and of the system.
    fn config(&self) -> Option<Config> {
        Config::from_git_dir(self.common.clone()).ok()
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

/// What git's configuration says of ignoring.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    /// The user's own ignore file.
    pub(super) ignore_file: Option<PathBuf>,
    pub(super) folds_case: bool,
}

impl Settings {
    /// Those in `repository`, or outside any.
    pub(super) fn of(repository: Option<&Repository>) -> Self {
        let config =
            repository.and_then(Repository::config).or_else(|| Config::from_globals().ok());
        let (config, home) = (config.unwrap_or_default(), std::env::home_dir());
        let ignore_file = if let Some(named) = config.path("core.excludesFile") {
            named.interpolate(Context { home_dir: home.as_deref(), ..Context::default() }).ok()
        } else {
            let folder = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
            folder
                .map(PathBuf::from)
                .or_else(|| Some(home?.join(".config")))
                .map(|it| it.join("git/ignore"))
        };
        Self {
            ignore_file,
            folds_case: matches!(config.boolean("core.ignoreCase"), Ok(Some(true))),
        }
    }
}

/// The path of each changed file from the top of the repository that holds them all, if one does.
pub(crate) fn paths_in_repository(changes: &ChangeSet) -> Option<Vec<String>> {
    let (mut tops, mut shared) = (HashMap::new(), None);
    let paths = changes.files().map(|change| {
        let step = preflight::locate(&changes.origin, change).ok()?;
        let around = || Repository::around(step.top).map(|(top, _)| top);
        let top = (*tops.entry(step.top).or_insert_with(around))?;
        let path = step.target.strip_prefix(top).ok()?.to_str()?;
        (*shared.get_or_insert(top) == top).then(|| path.to_owned())
    });
    paths.collect()
}
