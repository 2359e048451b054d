//! What a vendor's own commands may read of the host.

use std::env;
use std::path::{Path, PathBuf};

use super::Launch;

/// The home folder, the originals of the workspace, and the store.
pub(super) fn closed(launch: &Launch<'_>) -> Vec<PathBuf> {
    let all = env::home_dir().into_iter().chain(launch.originals.iter().cloned());
    all.filter_map(|path| path.canonicalize().ok()).filter(|path| path.parent().is_some()).collect()
}

/// What they need: the program itself, the toolchains on `PATH`, the run's private folders, and
/// what the author has named. Of a toolchain in a closed folder that is only its programs.
pub(super) fn open(launch: &Launch<'_>) -> Vec<PathBuf> {
    let closed = closed(launch);
    let holds_closed = |path: &Path| closed.iter().any(|it| it.starts_with(path));
    let program = launch.vendor.executable.canonicalize().ok();
    let package = program.as_deref().and_then(|program| {
        program.ancestors().find(|up| up.ends_with("node_modules")).or(program.parent())
    });
    let on_path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&on_path).filter(|folder| folder.is_absolute()).map(|folder| {
        let is_closed = closed.iter().any(|it| folder.starts_with(it));
        let above =
            folder.parent().filter(|up| !is_closed && folder.ends_with("bin") && !holds_closed(up));
        above.unwrap_or(&folder).to_owned()
    });
    let own = package.into_iter().chain([launch.home]).map(Path::to_owned);
    let all = on_path.chain(own).filter_map(|path| path.canonicalize().ok());
    let named = launch.vendor.commands.readable.iter().filter_map(|path| path.canonicalize().ok());
    all.filter(|path| !holds_closed(path)).chain(named).chain([launch.cwd.to_owned()]).collect()
}
