//! Workspace paths. Inside the crate a path is its names joined by `/`, and the root is empty.

use crate::FsErrorKind;

const MAX_PATH_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 255;

/// Puts a path as a caller wrote it into the crate's form. A leading `/` is the workspace's root.
pub(crate) fn normalize(path: &str) -> Result<String, FsErrorKind> {
    if path.len() > MAX_PATH_BYTES {
        return Err(FsErrorKind::InvalidPath);
    }
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop().ok_or(FsErrorKind::Outside)?,
            _ => names.push(check_name(name)?),
        }
    }
    Ok(names.join("/"))
}

pub(crate) fn check_name(name: &str) -> Result<&str, FsErrorKind> {
    // There these would name a parent, a drive, a stream, or a file by another spelling.
    let is_foreign = cfg!(windows) && (name.contains(['\\', ':']) || name.ends_with(['.', ' ']));
    if name.len() > MAX_NAME_BYTES || name.contains('\0') || is_foreign {
        Err(FsErrorKind::InvalidPath)
    } else if is_reserved(name) {
        Err(FsErrorKind::Protected)
    } else {
        Ok(name)
    }
}

/// Whether `name` is `.git` or `.wink`, in any spelling that some file system takes for them.
pub(crate) fn is_reserved(name: &str) -> bool {
    let name = name.trim_end_matches(['.', ' ']);
    [".git", "git~1", ".wink"].iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, name].join("/") }
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The folders that lead to `path`, from the outermost. The root is not among them.
#[cfg(feature = "host")]
pub(crate) fn above(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// What is left of `path` below `folder`, if it lies strictly below it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() {
        Some(rest).filter(|rest| !rest.is_empty())
    } else {
        rest.strip_prefix('/')
    }
}
