//! What a vendor's own commands may read of the host.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use super::Launch;

/// The home folder, the originals of the workspace with their repositories, and the store.
pub(super) fn closed(launch: &Launch<'_>) -> Vec<PathBuf> {
    let whole =
        |path: &PathBuf| wink_internal::git::repository_top(path).unwrap_or(path).to_owned();
    let all = env::home_dir().into_iter().chain(launch.originals.iter().map(whole));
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
    let on_path =
        env::split_paths(&on_path).filter(|folder| folder.is_absolute()).flat_map(|folder| {
            let is_closed = closed.iter().any(|it| folder.starts_with(it));
            let links =
                is_closed.then(|| folder.read_dir().ok()).flatten().into_iter().flatten().flatten();
            let targets = links
                .filter(|it| it.path().is_symlink())
                .filter_map(|it| it.path().canonicalize().ok());
            let targets =
                targets.map(|it| it.parent().and_then(installation).unwrap_or(&it).to_owned());
            let above = folder
                .parent()
                .filter(|up| !is_closed && folder.ends_with("bin") && !holds_closed(up));
            targets
                .chain([installation(&folder).or(above).unwrap_or(&folder).to_owned()])
                .collect::<Vec<_>>()
        });
    let on_path = on_path.chain(rustup_home());
    let own = package.into_iter().chain([launch.home]).map(Path::to_owned);
    let all = on_path.chain(own).filter_map(|path| path.canonicalize().ok());
    let named = launch.vendor.commands.readable.iter().filter_map(|path| path.canonicalize().ok());
    all.filter(|path| !holds_closed(path)).chain(named).chain([launch.cwd.to_owned()]).collect()
}

/// What is [`closed`], as paths that have nothing [`open`] below them.
pub(super) fn closed_around_open(launch: &Launch<'_>) -> BTreeSet<PathBuf> {
    let mut pending = closed(launch);
    let open = open(launch);
    let mut found = BTreeSet::new();
    let all = pending.clone();
    pending.retain(|path| !all.iter().any(|other| other != path && path.starts_with(other)));
    while let Some(path) = pending.pop() {
        if open.contains(&path) || path.is_symlink() {
            continue;
        }
        if open.iter().any(|it| it.starts_with(&path)) {
            pending.extend(path.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
        } else {
            found.insert(path);
        }
    }
    found
}

/// The folder above `programs`, if they need it and it holds no credentials: that of a Python
/// environment, of a version manager's shims, or of a Node.
fn installation(programs: &Path) -> Option<&Path> {
    let is_whole = |above: &&Path| {
        programs.ends_with("shims")
            || ["pyvenv.cfg", "include/node"].iter().any(|it| above.join(it).exists())
    };
    programs.parent().filter(is_whole)
}

/// Where `cargo` finds its toolchains, which it would look for in the program's private home.
pub(crate) fn rustup_home() -> Option<PathBuf> {
    let named = env::var_os("RUSTUP_HOME").map(PathBuf::from);
    named.or_else(|| Some(env::home_dir()?.join(".rustup"))).filter(|folder| folder.is_dir())
}
