//! What a commit says.
//!
//! A forge and its bots act on commit messages in many ways, down to crediting the authors that a
//! trailer names, and a commit outlasts any description. So none of the model's words goes into one.

use wink_runtime::StoredRun;

use crate::record::turn_key;
use crate::text::verdict;
use crate::verified::Verified;

pub(crate) fn commit_message(run: &StoredRun, title: &str, verified: &Verified) -> String {
    let turn = run.turns();
    let lead = if turn > 1 { format!("Turn {turn}: ") } else { String::new() };
    format!(
        "{lead}{title}\n\nVerification: {}\nProof: {}\n\n{}\nWink-Turn: {turn}\n{}\n",
        verified.verification.report.result_line,
        verdict(verified.proof.as_ref()),
        run_trailer(run),
        trailer(run),
    )
}

/// The line that names the run, in whatever store.
pub(crate) fn run_trailer(run: &StoredRun) -> String {
    format!("Wink-Run: {}", run.summary().id)
}

/// The line by which a repeated delivery knows its own commit.
pub(crate) fn trailer(run: &StoredRun) -> String {
    format!("Wink-Delivery: {}", turn_key(run))
}
