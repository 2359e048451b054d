//! Installing a project's dependencies, once for each state of its manifests and lockfiles.

mod inputs;
mod prepare;
mod reads;
mod store;

use std::path::PathBuf;
use std::time::Duration;

use wink_fs::Workspace;

pub(super) use self::prepare::{Dependencies, Preparer};
pub(super) use self::store::Prepared;

/// How long one line may take.
pub(super) const TIMEOUT: Duration = Duration::from_mins(30);

/// Lines for `/bin/sh` that install a project's dependencies.
///
/// They run in the sandbox before the first command, and again when a staged change touches one of
/// their inputs. What they add, to the workspace or the home folder, is kept in a cache that all runs
/// of this user share. It is never staged.
///
/// On trusted inputs they may reach any public host, and this machine's mirrors. On changed ones, only
/// the hosts that they reached then, and the shell's `domains`.
///
/// ```
/// use wink_tools::shell::{Bubblewrap, Setup, Shell};
///
/// let setup = Setup::new(["npm ci"]).unless("test -d node_modules");
/// let shell = Shell::new(Bubblewrap::new()).with_setup(setup);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Setup {
    lines: Vec<String>,
    globs: Option<Vec<String>>,
    unless: Option<String>,
    base: Option<std::sync::Arc<Workspace>>,
    cache: Option<PathBuf>,
}

impl Setup {
    /// These lines, in order, in the workspace's root.
    pub fn new(lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            lines: crate::names::owned(lines),
            globs: None,
            unless: None,
            base: None,
            cache: None,
        }
    }

    /// Takes the files that match `globs` for its inputs, in place of the usual manifests and lockfiles.
    /// A file that a line names is one too.
    pub fn with_inputs(self, globs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { globs: Some(crate::names::owned(globs)), ..self }
    }

    /// Uses what the host has installed instead, while no input has changed, if `line` succeeds on that.
    pub fn unless(self, line: impl Into<String>) -> Self {
        Self { unless: Some(line.into()), ..self }
    }

    /// Trusts the files of `base`, such as a pull request's base branch, and not those that the run
    /// began with. Whatever differs from `base` counts as changed.
    pub fn with_trusted_base(self, base: Workspace) -> Self {
        Self { base: Some(base.into()), ..self }
    }

    /// Keeps its results in `folder`, instead of `wink/setup` in the user's cache folder.
    pub fn with_cache_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Checks its globs.
    ///
    /// # Errors
    ///
    /// Fails if one is malformed.
    pub fn check(&self) -> super::Result<()> {
        inputs::Matcher::new(self).map(drop)
    }

    /// How long it may take in all: on trusted inputs, on changed ones, and on all the staged files.
    pub(super) fn time_limit(&self) -> Duration {
        TIMEOUT.saturating_mul(u32::try_from(3 * self.lines.len() + 1).unwrap_or(u32::MAX))
    }
}
