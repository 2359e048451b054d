//! From the string that names a model to a runner.

use wink_journal::StoreError;

use crate::StoreLocation;

/// A runner for the model that a string such as `ollama:qwen3` names, which journals to the
/// [default store](StoreLocation::from_env). With the `harness` feature, it may name a vendor's
/// harness, such as `codex:MODEL`.
///
/// # Errors
///
/// Fails if the model's name or key is unusable, or the store cannot be opened.
pub fn runner(model: &str) -> Result<wink_runtime::Runner, SetupError> {
    #[cfg(feature = "harness")]
    if wink_harness::Vendor::recognises(model) {
        let vendor = wink_harness::Vendor::builder(model).build()?;
        return Ok(wink_runtime::Runner::on_harness(vendor, StoreLocation::from_env().open()?));
    }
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
    /// The vendor's harness cannot be used.
    #[cfg(feature = "harness")]
    #[error(transparent)]
    Vendor(#[from] wink_harness::VendorError),
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] StoreError),
}
