//! Marking a run by a command that tests its files.

mod harbor;
mod overlay;
mod validation;

use std::num::NonZeroUsize;
use std::sync::Arc;

use tokio::sync::Semaphore;
use wink_core::BoxFuture;
use wink_fs::Workspace;
use wink_tools::shell::{Ending, Invocation, Report, Shell, Site};

pub use self::validation::Validation;
use crate::text::bounded;
use crate::{Sample, Score, ScoreError, Scorer, Trial};

/// How much of a check's output its reason keeps.
const MAX_OUTPUT_BYTES: usize = 4 << 10;

/// Lays a sample's [hidden files](Sample#structfield.hidden) over those that its run left, and runs its
/// [check](Sample#structfield.check) on them in a sandbox. Exit code 0 passes. Any other end is a failure,
/// whose reason has the output.
///
/// ```
/// use wink_tools::shell::{Bubblewrap, Shell};
///
/// let scorer = wink_evals::scorers::Check::new(Shell::new(Bubblewrap::new()));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Check {
    shell: Shell,
    slots: Arc<Semaphore>,
}

impl Check {
    /// Runs checks in `shell`, with its setup. As many run at once as there are cores. If they have the
    /// host's network they take turns, since they would compete for ports.
    pub fn new(shell: Shell) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let slots = if shell.has_host_network() { 1 } else { cores.max(2) };
        Self { shell, slots: Arc::new(Semaphore::new(slots)) }
    }

    /// The mark for `files`, which stay as they are.
    async fn mark(&self, sample: &Sample, files: &Workspace) -> Result<Score, ScoreError> {
        let line = sample.check.as_deref().ok_or(NO_CHECK)?;
        let files = files.revealed();
        if let Some(task) = &sample.harbor {
            return harbor::test(self, sample, task, line, &files).await;
        }
        if let Some(folder) = &sample.hidden {
            overlay::lay(folder, &files).await?;
        }
        let report = self.run(&files, command(line).checking()).await?;
        Ok(match report.ending {
            // What it wrote is thrown away in any case.
            Ending::Exited(0) | Ending::Refused { code: 0, .. } => Score::check(true, ""),
            _ => {
                Score::check(false, self.reason(&format!("the check {}", ending(&report)), &report))
            }
        })
    }

    async fn run(&self, files: &Workspace, command: Invocation) -> Result<Report, ScoreError> {
        let _slot = self.slots.acquire().await?;
        Ok(self.shell.run(&Site::new(), files, command).await?)
    }

    /// `headline`, and on further lines what the command printed.
    fn reason(&self, headline: &str, report: &Report) -> String {
        let parts = [&report.stdout, &report.stderr].into_iter().chain(&report.notes);
        let parts: Vec<_> = parts.map(|it| it.trim_end()).filter(|it| !it.is_empty()).collect();
        let output = self.shell.redact(parts.join("\n"));
        format!("{headline}\n{}", bounded(&output, MAX_OUTPUT_BYTES)).trim_end().to_owned()
    }
}

const NO_CHECK: &str = "it has no `check`: give it a line for /bin/sh that tests the files";

/// Both streams are one, in the order of a terminal.
fn command(line: &str) -> Invocation {
    Invocation::new(["/bin/sh", "-c", &format!("exec 2>&1; {line}")])
}

fn ending(report: &Report) -> String {
    match &report.ending {
        Ending::Exited(code) | Ending::Refused { code, .. } => format!("exited with {code}"),
        Ending::TimedOut(limit) => format!("timed out after {limit:?}"),
        Ending::Killed(signal) => format!("was killed by signal {signal}"),
        _ => "passed a limit of the sandbox".to_owned(),
    }
}

impl Scorer for Check {
    fn score<'a>(&'a self, trial: &'a Trial<'a>) -> BoxFuture<'a, Result<Score, ScoreError>> {
        Box::pin(self.mark(trial.sample, trial.workspace))
    }

    fn name(&self) -> String {
        "check".to_owned()
    }

    fn check(&self, sample: &Sample) -> Result<(), ScoreError> {
        sample.check.as_ref().filter(|line| !line.trim().is_empty()).ok_or(NO_CHECK)?;
        if let Some(folder) = sample.hidden.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(format!(
                "`hidden` is {}, which is no folder: correct it",
                folder.display()
            )
            .into());
        }
        if sample.harbor.is_some() && !self.shell.confines() {
            return Err("a Harbor task needs /tests and /logs, so use bubblewrap or Podman".into());
        }
        Ok(self.shell.check()?)
    }
}
