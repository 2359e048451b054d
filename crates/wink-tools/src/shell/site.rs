//! The copy of the workspace that commands share, and the order of work in it.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use wink_fs::{Mirror, Workspace};

use super::execute::{IsUnwanted, execute};
use super::{Ending, Invocation, Job, Report, Result, Shell, ShellError, caches};

/// Where commands work: a private copy of a workspace, with the build output and the home folder
/// that earlier commands left. A run has one, as a resource.
///
/// Commands take turns in it, and all their workspaces must have the same mounts. The copy is made
/// for the first command, and deleted when this is dropped.
#[derive(Debug, Default)]
pub struct Site(SiteHandle);

/// A site, as the thread of a command holds it.
#[derive(Clone, Debug, Default)]
pub(super) struct SiteHandle(Arc<Mutex<Option<SiteState>>>);

#[derive(Debug)]
struct SiteState {
    mirror: Mirror,
    /// The caches that have been copied, or that the host lacks.
    caches: BTreeSet<String>,
}

impl Site {
    /// A site with nothing on disk yet.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn handle(&self) -> SiteHandle {
        self.0.clone()
    }
}

/// Waits for an abandoned command to die, so that a program which then exits leaves nothing.
impl Drop for Site {
    fn drop(&mut self) {
        self.0.0.lock().take();
    }
}

impl SiteHandle {
    /// Runs a command, and stages its changes in `fork`. It blocks, and not on a runtime's thread.
    pub(super) fn run(
        &self,
        shell: &Shell,
        fork: &Workspace,
        invocation: &Invocation,
        is_unwanted: IsUnwanted<'_>,
    ) -> Result<Report> {
        let mut slot = self.0.lock();
        if is_unwanted() {
            return Err(ShellError::NotStarted("it was cancelled".to_owned()));
        }
        // It is put back only when nothing can be at work in it, so never after a panic.
        let mut state = match slot.take().filter(|state| !state.mirror.is_lost()) {
            Some(state) => state,
            None => SiteState { mirror: Mirror::new()?, caches: BTreeSet::new() },
        };
        let mut is_vacant = true;
        let report = state.prepare(shell, fork, is_unwanted).and_then(|()| {
            let job = Job::new(shell, invocation, fork, &state.mirror)?;
            execute(shell, &job, invocation, is_unwanted, &mut is_vacant)
        });
        let report = report.map(|report| state.conclude(report, fork));
        *slot = is_vacant.then_some(state);
        report
    }
}

impl SiteState {
    fn prepare(
        &mut self,
        shell: &Shell,
        fork: &Workspace,
        is_unwanted: IsUnwanted<'_>,
    ) -> Result<()> {
        self.mirror.update(fork)?;
        for cache in &shell.caches {
            let name = caches::name(cache)?;
            if !self.caches.contains(&name) {
                self.mirror.ignore(&name);
                caches::copy(&name, fork, &self.mirror, is_unwanted)?;
                self.caches.insert(name);
            }
        }
        Ok(())
    }

    fn conclude(&mut self, mut report: Report, fork: &Workspace) -> Report {
        if let Ending::Exited(code) = report.ending {
            match self.mirror.collect(fork) {
                Ok(()) => return report,
                Err(error) => report.ending = Ending::Refused { code, reason: error.to_string() },
            }
        }
        self.mirror.roll_back();
        report
    }
}
