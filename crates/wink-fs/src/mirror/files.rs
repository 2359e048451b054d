//! Single files, on their way to a folder in which programs work and back.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::{FileReader, Mode, Version};

/// `found` is what lies at `place`: a file or a link.
pub(super) fn read(place: &Path, found: &Metadata) -> io::Result<Version> {
    if found.is_symlink() {
        return Ok(Version::new(fs::read_link(place)?.into_os_string().into_vec(), Mode::Symlink));
    }
    let is_executable = found.permissions().mode() & 0o100 != 0;
    Ok(Version::new(fs::read(place)?, if is_executable { Mode::Executable } else { Mode::Regular }))
}

/// Writes `source` at `place`, where there is nothing now. Programs last saw `old` there.
pub(super) fn write(mut source: FileReader, place: &Path, old: Option<Metadata>) -> io::Result<()> {
    if source.mode() == Mode::Symlink {
        let mut target = Vec::new();
        source.read_to_end(&mut target)?;
        return symlink(OsStr::from_bytes(&target), place);
    }
    let mode = if source.mode() == Mode::Executable { 0o777 } else { 0o666 };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(place)?;
    let size = io::copy(&mut source, &mut file)?;
    file.set_modified(time_after(old.filter(|old| old.len() == size)))
}

/// Gives back to the owner what a program has taken away. `found` is a file or a folder.
pub(super) fn unlock(place: &Path, found: &Metadata) -> io::Result<()> {
    let mode = found.permissions().mode();
    let needed = if found.is_dir() { 0o700 } else { 0o400 };
    if mode & needed == needed {
        return Ok(());
    }
    fs::set_permissions(place, Permissions::from_mode(mode | needed))
}

/// The time of a file that replaces `twin`, of the same size.
///
/// Python takes a file of the same size and second for the one that it has compiled, so this may be
/// up to a second ahead. It is also finer than the file system's clock, so the next write changes it.
fn time_after(twin: Option<Metadata>) -> SystemTime {
    let now = SystemTime::now();
    let next = twin.and_then(|twin| u64::try_from(twin.mtime()).ok()?.checked_add(1));
    let next = next.and_then(|next| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(next)));
    next.filter(|next| (now..=now + Duration::from_secs(1)).contains(next)).unwrap_or(now)
}
