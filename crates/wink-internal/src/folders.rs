//! Removing what other programs have left on disk.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// A folder with a longer path is moved up before it is emptied. macOS allows 1,024 bytes.
const LONG_PATH: usize = 500;

/// Removes whatever is at `path`, even folders that a program has locked or nested without end.
/// `fs::remove_dir_all` would need a stack frame and an open file for each level.
///
/// # Errors
///
/// Fails if something in it cannot be removed.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(about) if about.is_dir() => {}
        Ok(_) => return fs::remove_file(path),
        Err(_) => return Ok(()),
    }
    let unlock = |folder: &Path| fs::set_permissions(folder, Permissions::from_mode(0o700));
    unlock(path)?;
    let mut pending = vec![path.to_owned()];
    let mut emptied = Vec::new();
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(&folder)?.collect::<io::Result<Vec<_>>>()? {
            let mut place = entry.path();
            if !entry.file_type()?.is_dir() {
                fs::remove_file(place)?;
                continue;
            }
            unlock(&place)?;
            if place.as_os_str().len() > LONG_PATH {
                place = tempfile::tempdir_in(path)?.keep();
                fs::rename(entry.path(), &place)?;
            }
            pending.push(place);
        }
        emptied.push(folder);
    }
    emptied.iter().rev().try_for_each(fs::remove_dir)
}
