//! The usual names of what tools leave in a project.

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

/// Whether a folder called `name` holds installed packages, in any project.
pub(crate) fn is_always_installed(name: &str) -> bool {
    name == "node_modules" || name.ends_with(".egg-info")
}
