//! Finding a program, for a child that does not get our `PATH`.

use std::path::{Path, PathBuf};
use std::{env, io};

/// The absolute path of `program`. A bare name is looked up in `PATH`.
///
/// # Errors
///
/// Fails if it is not there.
pub fn find_program(program: &Path) -> io::Result<PathBuf> {
    if program.components().count() != 1 {
        return std::path::absolute(program);
    }
    let found = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file());
    let missing = || io::Error::other(format!("`{}` is not in PATH", program.display()));
    std::path::absolute(found.ok_or_else(missing)?)
}
