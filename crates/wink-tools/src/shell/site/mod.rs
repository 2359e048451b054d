//! The place that a run's commands share, and the order of work in it.

mod call;
mod copying;
mod files;
mod git;
mod leftovers;
mod surroundings;
mod workdir;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use wink_fs::{ChangeSet, Workspace};

pub(super) use self::call::Call;
pub(super) use self::copying::cache_name;
pub(super) use self::leftovers::Leftovers;
pub(super) use self::workdir::{Basis, Workdir, outside, wanted};
use super::execute::IsUnwanted;
use super::output::Outputs;
use super::setup::{Dependencies, Preparer};
use super::{Ending, Invocation, Report, Result, Shell, ShellError};

/// Where commands work: a private view of a workspace, with the build output and the home folder
/// that earlier commands left. A run has one, as a resource.
///
/// Commands take turns in it, and all their workspaces must have the same mounts. It is made for the
/// first command, and deleted when this is dropped.
#[derive(Debug, Default)]
pub struct Site(Arc<SharedSite>);

/// A site, as the thread of a command holds it.
#[derive(Debug, Default)]
pub(super) struct SharedSite {
    state: Mutex<State>,
    outputs: Outputs,
    leftovers: Mutex<Leftovers>,
    is_used: AtomicBool,
    probes: Arc<Probes>,
}

/// The lines that have been tried on what the host has installed, and whether each succeeded.
type Probes = Mutex<HashMap<String, bool>>;

#[derive(Debug, Default)]
struct State {
    workdir: Option<Workdir>,
    preparer: Preparer,
    /// Set once an overlay could not be mounted, or could not do what a command needed.
    copies: bool,
}

impl Site {
    /// A site with nothing on disk yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Another site for the same run. It shares no file with this one, only the knowledge of whether
    /// the host's dependencies make a [setup](super::Setup) needless.
    #[must_use]
    pub fn sibling(&self) -> Self {
        Self(Arc::new(SharedSite { probes: Arc::clone(&self.0.probes), ..SharedSite::default() }))
    }

    pub(super) fn shared(&self) -> Arc<SharedSite> {
        Arc::clone(&self.0)
    }

    /// The whole of an output that was cut, by the name that its note gives.
    pub(crate) fn saved_output(&self, name: &str) -> Option<Arc<str>> {
        self.0.outputs.get(name)
    }

    /// The ignored files that commands have left in it, which go when it does.
    pub(super) fn leftovers(&self) -> Leftovers {
        self.0.leftovers.lock().clone()
    }

    /// Whether a command has run in it.
    pub(super) fn is_used(&self) -> bool {
        self.0.is_used.load(Ordering::Relaxed)
    }
}

/// Waits for an abandoned command to die, so that a program which then exits leaves nothing.
impl Drop for Site {
    fn drop(&mut self) {
        *self.0.state.lock() = State::default();
    }
}

impl SharedSite {
    /// Runs a command, and stages its changes in `fork`. It blocks, and not on a runtime's thread.
    pub(super) fn run(
        &self,
        shell: &Shell,
        fork: &Workspace,
        invocation: &Invocation,
        is_unwanted: IsUnwanted<'_>,
    ) -> Result<Report> {
        let mut state = self.state.lock();
        if is_unwanted() {
            return Err(ShellError::NotStarted("it was cancelled".to_owned()));
        }
        let domains = shell.reachable();
        let call = Call {
            shell,
            workspace: fork,
            invocation,
            domains,
            outputs: &self.outputs,
            is_unwanted,
        };
        let mut report = state.run(&call, &self.probes)?;
        for stream in [&mut report.stdout, &mut report.stderr] {
            self.outputs.cut(stream, shell.max_output_bytes, invocation.saves_output);
        }
        *self.leftovers.lock() = Leftovers::new(state.workdir.iter().flat_map(Workdir::leftovers));
        self.is_used.store(true, Ordering::Relaxed);
        Ok(report)
    }
}

impl State {
    fn run(&mut self, call: &Call<'_>, probes: &Probes) -> Result<Report> {
        let mut setups = std::mem::take(&mut self.preparer);
        let is_needed = call.invocation.is_check || call.shell.setup.is_some();
        let staged = if is_needed { call.workspace.staged() } else { ChangeSet::default() };
        let dependencies = setups.prepare(call, &staged, |line| {
            if let Some(&has_succeeded) = probes.lock().get(line) {
                return Ok(has_succeeded);
            }
            let invocation = &Invocation::new(["/bin/sh", "-c", line]);
            let probe =
                Call { invocation, workspace: &call.workspace.pristine(), domains: None, ..*call };
            let Ending::Exited(code) = self.run_on(&Basis::default(), &probe)?.ending else {
                return Ok(false);
            };
            probes.lock().insert(line.to_owned(), code == 0);
            Ok(code == 0)
        });
        self.preparer = setups;
        let (prepared, failure) = match dependencies? {
            Dependencies::Installed => (None, None),
            Dependencies::Prepared(prepared) => (Some(prepared), None),
            Dependencies::Failed { report, .. } if call.invocation.is_check => return Ok(*report),
            Dependencies::Failed { summary, earlier, .. } => (earlier, Some(summary)),
        };
        let is_exact = call.invocation.is_check || prepared.is_some();
        let manifests = if is_exact { staged } else { ChangeSet::default() };
        let mut report = self.run_on(&Basis { prepared, manifests }, call)?;
        report.notes.extend(failure.filter(|_| report.ending != Ending::Exited(0)));
        Ok(report)
    }

    fn run_on(&mut self, basis: &Basis, call: &Call<'_>) -> Result<Report> {
        // It is put back only when nothing can be at work in it, so never after a panic.
        let kept = self
            .workdir
            .take()
            .filter(|it| it.is_usable_by(call.shell) && !(self.copies && it.is_overlay()));
        // A check that needs dependencies of its own does not cost later commands their build output.
        let is_apart = |kept: &Workdir| {
            let is_for_check = basis.prepared.as_ref().is_some_and(|it| it.is_for_check());
            call.invocation.is_check && (is_for_check || kept.has_setup_of(basis))
        };
        let (spared, mut workdir) = match kept {
            Some(workdir) if workdir.has_setup_of(basis) && workdir.suits(basis) => (None, workdir),
            other => (other.filter(is_apart), Workdir::new(basis, call, self.copies)?),
        };
        let mut result = workdir.run(basis, call);
        let cannot_mount =
            workdir.is_untried_overlay() && matches!(result, Err(ShellError::NotStarted(_)));
        let needs_copy =
            result.as_ref().is_ok_and(|(report, _)| workdir.has_refused_rename(report));
        let has_failed = result.as_ref().is_ok_and(|(report, _)| workdir.may_have_caused(report));
        if cannot_mount || has_failed && call.shell.is_sealed() {
            let lost = Leftovers::new(workdir.leftovers()).loss();
            workdir = Workdir::new(basis, call, true)?;
            result = workdir.run(basis, call);
            if let Ok((report, _)) = &mut result {
                report.notes.extend(lost);
            }
            self.copies = result.is_ok();
        } else if let (true, Ok((report, _))) = (needs_copy, &mut result) {
            report.notes.push(
                "The sandbox could not rename a folder. It can from now on, so do that again."
                    .to_owned(),
            );
            self.copies = true;
        }
        self.workdir = spared.or(Some(workdir).filter(Workdir::is_vacant));
        result.map(|(report, _)| report)
    }
}
