//! Reading the host's files without following a link or waiting on a pipe.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::system;
use crate::{EntryKind, FileReader, FsErrorKind, Mode, Version};

/// Opens a regular file, and refuses whatever else may have taken its place.
pub(super) fn open(path: &Path) -> Result<FileReader, FsErrorKind> {
    let file = system::open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(FsErrorKind::Special);
    }
    let mode = if system::is_executable(&metadata) { Mode::Executable } else { Mode::Regular };
    Ok(FileReader::new(Box::new(file), metadata.len(), mode))
}

pub(super) fn link(path: &Path) -> Result<Version, FsErrorKind> {
    Ok(Version::new(fs::read_link(path)?.as_os_str().as_encoded_bytes(), Mode::Symlink))
}

/// One of git's text files, if it can be read.
pub(super) fn text(path: &Path) -> Option<String> {
    let version = open(path).ok()?.into_version().ok()?;
    Some(String::from_utf8_lossy(version.bytes()).into_owned())
}

/// What is at `path` itself, if anything.
pub(super) fn find(path: &Path) -> Result<Option<EntryKind>, FsErrorKind> {
    match path.symlink_metadata() {
        Ok(metadata) => kind(metadata.file_type()).map(Some).ok_or(FsErrorKind::Special),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn is_read_only(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.permissions().readonly())
}

/// Whether `path` exists only because its file system ignores letter case. Rules are written for
/// the name that a file really has, so another spelling would get past them.
pub(super) fn is_other_case(path: &Path) -> bool {
    let Some((folder, name)) = path.parent().zip(path.file_name()) else { return false };
    let text = name.to_string_lossy();
    let other = [text.to_uppercase(), text.to_lowercase()].into_iter().find(|other| *other != text);
    other.is_some_and(|other| folder.join(other).symlink_metadata().is_ok())
        && folder.read_dir().is_ok_and(|all| all.flatten().all(|entry| entry.file_name() != name))
}

pub(super) fn kind(file_type: FileType) -> Option<EntryKind> {
    let kinds = [
        (file_type.is_file(), EntryKind::File),
        (file_type.is_dir(), EntryKind::Folder),
        (file_type.is_symlink(), EntryKind::Link),
    ];
    kinds.into_iter().find_map(|(is, kind)| is.then_some(kind))
}

/// An absolute `path` with links resolved as far as it exists.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let resolve = |known: &Path| {
        let mut real = known.canonicalize().ok()?;
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

/// `folder` and all that is below it, parents first, each with whether it is a folder.
pub(super) fn tree(folder: &Path) -> io::Result<Vec<(PathBuf, bool)>> {
    let mut found = vec![(folder.to_owned(), true)];
    let mut next = 0;
    while let Some((path, is_folder)) = found.get(next) {
        if *is_folder {
            for entry in path.read_dir()? {
                let entry = entry?;
                found.push((entry.path(), entry.file_type()?.is_dir()));
            }
        }
        next += 1;
    }
    Ok(found)
}
