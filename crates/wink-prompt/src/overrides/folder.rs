//! Override files on disk, at `ROOT/<ns>/<key>/<tag>.json`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use wink_internal::text::{lock_folder, read_text, replace_file};

use super::{Edit, OverrideError, OverrideId, OverrideStore, Overrides, Result};

const OWN_ROOT: &str = ".wink/overrides";
/// Where the Python original keeps them. Version 0.9 adds this to an explicit root too.
const ORIGINAL_ROOT: &str = ".weakincentives/prompts/overrides";

/// A store of JSON files, under one or more roots. The first root that has a tag's file serves
/// reads and writes, and a new file goes under the first of all. Writers lock the file's folder.
#[derive(Clone, Debug)]
pub struct FolderOverrides {
    first: PathBuf,
    fallbacks: Vec<PathBuf>,
}

impl FolderOverrides {
    /// The store in `root`, or in `.weakincentives/prompts/overrides` beneath it.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let first = root.into();
        Self { fallbacks: vec![first.join(ORIGINAL_ROOT)], first }
    }

    /// The store in `.wink/overrides`, or else the Python original's, at the root of the git
    /// repository that holds `folder`, or in `folder` itself outside one.
    ///
    /// # Errors
    ///
    /// Fails if `folder` does not exist.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Self> {
        let given = folder.as_ref();
        let folder = given.canonicalize().map_err(|cause| failed("find", given, &cause))?;
        let top = wink_internal::git::repository_top(&folder).unwrap_or(&folder);
        Ok(Self { first: top.join(OWN_ROOT), fallbacks: vec![top.join(ORIGINAL_ROOT)] })
    }

    /// Also looks where `other` does, for a file that is not here.
    #[must_use]
    pub fn or(mut self, other: Self) -> Self {
        self.fallbacks.push(other.first);
        self.fallbacks.extend(other.fallbacks);
        self
    }

    /// The file that holds `id`, or would.
    pub fn path(&self, id: &OverrideId) -> PathBuf {
        let within = |root: &PathBuf| root.join(format!("{id}.json"));
        let mut paths = std::iter::once(&self.first).chain(&self.fallbacks).map(within);
        // One that cannot be examined is chosen, so that reading it says why.
        paths.find(|path| path.try_exists().unwrap_or(true)).unwrap_or_else(|| within(&self.first))
    }
}

impl OverrideStore for FolderOverrides {
    fn origin(&self, id: &OverrideId) -> String {
        self.path(id).display().to_string()
    }

    fn load(&self, id: &OverrideId) -> Result<Option<Overrides>> {
        read(id, &self.path(id))
    }

    fn update(&self, id: &OverrideId, edit: &mut Edit<'_>) -> Result<()> {
        let path = self.path(id);
        let _lock = lock_folder(&path).map_err(|cause| failed("write", &path, &cause))?;
        let stored = read(id, &path)?;
        let mut overrides =
            stored.clone().unwrap_or_else(|| Overrides::new(id, path.display().to_string()));
        edit(&mut overrides)?;
        if stored.as_ref() == Some(&overrides) {
            return Ok(());
        }
        replace_file(&path, &overrides.to_json()).map_err(|cause| failed("write", &path, &cause))
    }

    fn list(&self, tag: &str) -> Result<Vec<Overrides>> {
        let mut ids = BTreeMap::new();
        for root in std::iter::once(&self.first).chain(&self.fallbacks) {
            let is_visible = |entry: &DirEntry| {
                entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
            };
            let entries =
                WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_visible);
            for folder in
                entries.flatten().filter(|it| it.path().join(format!("{tag}.json")).is_file())
            {
                let relative = folder.path().strip_prefix(root).unwrap_or(root);
                let name = relative.to_string_lossy().replace('\\', "/");
                ids.extend(OverrideId::of_name(&name, tag).map(|id| (name, id)));
            }
        }
        ids.values().filter_map(|id| self.load(id).transpose()).collect()
    }

    /// Removes only the file that [`load`](Self::load) reads, which may uncover a later root's.
    fn delete(&self, id: &OverrideId) -> Result<()> {
        let path = self.path(id);
        let locked = fs::symlink_metadata(&path).and_then(|_| lock_folder(&path));
        match locked.and_then(|_lock| fs::remove_file(&path)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(failed("delete", &path, &cause))
            }
            _ => Ok(()),
        }
    }
}

fn failed(verb: &str, path: &Path, cause: &io::Error) -> OverrideError {
    OverrideError::new(path.display(), format!("cannot {verb} it: {cause}"))
}

fn read(id: &OverrideId, path: &Path) -> Result<Option<Overrides>> {
    match File::open(path).and_then(read_text) {
        Ok(text) => Overrides::parse(id, path.display().to_string(), &text).map(Some),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(failed("read", path, &cause)),
    }
}
