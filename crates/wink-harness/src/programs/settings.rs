//! What the builder found out about a program, its server and its key.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use wink_internal::redact::Redactor;
use wink_tools::Skills;

use super::Program;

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
