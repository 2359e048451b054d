//! One working directory: a workspace's files with one set of dependencies, and a home folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wink_fs::{ChangeSet, Installed, Layers, Mirror, Overlay, Wanted, Workspace};

use super::copying::{cache_name, copy_in, copy_tree, relocate};
use super::files::Files;
use super::git::Repositories;
use super::surroundings::Surroundings;
use crate::Domains;
use crate::shell::execute::{IsUnwanted, execute};
use crate::shell::layout::{Layout, root_of};
use crate::shell::manifests::contradiction;
use crate::shell::output::{self, Outputs};
use crate::shell::proxy::{Proxy, Traffic};
use crate::shell::setup::Prepared;
use crate::shell::{Ending, Invocation, Job, Report, Result, Shell, ShellError};

/// How many refusals, or withheld files, one report names.
const MAX_NOTES: usize = 5;

/// One command, with all that it runs on.
pub(in crate::shell) struct Call<'a> {
    pub(in crate::shell) shell: &'a Shell,
    pub(in crate::shell) workspace: &'a Workspace,
    pub(in crate::shell) invocation: &'a Invocation,
    /// What it may reach through the proxy, if it has that.
    pub(in crate::shell) domains: Option<Domains>,
    pub(in crate::shell) outputs: &'a Outputs,
    pub(in crate::shell) is_unwanted: IsUnwanted<'a>,
}

impl Call<'_> {
    pub(super) fn is_online(&self) -> bool {
        self.domains.is_some() || self.shell.has_host_network()
    }
}

/// Which dependencies a command is to have.
#[derive(Debug, Default)]
pub(in crate::shell) struct Basis {
    pub(in crate::shell) prepared: Option<Arc<Prepared>>,
    /// The changes whose manifests the host's dependencies must not contradict.
    pub(in crate::shell) manifests: ChangeSet,
}

#[derive(Debug)]
pub(in crate::shell) struct Workdir {
    files: Files,
    root: PathBuf,
    wanted: Wanted,
    installed: Installed,
    /// The host's dependencies, each with whether it is left out.
    dependencies: BTreeMap<String, bool>,
    prepared: Option<Arc<Prepared>>,
    /// What has been copied in, and what the home folder began with.
    given: BTreeSet<String>,
    surroundings: Surroundings,
    repositories: Repositories,
    purpose: Purpose,
    is_vacant: bool,
}

#[derive(Debug, PartialEq)]
enum Purpose {
    /// For commands, of which none has begun yet.
    Untried,
    Commands,
    /// For a setup, whose changes are never staged.
    Setup,
}

impl Workdir {
    /// One for commands. It is an overlay where that can be had, unless it `must_copy`.
    pub(super) fn new(basis: &Basis, call: &Call<'_>, must_copy: bool) -> Result<Self> {
        let wanted = wanted(call)?;
        let installed = Installed::find(call.workspace, &wanted);
        let can_mount = !must_copy && installed.is_own() && call.shell.sandbox.mounts_overlays();
        let files = match can_mount.then(|| Overlay::new(call.workspace)) {
            Some(Ok(overlay)) => Files::Overlay(Box::new(overlay)),
            _ => Files::Copy(Box::new(Mirror::new()?)),
        };
        Self::open(files, root_of(&call.workspace.origin()), (wanted, installed), basis, call)
    }

    /// One for a setup: a copy in `parent`, shown at `root`, with nothing installed.
    pub(in crate::shell) fn for_setup(
        parent: &Path,
        root: PathBuf,
        call: &Call<'_>,
    ) -> Result<Self> {
        let installed = Installed::find(&Workspace::new(), &Wanted::default());
        let files = Files::Copy(Box::new(Mirror::new_in(parent)?));
        let mut workdir =
            Self::open(files, root, (Wanted::default(), installed), &Basis::default(), call)?;
        workdir.surroundings.caches.clear();
        workdir.files.update(call.workspace)?;
        Ok(Self { purpose: Purpose::Setup, ..workdir })
    }

    fn open(
        files: Files,
        root: PathBuf,
        (wanted, installed): (Wanted, Installed),
        basis: &Basis,
        call: &Call<'_>,
    ) -> Result<Self> {
        let mut surroundings = Surroundings::find(call);
        let home = files.scratch().join("home");
        match &basis.prepared {
            Some(prepared) if !files.is_overlay() => {
                copy_tree(&prepared.home(), &home, call.is_unwanted)?;
            }
            _ => fs::create_dir(&home)?,
        }
        match &basis.prepared {
            Some(prepared) => {
                surroundings.caches.retain(|it| !prepared.home().join(it.in_home).exists());
            }
            None if call.is_online() => surroundings.registries.write(&home)?,
            None => {}
        }
        let mut workdir = Self {
            given: in_home(&files).collect(),
            files,
            root,
            wanted,
            installed,
            dependencies: BTreeMap::new(),
            prepared: basis.prepared.clone(),
            surroundings,
            repositories: Repositories::of(call),
            purpose: Purpose::Untried,
            is_vacant: true,
        };
        workdir.choose_dependencies(basis, call)?;
        Ok(workdir)
    }

    /// Leaves out those of the host's that `basis` replaces or contradicts, and hides all else of its.
    fn choose_dependencies(&mut self, basis: &Basis, call: &Call<'_>) -> Result<()> {
        self.dependencies =
            self.installed.dependencies().map(|it| (it.to_owned(), is_unfit(it, basis))).collect();
        let origin = call.workspace.origin();
        for (path, is_left_out) in &self.dependencies {
            let on_host = origin.locate(path).map(|(_, on_host)| on_host).filter(|_| !is_left_out);
            match (on_host, &mut self.surroundings.toolchains) {
                (None, _) => self.installed.leave_out(path),
                (Some(folder), Some(toolchains)) => {
                    toolchains.add_program(&folder.join("bin/python"));
                }
                _ => {}
            }
        }
        let prepared = self.prepared.iter().flat_map(|it| it.paths()).map(String::as_str);
        for path in prepared.clone() {
            self.installed.leave_out(path);
        }
        let own = self.dependencies.keys().chain(&self.wanted.named).map(String::as_str);
        own.chain(prepared)
            .chain(self.installed.build_caches())
            .for_each(|path| self.files.ignore(path));
        if let Files::Overlay(overlay) = &mut self.files {
            overlay.mask(&self.installed)?;
        }
        Ok(())
    }

    pub(super) fn is_usable_by(&self, shell: &Shell) -> bool {
        !self.files.is_lost()
            && self.wanted.discovers == shell.discovers
            && (!self.files.is_overlay() || shell.sandbox.mounts_overlays())
    }

    pub(super) fn has_setup_of(&self, basis: &Basis) -> bool {
        self.prepared.as_ref().map(|it| it.files()) == basis.prepared.as_ref().map(|it| it.files())
    }

    /// Whether it leaves out just the dependencies that `basis` would.
    pub(super) fn suits(&self, basis: &Basis) -> bool {
        self.dependencies.iter().all(|(path, is_left_out)| *is_left_out == is_unfit(path, basis))
    }

    pub(super) fn is_untried_overlay(&self) -> bool {
        self.files.is_overlay() && self.purpose == Purpose::Untried && self.is_vacant
    }

    /// Whether no process can be at work in it.
    pub(in crate::shell) fn is_vacant(&self) -> bool {
        self.is_vacant
    }

    /// The host's folders of its files and of its home.
    pub(in crate::shell) fn folders(&self) -> [PathBuf; 2] {
        [self.files.path(), self.files.scratch().join("home")]
    }

    /// What commands have installed or built in it. Caches that tools fill by themselves do not count.
    pub(super) fn leftovers(&self) -> Vec<String> {
        let all = self.files.leftovers().into_iter().map(str::to_owned).chain(in_home(&self.files));
        let is_cache = |path: &str| {
            path.contains("cache")
                || [".git", ".npm", ".config"].iter().any(|it| path.ends_with(it))
        };
        all.filter(|path| !self.given.contains(path) && !is_cache(path)).collect()
    }

    /// Runs the command, and stages its changes in its workspace.
    pub(in crate::shell) fn run(
        &mut self,
        basis: &Basis,
        call: &Call<'_>,
    ) -> Result<(Report, Traffic)> {
        if self.purpose != Purpose::Setup {
            self.update(basis, call)?;
        }
        let mut layout = self.layout(call)?;
        let proxy =
            call.domains.clone().map(|domains| Proxy::new(domains, &mut layout)).transpose()?;
        let job = Job::new(call.shell, call.invocation, call.workspace, layout)?;
        let mut report = execute(
            call.shell,
            &job,
            call.invocation,
            proxy.as_ref(),
            call.is_unwanted,
            &mut self.is_vacant,
        )?;
        let traffic = proxy.map(Proxy::finish).unwrap_or_default();
        report.notes.extend(traffic.refusals.iter().take(MAX_NOTES).cloned());
        if self.purpose != Purpose::Setup {
            self.purpose = Purpose::Commands;
            self.conclude(&mut report, basis, call.workspace);
        }
        Ok((report, traffic))
    }

    fn update(&mut self, basis: &Basis, call: &Call<'_>) -> Result<()> {
        let named = wanted(call)?.named.into_iter().filter(|it| !self.wanted.named.contains(it));
        let named: Vec<_> = named.collect();
        // An overlay shows the host's folder as it is now, with whatever has been put there since.
        let has_changed = self.files.is_overlay()
            && self.purpose == Purpose::Commands
            && self.installed.is_outdated();
        if has_changed || !named.is_empty() {
            self.wanted.named.extend(named);
            self.installed = Installed::find(call.workspace, &self.wanted);
            self.choose_dependencies(basis, call)?;
        }
        self.files.update(call.workspace)?;
        let Files::Copy(mirror) = &self.files else { return Ok(()) };

        let origin = call.workspace.origin();
        let installed = self.installed.dependencies().chain(self.installed.generated());
        let installed = installed.filter_map(|path| {
            let (mount, source) = origin.locate(path)?;
            Some((path, source, (mount.host_path(), mirror.path().join(mount.at()))))
        });
        let prepared = self.prepared.iter().flat_map(|prepared| {
            prepared.paths().iter().map(|it| {
                (&**it, prepared.files().join(it), (prepared.root(), mirror.path().to_owned()))
            })
        });
        for (path, source, (from, to)) in
            prepared.chain(installed).filter(|it| self.given.insert(it.0.to_owned()))
        {
            let masked = self.installed.masked().iter().filter(|_| source.starts_with(from));
            let mut copied = copy_in(
                &source,
                path,
                masked.filter(|it| *it != Path::new(path)),
                mirror,
                call.is_unwanted,
            );
            if !call.shell.sandbox.confines() {
                copied = copied.and_then(|()| {
                    relocate(&mirror.path().join(path), from, to.components().as_path())
                });
            }
            copied.map_err(|cause| {
                self.is_vacant = false;
                ShellError::NotStarted(format!("cannot copy `{path}`: {cause}"))
            })?;
        }
        Ok(())
    }

    fn layout(&self, call: &Call<'_>) -> Result<Layout> {
        let scratch = self.files.scratch();
        let mut layout = Layout {
            files: self.files.path(),
            scratch,
            root: self.root.clone(),
            ..Layout::default()
        };
        if let Files::Overlay(overlay) = &self.files {
            layout.overlays =
                overlay.layers(self.prepared.as_ref().map(|it| it.files()).as_deref());
            let home =
                self.prepared.iter().map(|it| Layers::over(layout.scratch.join("home"), it.home()));
            layout.overlays.extend(home);
        }
        layout.show_mounts(&call.workspace.origin());
        self.surroundings.lay_out(call, &mut layout)?;
        self.repositories.lay_out(call, &self.files.additions(), &mut layout)?;
        let outputs = layout.scratch.join("output");
        if call.outputs.write(&outputs)? {
            layout.show(outputs, output::FOLDER);
        }
        Ok(layout)
    }

    fn conclude(&mut self, report: &mut Report, basis: &Basis, workspace: &Workspace) {
        if report.ending != Ending::Exited(0) {
            let stale = self.dependencies.keys().filter(|it| !basis.replaces(it)).filter_map(|path| {
                let file = contradiction(path, &basis.manifests)?;
                Some(format!("`{path}` was left out, since `{file}` has changed. `setup` under `[sandbox]` would install it anew."))
            });
            let is_named =
                |path: &&str| report.stdout.contains(path) || report.stderr.contains(path);
            let withheld = self.installed.withheld().filter(|it| it.contains(['.', '/'])).filter(is_named).take(MAX_NOTES).map(|path| {
                format!("git ignores `{path}`, so commands do not see it. `caches` under `[sandbox]` would show it.")
            });
            let notes: Vec<_> = stale.chain(withheld).collect();
            report.notes.extend(notes);
        }
        if let Ending::Exited(code) = report.ending {
            match self.files.collect(workspace) {
                Ok(()) => return,
                Err(error) => report.ending = Ending::Refused { code, reason: error.to_string() },
            }
        }
        self.files.roll_back();
    }
}

impl Basis {
    fn replaces(&self, dependency: &str) -> bool {
        self.prepared
            .iter()
            .flat_map(|it| it.paths())
            .any(|path| Path::new(dependency).starts_with(path))
    }
}

fn is_unfit(dependency: &str, basis: &Basis) -> bool {
    basis.replaces(dependency) || contradiction(dependency, &basis.manifests).is_some()
}

/// The author's `caches`, and those of the `paths` that lie in the workspace.
fn wanted(call: &Call<'_>) -> Result<Wanted> {
    let origin = call.workspace.origin();
    let mut wanted = Wanted::default();
    wanted.discovers = call.shell.discovers;
    for cache in &call.shell.caches {
        let name = cache_name(cache)?;
        let source = origin.locate(&name).map(|(_, source)| source);
        if source.is_some_and(|source| source.canonicalize().is_ok_and(|real| real != source)) {
            let remedy = "take it out of `caches`, and list where it leads in `paths`";
            return Err(ShellError::Invalid(format!(
                "the cache `{name}` is reached through a link: {remedy}"
            )));
        }
        wanted.named.push(name);
    }
    let root = root_of(&origin);
    let inside = call.shell.paths.iter().filter_map(|path| path.strip_prefix(&root).ok()?.to_str());
    wanted.named.extend(inside.filter(|it| !it.is_empty()).map(str::to_owned));
    Ok(wanted)
}

/// What the home folder has, each as `~/NAME`.
fn in_home(files: &Files) -> impl Iterator<Item = String> + use<> {
    let entries = files.scratch().join("home").read_dir().into_iter().flatten().flatten();
    entries.map(|entry| format!("~/{}", entry.file_name().display()))
}
