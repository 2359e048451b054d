//! Telling dependencies and generated code from private files, by their names and their contents.

use std::fs::{self, Metadata};
use std::path::Path;

use wink_internal::redact::shapes;

use crate::artifacts::{CACHE_TAG, VENV_TAG};

const DEPENDENCIES: &str = "node_modules bower_components jspm_packages .yarn vendor deps Pods \
    Carthage __pypackages__ site-packages .eggs .dart_tool .pixi";
const BUILD_OUTPUT: &str = "build _build dist out target obj gen generated __generated__ \
    .svelte-kit .nuxt .astro egg-info dist-info";

/// The extensions of source code, and of what compilers make.
const CODE: &str = "py pyi pyx pxd pyd so dylib a o rlib node wasm js mjs cjs jsx ts mts cts tsx map \
    css vue svelte go rs c cc cpp cxx h hh hpp inc java kt scala jar cs rb php ex erl swift zig hs ml \
    proto pb graphql mo lock sum";
const BUILD_FILES: &str = "Makefile configure package-lock.json pnpm-lock.yaml go.work";

/// Code with one of these words in its name is somebody's own settings.
const PRIVATE_WORDS: &str = "local private secret secrets credential credentials creds password \
    passwords token tokens key keys apikey apikeys env settings config conf auth";

/// Credentials are kept in small files. Larger ones are bundles and binaries.
pub(in crate::mirror) const MAX_READ_BYTES: u64 = 256 << 10;

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn has(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

/// Whether `folder`, if it is ignored, holds installed packages.
pub(super) fn is_dependency(name: &str, folder: &Path) -> bool {
    lists(DEPENDENCIES, name) || has(folder, VENV_TAG) || has(folder, "conda-meta")
}

pub(super) fn is_build_cache(name: &str, folder: &Path) -> bool {
    name == "target" && has(folder, CACHE_TAG)
}

pub(super) fn is_build_output(name: &str) -> bool {
    lists(BUILD_OUTPUT, name) || lists("egg-info dist-info", extension(name))
}

pub(super) fn has_private_name(name: &str) -> bool {
    let name = name.to_lowercase();
    // Build systems generate `config.h`, and Protocol Buffers such files as `auth_pb2.py`.
    extension(&name) != "h"
        && !["_pb2", "_pb.", ".pb."].iter().any(|mark| name.contains(mark))
        && name.split(|c: char| !c.is_alphanumeric()).any(|word| lists(PRIVATE_WORDS, word))
}

/// Whether an ignored file is the work of a build, which it is said to be if `is_in_output`.
pub(super) fn is_generated(name: &str, file: &Path, about: &Metadata, is_in_output: bool) -> bool {
    let is_code = lists(CODE, extension(name)) || lists(BUILD_FILES, name) || name.contains(".so.");
    match (is_code, is_in_output) {
        (true, true) if has_private_name(name) => !holds(file, about, shapes::has_literal_secret),
        (true, true) => !holds_key(file, about),
        (false, false) => false,
        _ => !has_private_name(name) && !holds_secret(file, about),
    }
}

pub(in crate::mirror) fn holds_secret(file: &Path, about: &Metadata) -> bool {
    holds(file, about, shapes::has_secret)
}

pub(super) fn holds_key(file: &Path, about: &Metadata) -> bool {
    holds(file, about, shapes::has_key)
}

fn holds(file: &Path, about: &Metadata, is_secret: fn(&str) -> bool) -> bool {
    about.is_file()
        && about.len() <= MAX_READ_BYTES
        && fs::read(file)
            .is_ok_and(|it| !it.contains(&0) && is_secret(&String::from_utf8_lossy(&it)))
}
