//! One working directory: a workspace's files with one set of dependencies, and a home folder.

mod dependencies;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wink_fs::{Installed, Layers, Mirror, Overlay, Wanted, Workspace};

pub(in crate::shell) use self::dependencies::{Basis, outside, wanted};
use super::Call;
use super::copying::copy_tree;
use super::files::Files;
use super::git::Repository;
use super::surroundings::Surroundings;
use crate::shell::execute::execute;
use crate::shell::layout::{Layout, root_of};
use crate::shell::output::{self};
use crate::shell::proxy::{Proxy, Traffic};
use crate::shell::setup::Prepared;
use crate::shell::{Ending, Job, Report, Result, Shell};

/// How many refusals, or withheld files, one report names.
const MAX_NOTES: usize = 5;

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
    repositories: Vec<Repository>,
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
        let wanted = wanted(call.shell, &call.workspace.origin())?;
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
        let installed = Installed::find(call.workspace, &Wanted::default());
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
            repositories: Repository::write_all(
                call,
                &installed,
                &files.scratch(),
                basis.prepared.as_deref().map_or(&[], Prepared::paths),
            ),
            files,
            root,
            wanted,
            installed,
            dependencies: BTreeMap::new(),
            prepared: basis.prepared.clone(),
            surroundings,
            purpose: Purpose::Untried,
            is_vacant: true,
        };
        workdir.choose_dependencies(basis, call)?;
        Ok(workdir)
    }

    pub(super) fn is_usable_by(&self, shell: &Shell) -> bool {
        !self.files.is_lost()
            && self.wanted.discovers == shell.discovers
            && (!self.files.is_overlay() || shell.sandbox.mounts_overlays())
    }

    pub(super) fn has_setup_of(&self, basis: &Basis) -> bool {
        self.prepared.as_ref().map(|it| it.files()) == basis.prepared.as_ref().map(|it| it.files())
    }

    pub(super) fn is_overlay(&self) -> bool {
        self.files.is_overlay()
    }

    /// Whether a command may have failed only because an overlay cannot rename the host's folders.
    pub(super) fn may_have_caused(&self, report: &Report) -> bool {
        matches!(report.ending, Ending::Exited(1..)) && self.has_refused_rename(report)
    }

    pub(super) fn has_refused_rename(&self, report: &Report) -> bool {
        let says = |words| report.stdout.contains(words) || report.stderr.contains(words);
        self.is_overlay() && ["cross-device link", "CrossesDevices"].into_iter().any(says)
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
            // Such a command is run again on a copy.
            if !(self.may_have_caused(&report) && call.shell.is_sealed()) {
                self.conclude(&mut report, basis, call.workspace);
            }
        }
        Ok((report, traffic))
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
        self.repositories
            .iter()
            .try_for_each(|it| it.lay_out(call, &self.files.additions(), &mut layout))?;
        let outputs = layout.scratch.join("output");
        if call.outputs.write(&outputs)? {
            layout.show(outputs, output::FOLDER);
        }
        Ok(layout)
    }

    fn conclude(&mut self, report: &mut Report, basis: &Basis, workspace: &Workspace) {
        if report.ending != Ending::Exited(0) {
            report.notes.extend(self.hints(report, basis));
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

/// What the home folder has, each as `~/NAME`.
fn in_home(files: &Files) -> impl Iterator<Item = String> + use<> {
    let entries = files.scratch().join("home").read_dir().into_iter().flatten().flatten();
    entries.map(|entry| format!("~/{}", entry.file_name().display()))
}
