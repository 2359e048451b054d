//! A file's settings, as the builder of a model or of a harness.

use wink_adapters::{HttpModel, HttpModelBuilder};
use wink_core::{Model, Profile};
#[cfg(feature = "harness")]
use wink_harness::{Vendor, VendorBuilder};

use crate::{AgentFile, Result};

impl AgentFile {
    /// Starts to configure the model `name` with the file's `[settings]`.
    /// A model of another provider than the file's gets none of its key, headers or body fields.
    ///
    /// # Errors
    ///
    /// Fails if they name a variable that is not set or a file that cannot be read, or the file
    /// [needs a harness](Self::check_own_loop).
    pub fn model_builder(&self, name: &str) -> Result<HttpModelBuilder> {
        self.check_own_loop()?;
        crate::providers::configured(name, Some(self), self.model().unwrap_or(name))
    }

    /// The profile of its runs on the model that it names.
    pub fn profile(&self) -> Profile {
        let of_model =
            || Some(HttpModel::builder(self.model()?).api_key("unused").build().ok()?.profile());
        self.document.settings.profile.or_else(of_model).unwrap_or_default()
    }

    /// Checks that it may run in wink's own loop.
    ///
    /// # Errors
    ///
    /// Fails if the file has a safeguard that only a vendor's harness can give.
    pub fn check_own_loop(&self) -> Result<()> {
        let message = "`[harness] domains` holds only on a vendor's harness, and would be ignored on \
    this model: remove it, or choose `claude-code:MODEL`";
        let domains = &self.document.harness.domains;
        if domains.is_empty() { Ok(()) } else { Err(self.source.error_somewhere(message)) }
    }

    /// Starts to configure the vendor's harness `name` with the file's `[harness]`, `[sandbox]` and
    /// skills.
    ///
    /// # Errors
    ///
    /// Fails if a skill can no longer be read.
    #[cfg(feature = "harness")]
    pub fn vendor_builder(&self, name: &str) -> Result<VendorBuilder> {
        self.vendor(name, crate::providers::takes_key_of(name, self.model().unwrap_or(name)))
    }

    #[cfg(feature = "harness")]
    pub(crate) fn vendor(&self, name: &str, takes_key: bool) -> Result<VendorBuilder> {
        let crate::document::Document { harness, sandbox, settings, .. } = &self.document;
        let mut vendor = Vendor::builder(name);
        vendor = settings
            .api_key_variable()
            .filter(|_| takes_key)
            .into_iter()
            .fold(vendor, VendorBuilder::api_key_env);
        vendor = harness.pass_env.iter().fold(vendor, |vendor, name| vendor.pass_env(name));
        vendor = harness.env.iter().fold(vendor, |vendor, (name, value)| vendor.env(name, value));
        vendor =
            harness.idle_seconds.iter().fold(vendor, |vendor, idle| vendor.idle_timeout(idle.0));
        vendor =
            self.document.skills(&self.source)?.into_iter().fold(vendor, VendorBuilder::skills);
        vendor = sandbox.shown_paths(&self.source).fold(vendor, VendorBuilder::readable);
        let vendor = vendor.network(sandbox.network).unconfined(sandbox.is_unconfined());
        Ok(vendor.domains(&harness.domains))
    }
}
