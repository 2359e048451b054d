//! The folders that a worker lets requests name.

use std::path::{Component, Path, PathBuf};

use super::{JobError, Source};

/// Folders that are not allowed just for lying in one that is.
const PRIVATE: [&str; 8] =
    [".wink", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".config", ".docker"];

/// The current folder, and those that a worker has been [given](super::Worker::allow_folder).
#[derive(Clone, Debug, Default)]
pub struct AllowedFolders(pub(super) Vec<PathBuf>);

impl AllowedFolders {
    /// Checks `source`, as the worker will.
    ///
    /// # Errors
    ///
    /// Fails if it names a place on this machine that lies in none of the folders.
    pub fn check(&self, source: &Source) -> Result<(), JobError> {
        check(source, &self.0)
    }
}

fn check(source: &Source, allowed: &[PathBuf]) -> Result<(), JobError> {
    let path = match source {
        Source::Folder { path } if path.ends_with(".git") => {
            return Err(JobError::reject(format!("give the work tree of {}", path.display())));
        }
        Source::Folder { path } | Source::Copies { path, .. } => path,
        Source::Git { url, .. } => match url.strip_prefix("file://") {
            // Git decodes it, and drops a host.
            Some(path) if path.contains('%') || !path.starts_with('/') => {
                return Err(JobError::reject(format!("give {url:?} as a plain path")));
            }
            Some(path) => Path::new(path),
            // As in git, a colon before any slash ends a scheme or a host.
            None if url.split('/').next().is_some_and(|start| start.contains(':')) => return Ok(()),
            None => Path::new(url),
        },
    };
    // What is missing may yet be mounted, so it is judged by the part that is there.
    let real = std::path::absolute(path)?.ancestors().find_map(|known| known.canonicalize().ok());
    let holds = |folder: PathBuf| {
        let rest = real.as_ref().and_then(|real| real.strip_prefix(folder).ok());
        rest.is_some_and(|rest| !rest.iter().any(|name| PRIVATE.iter().any(|it| name == *it)))
    };
    // A service that starts at the root has no folder of its own.
    let own = std::env::current_dir().ok().filter(|own| own.parent().is_some());
    if allowed.iter().chain(&own).filter_map(|folder| folder.canonicalize().ok()).any(holds) {
        return Ok(());
    }
    Err(JobError::reject(format!(
        "{} is outside the folders that this worker allows: start the worker with \
         `--allow-folder` for it",
        normalised(&std::path::absolute(path)?).display()
    )))
}

/// The absolute `path` without `..`. Links are not followed, since the sender may not know where they lead.
fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
