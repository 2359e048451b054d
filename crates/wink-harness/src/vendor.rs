//! A vendor's program, ready to be started for any number of runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use wink_internal::redact::Redactor;
use wink_runtime::{Harness, HarnessSession, SessionConfig};
use wink_tools::Skills;

use crate::programs::{self, Program};
use crate::session::Session;
use crate::{VendorBuilder, capability};

/// A vendor's program as a [`Harness`]. Each run gets a process of its own, with a private home
/// folder. Cloning is cheap.
#[derive(Clone)]
pub struct Vendor(pub(crate) Arc<Settings>);

pub(crate) struct Settings {
    pub(crate) name: String,
    pub(crate) program: &'static Program,
    pub(crate) executable: PathBuf,
    /// Those of an `acp:` command.
    pub(crate) args: Vec<String>,
    pub(crate) model: String,
    pub(crate) base_url: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) uses_login: bool,
    /// The user's file that holds the login, if it is to be used and there is one.
    pub(crate) login_file: Option<PathBuf>,
    pub(crate) env: BTreeMap<String, OsString>,
    pub(crate) secrets: Redactor,
    pub(crate) commands: Commands,
    pub(crate) skills: Option<Skills>,
    pub(crate) idle_timeout: Duration,
}

/// How the vendor's own commands are confined.
#[derive(Clone, Debug, Default)]
pub(crate) struct Commands {
    pub(crate) is_unconfined: bool,
    pub(crate) has_network: bool,
    pub(crate) domains: Vec<String>,
    /// What they may read of the home folder.
    pub(crate) readable: Vec<PathBuf>,
}

impl Vendor {
    /// Starts on `claude-code:MODEL`, `codex:MODEL`, `opencode:MODEL`, `copilot:MODEL` or
    /// `acp:COMMAND`. The command is split into words as a shell would, with nothing expanded.
    pub fn builder(name: &str) -> VendorBuilder {
        VendorBuilder::new(name)
    }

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

    fn open(
        &self,
        config: SessionConfig<'_>,
    ) -> Result<Box<dyn HarnessSession>, wink_core::BoxError> {
        capability::check(&self.0, &config)?;
        Ok(Box::new(Session::new(Arc::clone(&self.0), &config)))
    }
}

impl fmt::Debug for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vendor").field("name", &self.0.name).finish_non_exhaustive()
    }
}
