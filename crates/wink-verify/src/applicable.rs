//! Whether a run's changes are fit to apply.

use wink_journal::Store;
use wink_runtime::{Status, StoredRun};

use crate::{CheckStatus, Evidence, Result, Verification, VerifyError};

/// Runs nest no deeper.
const MAX_DEPTH: usize = 16;

/// Checks that the changes of `run` are fit to apply. Those of a child are only if its parent's are.
///
/// # Errors
///
/// Fails if the run is still running, or has a contract that has not passed. A run that completed
/// with nothing to check is unverified, and fit.
pub async fn check_applicable(store: &dyn Store, run: &StoredRun) -> Result<()> {
    check(run)?;
    let mut parent = run.summary().child_of().cloned();
    for _ in 0..MAX_DEPTH {
        let Some(id) = parent else { break };
        let run = StoredRun::load(store, &id).await;
        let run = run.map_err(|cause| VerifyError::new(format!("run {id}"), cause))?;
        check(&run)?;
        parent = run.summary().child_of().cloned();
    }
    Ok(())
}

fn check(run: &StoredRun) -> Result<()> {
    let evidence = Evidence::of(run)?;
    let status = run.summary().status;
    let is_met = |it: &Verification| {
        it.result == CheckStatus::Pass || it.proves_nothing() && status == Status::Completed
    };
    let fault = if status == Status::Running {
        "it is still running"
    } else if evidence.contract.is_some() && !evidence.verification().is_some_and(is_met) {
        "its contract has not passed"
    } else {
        return Ok(());
    };
    Err(VerifyError::new(format!("run {}", run.summary().id), fault))
}
