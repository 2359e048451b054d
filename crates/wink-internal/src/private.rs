//! Keeping what wink stores from other users.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

/// Makes `folder`, and any that are missing above it, so that only this user can enter them.
///
/// # Errors
///
/// Fails if one cannot be made.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    make_private(folder, true);
    Ok(())
}

/// Makes `file` so that only this user can read it, or takes the right to read from one that exists.
///
/// # Errors
///
/// Fails if its folder cannot be made.
pub fn create_private_file(file: &Path) -> io::Result<()> {
    file.parent().filter(|folder| !folder.exists()).map(create_private_folder).transpose()?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Whoever opens it next says best why it cannot be made.
    _ = options.write(true).create_new(true).open(file);
    make_private(file, false);
    Ok(())
}

/// Takes all rights from a group, or from others, that may not write. Those who may were let in on
/// purpose. It fails only for what is another user's, and so is theirs to decide.
#[cfg_attr(not(unix), expect(unused_variables, reason = "other systems have no such modes"))]
pub fn make_private(path: &Path, is_folder: bool) {
    #[cfg(unix)]
    if let Some(found) = path.metadata().ok().filter(|found| found.is_dir() == is_folder) {
        use std::os::unix::fs::PermissionsExt;

        let mode = found.permissions().mode();
        let closed: u32 = [0o070, 0o007].into_iter().filter(|who| mode & who & 0o022 == 0).sum();
        if mode & closed != 0 && (is_folder || found.is_file()) {
            _ = std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode & !closed));
        }
    }
}
