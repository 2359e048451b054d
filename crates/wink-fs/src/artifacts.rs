//! The usual names of what tools leave in a project.

use std::path::Path;

/// Bytecode and tools' caches, in the form of `.gitignore`. Unless git tracks them, they are ignored.
pub(crate) const TOOL_CACHES: &str = "\
__pycache__/
*.py[co]
.pytest_cache/
.mypy_cache/
.ruff_cache/
.hypothesis/
.coverage
.coverage.*
.tox/
.nox/
.eslintcache
*.tsbuildinfo
.nyc_output/
.parcel-cache/
.turbo/
.gradle/
*.class
";

/// Tools such as Cargo, pytest and mypy put this file in their caches.
pub(crate) const CACHE_TAG: &str = "CACHEDIR.TAG";
/// The file that makes a folder a Python virtual environment.
pub(crate) const VENV_TAG: &str = "pyvenv.cfg";

/// Whether the folder `path` below `root` holds installed packages, in any project. Tests may have a
/// `node_modules` of their own, which lacks the hidden records that package managers keep.
pub(crate) fn is_installed(root: &Path, path: &str) -> bool {
    let has_records = || {
        let mut entries = root.join(path).read_dir().into_iter().flatten().flatten();
        entries.any(|it| it.file_name().as_encoded_bytes().starts_with(b"."))
    };
    path == "node_modules"
        || path.ends_with(".egg-info")
        || path.ends_with("/node_modules") && has_records()
}
