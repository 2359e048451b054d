//! A mount as its author describes it.

use std::path::{Path, PathBuf};

use super::git::Repository;
use crate::{MountError, MountOrigin, path};

/// A host folder or file to show in a workspace.
///
/// A glob is matched against the path from the mount and against the bare name. `*` crosses
/// slashes, and a glob that matches a folder covers all that is in it.
///
/// ```
/// use wink_fs::{Mount, Workspace};
///
/// let sources = Mount::new("src").at("code").include("*.rs").exclude("generated");
/// let workspace = Workspace::builder().mount(sources).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Mount {
    host_path: PathBuf,
    at: Option<String>,
    include: Vec<String>,
    exclude: Vec<String>,
    max_bytes: Option<u64>,
}

impl Mount {
    /// Shows `host_path` under its last name. `.` and `..` have none, and go at the root.
    pub fn new(host_path: impl Into<PathBuf>) -> Self {
        let host_path = host_path.into();
        Self { host_path, at: None, include: Vec::new(), exclude: Vec::new(), max_bytes: None }
    }

    /// Shows it at `path` instead; `/` is the root. A file keeps its name if `path` ends in `/`.
    pub fn at(mut self, path: impl Into<String>) -> Self {
        self.at = Some(path.into());
        self
    }

    /// Shows only the files that match this glob or another included one.
    pub fn include(mut self, glob: impl Into<String>) -> Self {
        self.include.push(glob.into());
        self
    }

    /// Leaves out what matches this glob, even if it is included.
    pub fn exclude(mut self, glob: impl Into<String>) -> Self {
        self.exclude.push(glob.into());
        self
    }

    /// Caps the total size of the distinct host files that the workspace and its forks may load.
    /// A file that would pass the cap is listed, but can be neither read nor searched.
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.max_bytes = Some(bytes);
        self
    }

    pub(super) fn resolve(self) -> Result<MountOrigin, MountError> {
        let host_path = canonical(&self.host_path)?;
        let file = host_path.is_file();
        let unsuitable =
            |reason| Err(MountError::Unsuitable { path: self.host_path.clone(), reason });
        let Some(text) = host_path.to_str() else { return unsuitable("its path is not UTF-8") };
        if !file && !host_path.is_dir() {
            return unsuitable("it is neither a file nor a folder");
        }
        if path::is_reserved(path::name(text)) || text.contains("/.git/") {
            return unsuitable("`.git` and `.wink` are protected");
        }
        let name = self.host_path.file_name().unwrap_or_default().to_string_lossy();
        let given = self.at.as_deref().unwrap_or(&name);
        let mut at = path::normalize(given).map_err(|kind| MountError::BadPlace(kind.at(given)))?;
        if file && (at.is_empty() || given.ends_with('/')) {
            at = path::join(&at, &name);
        }
        let around = Repository::around(&host_path);
        let commit = around.as_ref().and_then(|(_, repository)| repository.head());
        let repository = around.map(|(top, _)| top.to_owned());
        let Self { include, exclude, max_bytes, .. } = self;
        Ok(MountOrigin { host_path, at, file, include, exclude, max_bytes, repository, commit })
    }
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf, MountError> {
    path.canonicalize().map_err(|cause| MountError::Unreachable { path: path.to_owned(), cause })
}
