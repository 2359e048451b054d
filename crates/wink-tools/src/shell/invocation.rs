//! One command, as its caller gives it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::Bind;

/// A command for [`Shell::run`](super::Shell::run).
#[derive(Clone, derive_more::Debug)]
#[must_use]
// It leaves out all that may hold a secret.
#[debug("Invocation({argv:?}, {cwd:?})")]
pub struct Invocation {
    pub(super) argv: Vec<OsString>,
    pub(super) cwd: PathBuf,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) input: Vec<u8>,
    pub(super) binds: Vec<Bind>,
    pub(super) timeout: Option<Duration>,
    pub(super) is_check: bool,
    /// Whether output that is cut can be paged afterwards.
    pub(super) saves_output: bool,
}

impl Invocation {
    /// A program and its arguments, which no shell interprets.
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            cwd: PathBuf::new(),
            env: BTreeMap::new(),
            input: Vec::new(),
            binds: Vec::new(),
            timeout: None,
            is_check: false,
            saves_output: false,
        }
    }

    /// Runs it in a folder of the workspace, instead of the root.
    pub fn with_cwd(self, folder: impl Into<PathBuf>) -> Self {
        Self { cwd: folder.into(), ..self }
    }

    /// Sets a variable, over those of the shell.
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Shows the host's `folder` to this command alone, at the absolute path `at`. What the command
    /// writes there is written on the host. It needs a sandbox that [confines](super::Sandbox::confines).
    pub fn with_writable_folder(
        mut self,
        folder: impl Into<PathBuf>,
        at: impl Into<PathBuf>,
    ) -> Self {
        self.binds.push(Bind { source: folder.into(), target: at.into(), is_writable: true });
        self
    }

    /// As [`with_writable_folder`](Self::with_writable_folder), read-only.
    pub fn with_folder(mut self, folder: impl Into<PathBuf>, at: impl Into<PathBuf>) -> Self {
        self.binds.push(Bind { source: folder.into(), target: at.into(), is_writable: false });
        self
    }

    /// Gives it `input` on stdin, which is otherwise empty.
    pub fn with_input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Kills it after `timeout`, instead of the shell's.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Makes it a check, which must not pass on other dependencies than the staged manifests ask for.
    /// It fails if the [setup](super::Setup) does. Without one, outdated dependencies are left out.
    pub fn checking(self) -> Self {
        Self { is_check: true, ..self }
    }
}

/// `path` from the workspace's root, unless it leads out. As for the file tools, `/` is that root.
pub(super) fn within_workspace(path: &Path) -> Option<PathBuf> {
    let mut names = PathBuf::new();
    for part in path.strip_prefix(wink_fs::WORKSPACE_ROOT).unwrap_or(path).components() {
        match part {
            Component::Normal(name) => names.push(name),
            Component::ParentDir if !names.pop() => return None,
            _ => {}
        }
    }
    Some(names)
}
