//! Commands in a sandbox, whose file changes join the transaction.
//!
//! A command works on a private view of the workspace, in a [`Site`], with the project's installed
//! dependencies and the user's toolchains. If it exits, with any code, what it changed there is
//! staged. If it is killed, nothing is.
//!
//! ```
//! use wink_prompt::Section;
//! use wink_tools::HostCommand;
//! use wink_tools::shell::{Bubblewrap, Shell};
//!
//! let shell = Shell::new(Bubblewrap::new());
//! let test = HostCommand::new("test", "Run the tests.", "make").with_args(["test"]);
//! let section =
//!     Section::new("task", "Task", "Fix the build.").tools(shell.tools()).tools(shell.command(test));
//! ```

mod execute;
mod host;
mod ignored;
mod invocation;
mod job;
mod layout;
mod machine;
mod manifests;
pub(crate) mod output;
mod proxy;
mod report;
mod sandbox;
mod setup;
mod site;
mod tools;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;
use wink_fs::Workspace;

use self::host::PROVIDER_KEYS;
pub use self::host::run_on_host;
pub use self::invocation::Invocation;
pub use self::job::{Bind, Job};
pub use self::report::{Ending, Report, ShellError};
pub use self::sandbox::{Bubblewrap, Podman, Sandbox, Supervisor, Unconfined};
pub use self::setup::Setup;
pub use self::site::Site;
use crate::Domains;
use crate::page::PAGE_BYTES;

type Result<T, E = ShellError> = std::result::Result<T, E>;

/// A [`Sandbox`], with what its commands may see and use. By default that is the workspace with its
/// dependencies and history, and, read-only, the system and the user's toolchains. They have no network,
/// and none of the user's credentials.
#[derive(Clone, derive_more::Debug)]
#[must_use]
// It leaves out all that may hold a secret.
#[debug("Shell({sandbox:?}, {network:?}, {paths:?}, {caches:?})")]
pub struct Shell {
    sandbox: Arc<dyn Sandbox>,
    has_worked: Arc<AtomicBool>,
    network: bool,
    paths: Vec<PathBuf>,
    domains: Domains,
    read_only_domains: Domains,
    discovers: bool,
    setup: Option<Setup>,
    caches: Vec<PathBuf>,
    env: BTreeMap<OsString, OsString>,
    passed: Vec<String>,
    withheld: Vec<String>,
    timeout: Duration,
    max_memory_bytes: u64,
    max_processes: u32,
    max_output_bytes: usize,
}

impl Shell {
    /// Call this first thing in `main`, if commands have [domains](Self::with_domains) or a
    /// [setup](Self::with_setup). The program is started again inside their sandbox, to connect that to
    /// the proxy, and then this does not return. Without it, `wink` must be in `PATH`.
    pub fn init() {
        proxy::listener::init();
    }

    /// A shell whose commands run in `sandbox`.
    pub fn new(sandbox: impl Sandbox) -> Self {
        Self {
            sandbox: Arc::new(sandbox),
            has_worked: Arc::default(),
            network: false,
            domains: Domains::default(),
            read_only_domains: Domains::default(),
            discovers: true,
            setup: None,
            paths: Vec::new(),
            caches: Vec::new(),
            env: BTreeMap::new(),
            passed: Vec::new(),
            withheld: PROVIDER_KEYS.map(str::to_owned).into(),
            timeout: Duration::from_mins(10),
            max_memory_bytes: 4 << 30,
            max_processes: 1024,
            max_output_bytes: PAGE_BYTES / 2,
        }
    }

    /// Gives commands the host's network, loopback included. What they do there cannot be undone,
    /// so their effect becomes [`External`](wink_core::Effect::External).
    pub fn with_network(self, network: bool) -> Self {
        Self { network, ..self }
    }

    /// Lets commands reach these hosts, by HTTP and HTTPS, through a proxy outside the sandbox. Their
    /// effect becomes [`External`](wink_core::Effect::External).
    pub fn with_domains(self, domains: Domains) -> Self {
        Self { domains, ..self }
    }

    /// As [`with_domains`](Self::with_domains), for hosts at which commands can change nothing, such as
    /// a mirror. These leave the effect as it is.
    pub fn with_read_only_domains(self, read_only_domains: Domains) -> Self {
        Self { read_only_domains, ..self }
    }

    /// Installs the project's dependencies before the first command.
    pub fn with_setup(self, setup: Setup) -> Self {
        Self { setup: Some(setup), ..self }
    }

    /// Whether it has a [setup](Self::with_setup).
    pub fn has_setup(&self) -> bool {
        self.setup.is_some()
    }

    /// Has commands run without any setup.
    pub fn without_setup(self) -> Self {
        Self { setup: None, ..self }
    }

    /// With `false`, commands get no dependency, generated file, toolchain or git history unasked.
    pub fn with_discovery(self, discovers: bool) -> Self {
        Self { discovers, ..self }
    }

    /// Shows a host folder or file, such as a toolchain, read-only and at its own absolute path.
    pub fn with_path(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Shows an ignored folder or file of the workspace, whatever it holds, if the host has it. What
    /// commands do to it is never staged, and does not roll back.
    pub fn with_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.caches.push(folder.into());
        self
    }

    /// Sets a variable for every command.
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Passes on a variable of the host's, if it is set. With a model provider's key, or one that
    /// is [withheld](Self::withholding_env), no command runs.
    pub fn passing_env(mut self, name: impl Into<String>) -> Self {
        self.passed.push(name.into());
        self
    }

    /// Names another variable that holds a secret, and so may not be passed on.
    pub fn withholding_env(mut self, name: impl Into<String>) -> Self {
        self.withheld.push(name.into());
        self
    }

    /// Kills a command after `timeout`, instead of ten minutes. A model may ask for less.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Kills a command whose processes together hold more memory than this, instead of 4 GiB.
    pub fn with_max_memory_bytes(self, max_memory_bytes: u64) -> Self {
        Self { max_memory_bytes, ..self }
    }

    /// Allows a command so many processes and threads at once, instead of 1,024.
    pub fn with_max_processes(self, max_processes: u32) -> Self {
        Self { max_processes, ..self }
    }

    /// Keeps so many bytes of each stream, half from either end, instead of 16 KiB.
    pub fn with_max_output_bytes(self, max_output_bytes: usize) -> Self {
        Self { max_output_bytes, ..self }
    }

    /// Checks the settings, and blocks while it tries the sandbox, unless that has worked before.
    ///
    /// # Errors
    ///
    /// Says what is wrong, and what to install or change.
    pub fn check(&self) -> Result<()> {
        self.check_settings()?;
        if self.has_worked.load(Ordering::Relaxed) {
            return Ok(());
        }
        let site = Site::new();
        let nothing = Invocation::new(["/bin/sh", "-c", ":"]);
        let nothing = nothing.with_timeout(Duration::from_mins(1));
        let bare = Self { setup: None, discovers: false, ..self.clone() };
        let trial = || site.shared().run(&bare, &Workspace::new(), &nothing, &|| false);
        let result = thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, trial)?.join().map_err(ShellError::lost)?
        });
        let cause = match result {
            Ok(report) if report.ending == Ending::Exited(0) => {
                self.has_worked.store(true, Ordering::Relaxed);
                return Ok(());
            }
            Ok(report) => report.to_string(),
            Err(ShellError::NotStarted(cause)) => cause,
            Err(other) => return Err(other),
        };
        Err(ShellError::Unavailable { remedy: self.sandbox.remedy_for(&cause), cause })
    }

    /// Runs one command on `workspace`, and if it [exits](Ending::Exited), stages its changes there.
    /// Dropping the future kills it. It needs no particular executor.
    ///
    /// ```no_run
    /// use wink_fs::Workspace;
    /// use wink_tools::shell::{Bubblewrap, Ending, Invocation, Shell, Site};
    ///
    /// # async fn verify(workspace: &Workspace) -> Result<(), Box<dyn std::error::Error>> {
    /// let (shell, site) = (Shell::new(Bubblewrap::new()), Site::new());
    /// // On a fork, so that whatever the tests write is thrown away.
    /// let report = shell.run(&site, &workspace.fork(), Invocation::new(["make", "test"])).await?;
    /// assert_eq!(report.ending, Ending::Exited(0), "{report}");
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the command never began. Any way in which it can end is a [`Report`].
    pub async fn run(
        &self,
        site: &Site,
        workspace: &Workspace,
        invocation: Invocation,
    ) -> Result<Report> {
        self.check_settings()?;
        let (sender, receiver) = oneshot::channel();
        let shell = self.clone();
        let site = site.shared();
        let fork = workspace.fork();
        // A thread of its own outlasts a dropped future, and so holds the site until the command is
        // dead. Bubblewrap also dies with the thread that started it, which a pool might retire.
        thread::Builder::new().name("wink-shell".into()).spawn(move || {
            let report = site.run(&shell, &fork, &invocation, &|| sender.is_closed());
            _ = sender.send(report.map(|report| (report, fork.changes())));
        })?;
        let (report, changes) = receiver.await.map_err(ShellError::lost)??;
        if let Ending::Exited(_) = report.ending {
            workspace.merge(&changes);
        }
        Ok(report)
    }

    /// `text` without the values of the [variables](Self::with_env) whose names mark them as secret.
    pub fn redact(&self, text: String) -> String {
        wink_internal::redact::shapes::of_variables(self.env.clone()).redact(text)
    }

    fn check_settings(&self) -> Result<()> {
        let store = wink_internal::store_password::variable();
        let is_secret = |name: &&String| self.withheld.contains(name) || store == Some(name);
        if let Some(name) = self.passed.iter().find(is_secret) {
            return Err(ShellError::Invalid(format!(
                "`{name}` holds a secret, which may not enter a sandbox: take it out of `pass_env`"
            )));
        }
        self.paths.iter().try_for_each(|path| job::check_path(path))?;
        self.caches.iter().try_for_each(|cache| site::cache_name(cache).map(drop))?;
        self.setup.iter().try_for_each(Setup::check)?;
        let has_domains = self.reachable().is_some();
        if has_domains && self.has_host_network() {
            let fault = "`domains` cannot hold for commands that have the host's network: remove it, or \
                         use a sandbox without `network = true`";
            return Err(ShellError::Invalid(fault.to_owned()));
        }
        if has_domains || self.setup.is_some() && !self.has_host_network() {
            proxy::listener::program().map_err(|fault| ShellError::Invalid(fault.to_string()))?;
        }
        Ok(())
    }

    fn shows_toolchains(&self) -> bool {
        self.discovers && self.sandbox.runs_host_programs()
    }

    /// Whether its sandbox [confines](Sandbox::confines) commands.
    pub fn confines(&self) -> bool {
        self.sandbox.confines()
    }

    /// Whether commands share the host's network, and so its ports.
    pub fn has_host_network(&self) -> bool {
        self.network || !self.sandbox.confines()
    }

    /// What commands may reach through the proxy, if anything.
    fn reachable(&self) -> Option<Domains> {
        Some(self.domains.clone().and(&self.read_only_domains)).filter(|all| !all.is_empty())
    }

    /// Whether the author has chosen the variable's value.
    fn sets(&self, name: &str) -> bool {
        self.env.contains_key(std::ffi::OsStr::new(name)) || self.passed.iter().any(|it| it == name)
    }
}
