//! What commands get of the user's machine: toolchains, package caches, and network settings.

mod caches;
mod registries;
mod toolchains;

use std::env;
use std::path::{Path, PathBuf};

use wink_internal::text::{bytes_without_bom, with_line_feeds};

pub(super) use self::caches::PackageCache;
pub(super) use self::registries::Registries;
pub(super) use self::toolchains::Toolchains;

fn home() -> PathBuf {
    env::home_dir().filter(|home| home.is_absolute()).unwrap_or_else(|| "/nonexistent".into())
}

/// The folder that `variable` names, or else `usual` in the user's home.
pub(super) fn folder(variable: &str, usual: &str) -> PathBuf {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.unwrap_or_else(|| home().join(usual))
}

/// The text of `file`, which is empty if it cannot be read. A byte that is not UTF-8, or a line that a lone CR
/// ends, must hide neither a setting nor a secret.
fn text_in(file: &Path) -> String {
    let bytes = std::fs::read(file).unwrap_or_default();
    with_line_feeds(&String::from_utf8_lossy(bytes_without_bom(&bytes)))
}
