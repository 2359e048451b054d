//! Finding the program that a child is to run.

use std::path::{Path, PathBuf};
use std::{env, io};

use tokio::process::Command;

/// Runs `program` in `folder`, where a relative path to it starts too, unless it is a bare name.
///
/// # Errors
///
/// Fails if the current folder has gone.
pub fn command_in(folder: &Path, program: &Path) -> io::Result<Command> {
    let folder = std::path::absolute(Path::new(".").join(folder))?;
    let is_bare = program.components().count() == 1;
    let mut command = Command::new(if is_bare { program.to_owned() } else { folder.join(program) });
    command.current_dir(folder);
    Ok(command)
}

/// The absolute path of `program`, for a child without our `PATH`. A bare name is looked up there.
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
