//! One command, as a sandbox is given it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use wink_fs::{Layers, WORKSPACE_ROOT, Workspace};

use super::invocation::within_workspace;
use super::layout::{HOME, Layout};
use super::{Invocation, Result, Shell, ShellError};

/// What [`WRAPPER`] prints first, which tells a command's failure from the sandbox's.
pub(super) const STARTED: char = '+';
/// What it prints instead if the command's folder is missing.
pub(super) const NO_FOLDER: char = '-';

/// The sandbox's first process, which reaps orphans and whose exit ends all the others. If wink was
/// killed before the sandbox could notice, printing fails and the command never begins.
const WRAPPER: &str = r#"cd "./$1" || { printf %s -; exit 1; }; printf + || exit
shift; unset OLDPWD; (exec "$@"); exit $?"#;

/// What a [`Sandbox`](super::Sandbox) is to run, and on what terms.
#[derive(derive_more::Debug)]
// It leaves out all that may hold a secret.
#[debug("Job({argv:?})")]
pub struct Job<'a> {
    shell: &'a Shell,
    argv: Vec<OsString>,
    layout: Layout,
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
        mut layout: Layout,
    ) -> Result<Self> {
        if invocation.argv.is_empty() {
            let message = "`command` is empty: list a program and its arguments";
            return Err(ShellError::Invalid(message.to_owned()));
        }
        let cwd =
            within_workspace(Path::new(&workspace.relative(&invocation.cwd.to_string_lossy())))
                .ok_or_else(|| {
                    let cwd = invocation.cwd.display();
                    ShellError::Invalid(format!(
                        "`{cwd}` is outside the workspace: give a folder in it"
                    ))
                })?;
        if let Some(bind) = invocation.binds.first().filter(|_| !shell.sandbox.confines()) {
            return Err(ShellError::Invalid(format!(
                "without a sandbox, no folder can be shown at `{}`: use bubblewrap or Podman",
                bind.target.display()
            )));
        }
        layout.binds.extend(invocation.binds.iter().cloned());
        let script = layout
            .preamble
            .iter()
            .flat_map(|line| [line, "\n"])
            .chain([WRAPPER])
            .collect::<String>();
        let wrapper = ["/bin/sh", "-c", &script, "sh"].map(OsString::from);
        let argv = wrapper.into_iter().chain([cwd.into()]).chain(invocation.argv.clone());
        let passed = shell.passed.iter().filter_map(|name| Some((name.into(), env::var_os(name)?)));
        layout.set("LANG", "C.UTF-8");
        layout.env.extend(passed.chain(shell.env.clone()).chain(invocation.env.clone()));

        let origin = workspace.origin();
        let stores = origin.hidden().iter().filter_map(|path| path.parent());
        let private = origin.mounts().iter().map(wink_fs::MountOrigin::host_path).chain(stores);
        Ok(Self {
            shell,
            argv: argv.collect(),
            layout,
            private: private.map(Path::to_owned).collect(),
        })
    }

    /// What to run, in the workspace's root. It begins with `/bin/sh`, and suits process 1.
    pub fn argv(&self) -> &[OsString] {
        &self.argv
    }

    /// The command's variables. The sandbox adds `PATH` and `HOME` where these lack them.
    pub fn env(&self) -> &BTreeMap<OsString, OsString> {
        &self.layout.env
    }

    /// The host folder that holds the copy of the workspace.
    pub fn workspace(&self) -> &Path {
        &self.layout.files
    }

    /// Where the command is to see the workspace's root: at its path on the host, if it has one.
    pub fn root(&self) -> &Path {
        &self.layout.root
    }

    /// What to mount before the [binds](Self::binds), if the sandbox [can](super::Sandbox::mounts_overlays).
    pub fn overlays(&self) -> &[Layers] {
        &self.layout.overlays
    }

    /// Whether the command gets anywhere outside, if only through a proxy.
    pub(super) fn is_online(&self) -> bool {
        self.has_network() || self.env().contains_key(OsStr::new("https_proxy"))
    }

    /// The host folder that is the command's home.
    pub fn home(&self) -> PathBuf {
        self.scratch().join("home")
    }

    /// A host folder for the sandbox's own files, which the command must not see.
    pub fn scratch(&self) -> &Path {
        &self.layout.scratch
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

    /// What to mount, in order: the workspace at its [root](Self::root) and at `/workspace`, the home at
    /// `/home/wink`, and, read-only, toolchains, the author's paths and those in `system`. Where one of
    /// those holds the workspace's originals or the run store, an empty folder is laid over that.
    ///
    /// # Errors
    ///
    /// Fails if a path has gone, or an empty folder cannot be made.
    pub fn binds(&self, system: &[&Path]) -> io::Result<Vec<Bind>> {
        let paths = self.shell.paths.iter().chain(&self.layout.paths).map(PathBuf::as_path);
        let is_outside = |path: &&Path| !path.starts_with(self.root());
        let shown: Vec<_> = system.iter().copied().chain(paths).filter(is_outside).collect();
        let writable = |source: &Path, target: &Path| Bind {
            source: source.into(),
            target: target.into(),
            is_writable: true,
        };
        let mut binds =
            vec![writable(self.workspace(), self.root()), writable(&self.home(), HOME.as_ref())];
        if !self.root().starts_with(WORKSPACE_ROOT) {
            binds.push(writable(self.workspace(), WORKSPACE_ROOT.as_ref()));
        }
        binds.extend(self.layout.binds.iter().cloned());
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
            let source = self.scratch().join(format!("cover-{index}"));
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
    } else if let Some(own) = [WORKSPACE_ROOT, HOME, "/proc"].into_iter().find(clashes) {
        format!("the sandbox has its own `{own}`")
    } else if let Err(cause) = path.metadata() {
        cause.to_string()
    } else {
        return Ok(());
    };
    let path = path.display();
    Err(ShellError::Invalid(format!("the sandbox cannot show `{path}` ({fault}): correct `paths`")))
}
