//! The settings that all deliveries share.

use std::sync::Arc;

use wink_core::RunId;
use wink_forge::Forge;
use wink_internal::redact::Redactor;
use wink_journal::Store;
use wink_runtime::HeldRun;

use crate::Result;
use crate::protected::Protection;

const MAX_FILES: usize = 200;
const MAX_BYTES: usize = 10 << 20;

/// Delivers the runs of one store to one repository. It is cheap to clone.
///
/// Each method that acts [holds](HeldRun) the run meanwhile. So of two processes that
/// deliver one run at once, the second gets a [transient](crate::DeliveryError::is_transient) error,
/// and finds the work done when it tries again.
#[derive(Clone, derive_more::Debug)]
#[must_use]
#[debug("Deliverer({:?})", self.forge)]
pub struct Deliverer {
    pub(crate) forge: Forge,
    pub(crate) store: Arc<dyn Store>,
    /// Knows the forge's token.
    pub(crate) token: Redactor,
    pub(crate) protection: Arc<Protection>,
    pub(crate) max_files: usize,
    pub(crate) max_bytes: usize,
    pub(crate) run_url: Option<String>,
    pub(crate) has_model_text_in_refusals: bool,
}

impl Deliverer {
    /// Delivers the runs of `store` to the repository of `forge`.
    pub fn new(forge: Forge, store: Arc<dyn Store>) -> Self {
        let mut token = Redactor::default();
        token.add(forge.git_login().1);
        let protection = Arc::default();
        Self {
            forge,
            store,
            token,
            protection,
            max_files: MAX_FILES,
            max_bytes: MAX_BYTES,
            run_url: None,
            has_model_text_in_refusals: true,
        }
    }

    /// Lets a pull request change the [protected](crate::PROTECTED_PATHS) files that match `globs`,
    /// which are written as in a `.gitignore` at the top of the repository. It replaces earlier globs.
    ///
    /// # Errors
    ///
    /// Fails if a glob is malformed.
    pub fn with_allowed_paths(
        self,
        globs: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        Ok(Self { protection: Arc::new(Protection::allowing(globs)?), ..self })
    }

    /// Sets how many files one commit may change, and how many bytes their new versions may have
    /// together. The defaults are 200 files and 10 MiB.
    pub fn with_limits(self, max_files: usize, max_bytes: usize) -> Self {
        Self { max_files, max_bytes, ..self }
    }

    /// Links each text to the run's page at `url`. Any `{run}` in it stands for the run's id.
    pub fn with_run_url(self, url: impl Into<String>) -> Self {
        Self { run_url: Some(url.into()), ..self }
    }

    /// Sets whether a comment that says why nothing was delivered has the model's answer, and the names of
    /// its files. By default it has. Turn that off if a person approves all that is published.
    pub fn with_model_text_in_refusals(self, has_model_text_in_refusals: bool) -> Self {
        Self { has_model_text_in_refusals, ..self }
    }

    /// A run is large, so it is boxed to keep the futures of callers small.
    pub(crate) async fn hold(&self, id: &RunId) -> Result<Box<HeldRun<'_>>> {
        Ok(Box::new(Box::pin(HeldRun::claim(&*self.store, id)).await?))
    }
}
