//! From the string that names a model to a runner.

use wink_journal::StoreError;

use crate::StoreLocation;

/// A runner for the model that a string such as `ollama:qwen3` names, which journals to the
/// [default store](StoreLocation::from_env).
///
/// # Errors
///
/// Fails if the model's name or key is unusable, or the store cannot be opened.
pub fn runner(model: &str) -> Result<wink_runtime::Runner, SetupError> {
    let model = wink_adapters::model(model)?;
    Ok(wink_runtime::Runner::new(model, StoreLocation::from_env().open()?))
}

/// Why [`runner`] failed.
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
