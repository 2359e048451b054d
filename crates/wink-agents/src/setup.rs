//! From the strings that name a store and a model to the things themselves.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wink_journal::{MemoryStore, SqliteStore, Store, StoreError};

const DEFAULT_STORE: &str = ".wink/runs.db";

/// Where runs are kept: `memory`, or the path of a SQLite file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreLocation(PathBuf);

impl StoreLocation {
    /// The store that `location` names.
    pub fn new(location: impl Into<PathBuf>) -> Self {
        Self(location.into())
    }

    /// The store that `WINK_STORE` names, or else `.wink/runs.db` in the current folder.
    pub fn from_env() -> Self {
        let named = std::env::var_os("WINK_STORE").filter(|location| !location.is_empty());
        named.map_or_else(Self::default, Self::new)
    }

    /// Opens the store, creating it if it is missing.
    ///
    /// # Errors
    ///
    /// Fails on a URL, or a file that is not a usable store.
    pub fn open(&self) -> Result<Arc<dyn Store>, StoreError> {
        let Some(path) = self.path()? else { return Ok(Arc::new(MemoryStore::new())) };
        let store = SqliteStore::open(path)?;
        if path == Path::new(DEFAULT_STORE) {
            keep_out_of_git(path);
        }
        Ok(Arc::new(store))
    }

    /// Opens the store to read it. One that is missing is not created, and has no runs.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_existing(&self) -> Result<Arc<dyn Store>, StoreError> {
        match self.path()? {
            Some(path) if path.exists() => Ok(Arc::new(SqliteStore::open(path)?)),
            _ => Ok(Arc::new(MemoryStore::new())),
        }
    }

    fn path(&self) -> Result<Option<&Path>, StoreError> {
        match self.0.to_string_lossy().split_once("://") {
            // Only the scheme is shown, since the rest may hold a password.
            Some((scheme, _)) => Err(StoreError::Backend(format!(
                "there is no `{scheme}://` run store: give the path of a SQLite file, or `memory`"
            ))),
            None => Ok((self.0 != Path::new("memory")).then_some(&self.0)),
        }
    }
}

/// `.wink/runs.db` in the current folder.
impl Default for StoreLocation {
    fn default() -> Self {
        Self::new(DEFAULT_STORE)
    }
}

impl fmt::Display for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            Ok(_) => self.0.display().fmt(f),
            Err(_) => f.write_str("a URL"),
        }
    }
}

/// The default store appears inside the user's repository, where it should not show as a change.
/// This is a courtesy, so an existing file is left alone and a failure is no error.
fn keep_out_of_git(store: &Path) {
    if let Ok(mut file) = std::fs::File::create_new(store.with_file_name(".gitignore")) {
        _ = std::io::Write::write_all(&mut file, b"/runs.db*\n/.gitignore\n");
    }
}

/// A runner for the model that a string such as `ollama:qwen3` names, which journals to the
/// [default store](StoreLocation::from_env).
///
/// # Errors
///
/// Fails if the model's name or key is unusable, or the store cannot be opened.
#[cfg(feature = "http")]
pub fn runner(model: &str) -> Result<wink_runtime::Runner, SetupError> {
    let model = wink_adapters::model(model)?;
    Ok(wink_runtime::Runner::new(model, StoreLocation::from_env().open()?))
}

/// Why [`runner`] failed.
#[cfg(feature = "http")]
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The model cannot be used.
    #[error(transparent)]
    Model(#[from] wink_adapters::ConfigError),
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] StoreError),
}
