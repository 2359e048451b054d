//! The files that say what a project depends on, and telling when staged ones contradict what is
//! installed.

use std::path::Path;

use serde_json::Value;
use wink_fs::{ChangeSet, FileChange, Version};

/// The usual names of a folder of dependencies, and the files that say what belongs in it.
const ECOSYSTEMS: [(&str, &str); 6] = [
    (
        "node_modules .yarn",
        "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml \
         pnpm-workspace.yaml bun.lock bun.lockb",
    ),
    (
        ".venv venv site-packages __pypackages__ .tox .nox",
        "pyproject.toml setup.py setup.cfg requirements.txt uv.lock poetry.lock pdm.lock \
         pylock.toml Pipfile Pipfile.lock",
    ),
    ("vendor bundle .bundle", "Gemfile Gemfile.lock composer.json composer.lock go.mod go.sum"),
    ("deps", "mix.exs mix.lock"),
    ("Pods", "Podfile Podfile.lock"),
    // Cargo and Maven rebuild what no longer matches.
    ("target", ""),
];

/// What else decides the outcome of installing.
const OTHER_INPUTS: &str = "Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml go.work pom.xml \
    build.gradle build.gradle.kts .npmrc .yarnrc .yarnrc.yml .nvmrc uv.toml .python-version \
    .tool-versions constraints.txt";

fn is_among(names: &str, path: &str) -> bool {
    let is_list =
        path.contains("requirements") && Path::new(path).extension() == Some("txt".as_ref());
    let name = if is_list { "requirements.txt" } else { path.rsplit('/').next().unwrap_or(path) };
    names.split_whitespace().any(|known| known == name)
}

/// Whether `path` is one of the usual manifests and lockfiles.
pub(super) fn is_manifest(path: &str) -> bool {
    let is_patch = path.starts_with("patches/") || path.starts_with(".yarn/patches/");
    is_patch
        || ECOSYSTEMS.iter().map(|it| it.1).chain([OTHER_INPUTS]).any(|names| is_among(names, path))
}

/// The staged file, if any, that asks for other dependencies than the host's `folder` was filled for.
pub(super) fn contradiction<'a>(folder: &str, staged: &'a ChangeSet) -> Option<&'a str> {
    let is_its = |names: &str| names.split(' ').any(|name| Path::new(folder).ends_with(name));
    let own = ECOSYSTEMS.iter().find(|(names, _)| is_its(names));
    let ecosystems = own.map_or(&ECOSYSTEMS[..], std::slice::from_ref);
    let is_manifest = |path: &str| ecosystems.iter().any(|(_, names)| is_among(names, path));
    let mut manifests = staged.files().filter(|change| is_manifest(change.path()));
    manifests.find(|change| changes_dependencies(change)).map(FileChange::path)
}

/// A manifest also holds scripts, settings and a version, which leave its dependencies as they are.
fn changes_dependencies(change: &FileChange) -> bool {
    let keys = match change.path().rsplit('/').next() {
        Some("package.json") => {
            "/dependencies /devDependencies /optionalDependencies /peerDependencies \
            /overrides /resolutions /pnpm /workspaces"
        }
        Some("composer.json") => "/require /require-dev /repositories",
        Some("pyproject.toml") => {
            "/project/dependencies /project/optional-dependencies /project/requires-python \
            /dependency-groups /tool/uv /tool/pdm /tool/poetry/dependencies /tool/poetry/dev-dependencies /tool/poetry/group"
        }
        _ => return true,
    };
    let read = |version: Option<&Version>| {
        let text = wink_internal::text::read_text(version?.bytes()).ok()?;
        let manifest: Value = text.parse().ok().or_else(|| toml::from_str(&text).ok())?;
        Some(keys.split(' ').map(|key| manifest.pointer(key).cloned()).collect::<Vec<_>>())
    };
    read(change.before()).is_none_or(|before| Some(before) != read(change.after()))
}
