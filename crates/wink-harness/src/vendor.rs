//! A vendor's program, ready to be started for any number of runs.

use std::sync::Arc;

use wink_core::BoxError;
use wink_runtime::{Harness, HarnessSession, SessionConfig};

use crate::preflight;
use crate::programs::{self, Settings};
use crate::session::Session;

/// A vendor's program as a [`Harness`]. Each run gets a process of its own, with a private home
/// folder. Cloning is cheap.
///
/// ```no_run
/// let vendor = wink_harness::Vendor::builder("claude-code:claude-sonnet-5-5").login(true).build()?;
/// let runner = wink_runtime::Runner::on_harness(vendor, wink_journal::MemoryStore::new());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Vendor({:?})", self.0.name)]
pub struct Vendor(pub(crate) Arc<Settings>);

impl Vendor {
    /// Whether `name` begins with the prefix of a vendor.
    pub fn recognises(name: &str) -> bool {
        programs::split(name).is_some()
    }

    /// The server that it is to use in place of its own, if any.
    pub fn base_url(&self) -> Option<&str> {
        self.0.base_url.as_deref()
    }
}

impl Harness for Vendor {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn open(&self, config: SessionConfig<'_>) -> Result<Box<dyn HarnessSession>, BoxError> {
        preflight::check(&self.0, &config)?;
        Ok(Box::new(Session::new(Arc::clone(&self.0), &config)))
    }
}
