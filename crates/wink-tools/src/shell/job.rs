//! One command, as a sandbox is given it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use wink_fs::{Mirror, Workspace};

use super::invocation::within_workspace;
use super::{Invocation, Result, Shell, ShellError};

pub(super) const WORKSPACE: &str = "/workspace";
pub(super) const HOME: &str = "/home/wink";

/// What [`WRAPPER`] prints first, which tells a command's failure from the sandbox's.
pub(super) const STARTED: char = '+';

/// The sandbox's first process, which reaps orphans and whose exit ends all the others. If wink was
/// killed before the sandbox could notice, printing fails and the command never begins.
const WRAPPER: &str = r#"cd "./$1" && printf + || exit; shift; unset OLDPWD; (exec "$@"); exit $?"#;

/// What a [`Sandbox`](super::Sandbox) is to run, and on what terms.
#[derive(derive_more::Debug)]
// It leaves out all that may hold a secret.
#[debug("Job({argv:?})")]
pub struct Job<'a> {
    shell: &'a Shell,
    argv: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    workspace: PathBuf,
    scratch: PathBuf,
    /// The host's folders that hold the workspace's originals and the run store.
    private: Vec<PathBuf>,
}

/// A path of the host's that shows in the sandbox.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bind {
    /// Where it is on the host.
    pub source: PathBuf,
    /// Where it is in the sandbox.
    pub target: PathBuf,
    /// Whether the command may change it.
    pub is_writable: bool,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        shell: &'a Shell,
        invocation: &Invocation,
        workspace: &Workspace,
        mirror: &Mirror,
    ) -> Result<Self> {
        if invocation.argv.is_empty() {
            let message = "`command` is empty: list a program and its arguments";
            return Err(ShellError::Invalid(message.to_owned()));
        }
        let cwd = within_workspace(&invocation.cwd).ok_or_else(|| {
            let cwd = invocation.cwd.display();
            ShellError::Invalid(format!("`{cwd}` is outside the workspace: give a folder in it"))
        })?;
        let wrapper = ["/bin/sh", "-c", WRAPPER, "sh"].map(OsString::from);
        let argv = wrapper.into_iter().chain([cwd.into()]).chain(invocation.argv.clone());
        let passed = shell.passed.iter().filter_map(|name| Some((name.into(), env::var_os(name)?)));
        let env = [("LANG".into(), "C.UTF-8".into())].into_iter().chain(passed);

        let origin = workspace.origin();
        let stores = origin.hidden().iter().filter_map(|path| path.parent());
        let private = origin.mounts().iter().map(wink_fs::MountOrigin::host_path).chain(stores);
        let job = Self {
            shell,
            argv: argv.collect(),
            env: env.chain(shell.env.clone()).chain(invocation.env.clone()).collect(),
            workspace: mirror.path().to_owned(),
            scratch: mirror.scratch(),
            private: private.map(Path::to_owned).collect(),
        };
        fs::create_dir_all(job.home())?;
        Ok(job)
    }

    /// What to run, in the workspace's root. It begins with `/bin/sh`, and suits process 1.
    pub fn argv(&self) -> &[OsString] {
        &self.argv
    }

    /// The command's variables. The sandbox adds `PATH` and `HOME` where these lack them.
    pub fn env(&self) -> &BTreeMap<OsString, OsString> {
        &self.env
    }

    /// The host folder that holds the copy of the workspace.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// The host folder that is the command's home.
    pub fn home(&self) -> PathBuf {
        self.scratch.join("home")
    }

    /// A host folder for the sandbox's own files, which the command must not see.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Whether the command gets the host's network.
    pub fn has_network(&self) -> bool {
        self.shell.network
    }

    /// How much memory its processes may hold together.
    pub fn max_memory_bytes(&self) -> u64 {
        self.shell.max_memory_bytes
    }

    /// How many processes and threads it may have.
    pub fn max_processes(&self) -> u32 {
        self.shell.max_processes
    }

    /// What to mount, in order: the workspace at `/workspace`, the home at `/home/wink`, and,
    /// read-only, the author's paths and those in `system`. Where one of those holds the host's own
    /// workspace, as `/usr` holds `/usr/src/app`, an empty folder is laid over that.
    ///
    /// # Errors
    ///
    /// Fails if a path has gone, or an empty folder cannot be made.
    pub fn binds(&self, system: &[&Path]) -> io::Result<Vec<Bind>> {
        let paths = self.shell.paths.iter().map(PathBuf::as_path);
        let shown: Vec<_> = system.iter().copied().chain(paths).collect();
        let mut binds = vec![
            Bind { source: self.workspace.clone(), target: WORKSPACE.into(), is_writable: true },
            Bind { source: self.home(), target: HOME.into(), is_writable: true },
        ];
        let mut covered = Vec::new();
        for path in &shown {
            let source = path.canonicalize()?;
            let inside = self.private.iter().filter(|folder| **folder != source && folder.is_dir());
            covered.extend(inside.filter_map(|f| Some(path.join(f.strip_prefix(&source).ok()?))));
            binds.push(Bind { source, target: path.into(), is_writable: false });
        }
        covered.sort();
        covered.dedup_by(|inner, outer| inner.starts_with(outer));
        for (index, target) in covered.into_iter().enumerate() {
            let source = self.scratch.join(format!("cover-{index}"));
            fs::create_dir_all(&source)?;
            // The cover is read-only, so what is to show inside it needs its mount point now.
            for path in &shown {
                let Ok(rest) = path.strip_prefix(&target) else { continue };
                let point = source.join(rest);
                if path.is_dir() {
                    fs::create_dir_all(point)?;
                } else {
                    fs::create_dir_all(point.parent().unwrap_or(&source))?;
                    fs::write(point, "")?;
                }
            }
            binds.push(Bind { source, target, is_writable: false });
        }
        // Of two with one target the first stays, so a path that the author names is not covered.
        binds.sort_by(|a, b| a.target.cmp(&b.target));
        binds.dedup_by(|a, b| a.target == b.target);
        Ok(binds)
    }
}

/// Checks a path that the author wants shown.
pub(super) fn check_path(path: &Path) -> Result<()> {
    let clashes = |own: &&str| path.starts_with(own) || Path::new(own).starts_with(path);
    let fault = if !path.is_absolute() || path.iter().any(|name| name == "..") {
        "it must be absolute, with no `..`".to_owned()
    } else if let Some(own) = [WORKSPACE, HOME, "/proc"].into_iter().find(clashes) {
        format!("the sandbox has its own `{own}`")
    } else if let Err(cause) = path.metadata() {
        cause.to_string()
    } else {
        return Ok(());
    };
    let path = path.display();
    Err(ShellError::Invalid(format!("the sandbox cannot show `{path}` ({fault}): correct `paths`")))
}
