//! The `[sandbox]` table.

use std::collections::BTreeMap;
use std::env;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use wink_tools::Domains;
use wink_tools::shell::{Bubblewrap, Podman, Setup, Shell, Unconfined};

use crate::Result;
use crate::source::Source;
use crate::values::{Maybe, Seconds, Spanned};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[sandbox]` table")]
pub(crate) struct Sandbox {
    /// What isolates commands. Default: `podman` if `image` is set, otherwise `bubblewrap`.
    backend: Option<Spanned<Backend>>,
    /// The backend's program, such as `docker`. Default: `bwrap` or `podman`.
    engine: Option<Spanned<String>>,
    /// The container image for `podman`. It is never pulled.
    image: Option<Spanned<String>>,
    /// If true, commands share the host's whole network.
    #[serde(default)]
    pub(crate) network: bool,
    /// Host folders and files that commands may read. Each must exist.
    #[serde(default)]
    paths: Vec<String>,
    /// Like `paths`, but a missing path is skipped.
    #[serde(default)]
    optional_paths: Vec<String>,
    /// Environment variables to set for commands.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The names of host variables that commands inherit. Provider keys are refused.
    #[serde(default)]
    pass_env: Vec<String>,
    /// Git-ignored workspace paths that commands may use. Changes to them are never staged.
    #[serde(default)]
    caches: Vec<String>,
    /// If false, commands do not automatically see the host's dependencies, toolchains and git
    /// history.
    discover: Option<bool>,
    /// Shell lines that install dependencies before the first command. Each may take 30 minutes.
    setup: Option<Spanned<Vec<String>>>,
    /// Globs of the files whose changes make `setup` run again. Default: the usual manifests and
    /// lockfiles.
    setup_inputs: Option<Spanned<Vec<String>>>,
    /// A shell line that tests the host's installed dependencies. If it succeeds, `setup` is
    /// skipped.
    setup_unless: Option<Spanned<String>>,
    /// The hosts that commands and `fetch_url` may reach, such as `*.example.com`. Default: none.
    #[serde(default)]
    domains: Vec<Spanned<String>>,
    /// Like `domains`, for hosts where you declare that commands can change nothing. wink does not
    /// enforce that.
    #[serde(default)]
    read_only_domains: Vec<Spanned<String>>,
    /// The time limit for one command. Default: 600.
    timeout_seconds: Option<Seconds>,
    /// The memory limit for one command, in MiB. Default: 4096.
    max_memory_mb: Option<Spanned<NonZeroU32>>,
    /// The most processes and threads at once. Default: 1024.
    max_processes: Option<Spanned<NonZeroU32>>,
    /// How much the model sees of each of stdout and stderr. Default: 16384.
    max_output_bytes: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Backend {
    Bubblewrap,
    Podman,
    Unconfined,
}

impl Sandbox {
    /// What depends on the machine is checked when a run starts, so that the file loads anywhere.
    pub(crate) fn shell(&self, has_contract: bool, source: &Source) -> Result<Shell> {
        let mut shell = self.backend(source)?.with_network(self.network);
        let [domains, read_only] = self.domains(source)?;
        shell = shell.with_domains(domains).with_read_only_domains(read_only);
        shell = shell
            .with_discovery(self.discover != Some(false))
            .maybe(self.setup(source)?, Shell::with_setup);
        for path in self.shown_paths(source) {
            // An absolute path keeps its spelling, which is what variables will use.
            let real = path.is_relative().then(|| path.canonicalize().ok()).flatten();
            shell =
                shell.with_path(real.or_else(|| std::path::absolute(&path).ok()).unwrap_or(path));
        }
        if has_contract {
            // Bytecode beside protected tests would be denied where no `.gitignore` covers it.
            shell = shell.with_env("PYTHONDONTWRITEBYTECODE", "1");
        }
        for (name, value) in &self.env {
            shell =
                shell.with_env(name, value.split(':').map(at_home).collect::<Vec<_>>().join(":"));
        }
        shell = self.pass_env.iter().fold(shell, Shell::passing_env);
        shell = self.caches.iter().fold(shell, Shell::with_cache);
        shell = shell.maybe(self.timeout_seconds, |it, timeout| it.with_timeout(timeout.0));
        shell = shell.maybe(self.max_memory_mb.as_ref(), |it, megabytes| {
            it.with_max_memory_bytes(u64::from(megabytes.get_ref().get()) << 20)
        });
        shell = shell.maybe(self.max_processes.as_ref(), |it, count| {
            it.with_max_processes(count.get_ref().get())
        });
        shell =
            shell.maybe(self.max_output_bytes, |it, bytes| it.with_max_output_bytes(bytes.get()));
        Ok(shell)
    }

    /// `domains` and `read_only_domains`.
    pub(crate) fn domains(&self, source: &Source) -> Result<[Domains; 2]> {
        let parse = |entries: &[Spanned<String>]| {
            entries.iter().try_fold(Domains::default(), |all, entry| {
                let one = Domains::new([entry.get_ref()])
                    .map_err(|fault| source.error(entry.span(), fault))?;
                Ok(all.and(&one))
            })
        };
        Ok([parse(&self.domains)?, parse(&self.read_only_domains)?])
    }

    pub(crate) fn setup_lines(&self) -> &[String] {
        self.setup.as_ref().map_or(&[], |lines| lines.get_ref())
    }

    fn setup(&self, source: &Source) -> Result<Option<Setup>> {
        let Some(lines) = &self.setup else {
            let stray = span(self.setup_inputs.as_ref()).or(span(self.setup_unless.as_ref()));
            return stray.map_or(Ok(None), |span| {
                Err(source.error(span, "this is for a `setup`: add one, or remove it"))
            });
        };
        let mut setup = Setup::new(lines.get_ref());
        if let Some(globs) = &self.setup_inputs {
            setup = setup.with_inputs(globs.get_ref());
            setup.check().map_err(|fault| source.error(globs.span(), fault))?;
        }
        let setup = setup.maybe(self.setup_unless.as_ref().map(Spanned::get_ref), Setup::unless);
        Ok(Some(setup).filter(|_| !lines.get_ref().is_empty()))
    }

    #[cfg(feature = "harness")]
    pub(crate) fn is_unconfined(&self) -> bool {
        matches!(self.backend.as_ref().map(Spanned::get_ref), Some(Backend::Unconfined))
    }

    /// The host's paths that commands may read.
    pub(crate) fn shown_paths(&self, source: &Source) -> impl Iterator<Item = std::path::PathBuf> {
        let locate = move |path: &String| source.resolve(Path::new(&at_home(path)));
        let present = self.optional_paths.iter().map(locate).filter(|path| path.exists());
        self.paths.iter().map(locate).chain(present)
    }

    fn backend(&self, source: &Source) -> Result<Shell> {
        let engine = self.engine.as_ref().map(|engine| match engine.get_ref() {
            name if name.contains('/') => source.resolve(Path::new(&at_home(name))),
            name => name.into(),
        });
        let backend = self.backend.as_ref().map(|backend| *backend.get_ref());
        match (backend, &self.image) {
            (None | Some(Backend::Bubblewrap), None) => {
                Ok(Shell::new(engine.into_iter().fold(Bubblewrap::new(), Bubblewrap::with_engine)))
            }
            (None | Some(Backend::Podman), Some(image)) => {
                let podman = Podman::new(image.get_ref());
                Ok(Shell::new(engine.into_iter().fold(podman, Podman::with_engine)))
            }
            (Some(Backend::Podman), None) => Err(source.error(
                span(self.backend.as_ref()).unwrap_or_default(),
                "`podman` needs an `image`: name one that this machine has",
            )),
            (Some(Backend::Bubblewrap | Backend::Unconfined), Some(image)) => Err(source
                .error(image.span(), "only `backend = \"podman\"` takes an `image`: remove one")),
            (Some(Backend::Unconfined), None) => {
                let limit = self.max_memory_mb.as_ref().or(self.max_processes.as_ref());
                match span(limit).or(span(self.engine.as_ref())) {
                    Some(span) => {
                        Err(source.error(span, "`unconfined` cannot heed this: remove it"))
                    }
                    None => Ok(Shell::new(Unconfined::new())),
                }
            }
        }
    }
}

fn span<T>(value: Option<&Spanned<T>>) -> Option<Range<usize>> {
    value.map(Spanned::span)
}

/// Puts the user's home folder for a leading `~`.
fn at_home(path: &str) -> String {
    match path.strip_prefix("~/").zip(env::home_dir()) {
        Some((rest, home)) => home.join(rest).to_string_lossy().into_owned(),
        None => path.to_owned(),
    }
}
