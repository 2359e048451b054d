//! Closing the user's home folder to a vendor's own commands.

use std::env;
use std::path::{Path, PathBuf};

use super::Launch;

/// The home folder, and what must stay open in it: the program itself, the folders of `PATH`, the
/// run's private folders, and what the author has named.
pub(super) fn closed(launch: &Launch<'_>) -> Option<(PathBuf, Vec<PathBuf>)> {
    let home = env::home_dir()?.canonicalize().ok().filter(|home| home.parent().is_some())?;
    let program = launch.vendor.executable.canonicalize().ok();
    let package = program.as_deref().and_then(|program| {
        program.ancestors().find(|up| up.ends_with("node_modules")).or(program.parent())
    });
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let named = on_path.iter().chain(&launch.vendor.commands.readable).map(PathBuf::as_path);
    let open =
        named.filter(|path| path.is_absolute()).chain(package).chain([launch.home, launch.cwd]);
    let open = open.filter_map(|path| Path::canonicalize(path).ok());
    let open = open.filter(|path| path.starts_with(&home) && *path != home).collect();
    Some((home, open))
}
