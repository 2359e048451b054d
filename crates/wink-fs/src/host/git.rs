//! The little that is read from a git repository's own files.

use std::path::{Path, PathBuf};

use super::disk;

/// The git folders of one work tree.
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
