//! What differs between operating systems: modes, links, and opening a file safely.

use std::path::Path;
use std::{fs, io};

#[cfg(unix)]
pub(super) use self::unix::*;
#[cfg(windows)]
pub(super) use self::windows::*;

#[cfg(unix)]
mod unix {
    use std::ffi::OsStr;
    use std::fs::{File, Metadata, Permissions};
    use std::io;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
    use std::path::Path;

    /// Opens `path` itself, without following a link or waiting on a pipe.
    pub(crate) fn open(path: &Path) -> io::Result<File> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
        File::options().read(true).custom_flags(flags).open(path)
    }

    pub(crate) fn is_executable(file: &Metadata) -> bool {
        file.mode() & 0o100 != 0
    }

    pub(crate) fn link(target: &[u8], path: &Path) -> io::Result<()> {
        symlink(OsStr::from_bytes(target), path)
    }

    /// Makes the file that is to replace `existing`. With `sets_mode` it follows `executable`.
    pub(crate) fn create(
        path: &Path,
        existing: Option<&Metadata>,
        executable: bool,
        sets_mode: bool,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<File> {
        // A new file gets what the umask allows. Any other stays private until it has its old mode.
        let initial = match existing {
            Some(_) => 0o600,
            None if executable => 0o777,
            None => 0o666,
        };
        let mut file = File::options().write(true).create_new(true).mode(initial).open(path)?;
        write(&mut file)?;
        if let Some(existing) = existing {
            // Only root may give a file away, and for anyone else it is usually theirs already.
            _ = fchown(&file, Some(existing.uid()), Some(existing.gid()));
            let mode = match existing.mode() & 0o7777 {
                mode if !sets_mode => mode,
                mode if executable => mode | 0o100 | (mode & 0o044) >> 2,
                mode => mode & !0o111,
            };
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(file)
    }
}

/// No file is executable there, and making a link takes a privilege.
#[cfg(windows)]
mod windows {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::Path;

    const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;

    pub(crate) fn open(path: &Path) -> io::Result<File> {
        File::options().read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)
    }

    pub(crate) fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn link(_: &[u8], _: &Path) -> io::Result<()> {
        Err(io::Error::other("links are not made on Windows"))
    }

    pub(crate) fn create(
        path: &Path,
        _: Option<&Metadata>,
        _: bool,
        _: bool,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<File> {
        let mut file = File::create_new(path)?;
        write(&mut file).map(|()| file)
    }
}

/// Moves `from` to `to`, where there must be nothing.
pub(super) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match rename_with(from, to, Rename::NoReplace)? {
        true => Ok(()),
        false if to.symlink_metadata().is_ok() => Err(io::ErrorKind::AlreadyExists.into()),
        false => fs::rename(from, to),
    }
}

/// Moves `from` to `to`, and says whether what was there is now at `from`.
pub(super) fn exchange(from: &Path, to: &Path) -> io::Result<bool> {
    Ok(rename_with(from, to, Rename::Exchange)? || fs::rename(from, to).map(|()| false)?)
}

#[derive(Clone, Copy)]
enum Rename {
    NoReplace,
    Exchange,
}

/// Gives `false`, having done nothing, where the file system has no such rename, as NFS.
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn rename_with(from: &Path, to: &Path, how: Rename) -> io::Result<bool> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;

    let flags = match how {
        Rename::NoReplace => RenameFlags::NOREPLACE,
        Rename::Exchange => RenameFlags::EXCHANGE,
    };
    match renameat_with(CWD, from, CWD, to, flags) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
#[expect(clippy::unnecessary_wraps, reason = "it stands in for one that can fail")]
fn rename_with(_: &Path, _: &Path, _: Rename) -> io::Result<bool> {
    Ok(false)
}
