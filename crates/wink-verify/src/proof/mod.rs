//! Proof of a change: what the contract's checks say of it, and of it with parts left out.

mod inline_tests;
mod prover;
mod results;
mod search;
mod test_files;
mod variants;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::Digest;
use wink_fs::{ChangeSet, MountOrigin};
use wink_runtime::StoredRun;

pub use self::prover::Prover;
use crate::words::{bullets, headed};
use crate::{CheckResult, CheckStatus, Contract};

/// The annotation of a run that holds its proof.
const ANNOTATION: &str = "proof";

/// What a [`Prover`] found. It displays as a report, and its serde form is permanent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proof {
    /// The result without the fix: with [only the tests](Self::tests_only) if the change has any,
    /// and otherwise on the [untouched](Self::untouched) files.
    pub before: CheckStatus,
    /// The result with the whole change.
    pub after: CheckStatus,
    /// The result on the untouched files.
    pub untouched: CheckStatus,
    /// The result with only the new or changed tests, if there are any.
    pub tests_only: Option<CheckStatus>,
    /// Each hunk of the change, in the patch's order.
    pub hunks: Vec<HunkProof>,
    /// The checks that gave different results on the same files. Each counts as blocked.
    pub flaky: Vec<String>,
    /// The required checks without the fix, with their output.
    pub checks_before: Vec<CheckResult>,
    /// The same with the whole change.
    pub checks_after: Vec<CheckResult>,
    /// How often the checks were run.
    pub runs: usize,
    /// How long it all took, in milliseconds.
    pub elapsed_ms: u64,
    /// A hash of the change, the contract and, for a run, the commits that it worked on.
    subject: Digest,
}

/// What the checks say of one hunk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HunkProof {
    /// Its file.
    pub path: String,
    /// Its [header](wink_fs::Hunk::header).
    pub header: String,
    /// Whether a check stops passing without it. `None` if it was not tried, or nothing can be said.
    pub needed: Option<bool>,
    /// Whether it changes tests, and nothing else.
    pub is_test: bool,
}

impl Proof {
    /// The proof that is recorded with `run`, unless its files or its contract have changed since, or it has
    /// gone on from another commit.
    pub fn of(run: &StoredRun) -> Option<Self> {
        let proof = Self::deserialize(run.annotation(ANNOTATION)?).ok()?;
        let contract = run.logged().last().map(|(_, contract)| contract);
        let subject = on_commits_of(run, digest(&run.own_changes(), contract.as_ref()));
        (proof.subject == subject).then_some(proof)
    }

    /// Whether the checks fail without the fix, and pass with it.
    pub fn is_proven(&self) -> bool {
        (self.before, self.after) == (CheckStatus::Fail, CheckStatus::Pass)
    }

    /// Whether it is proven, and why, in one line.
    pub fn verdict(&self) -> &'static str {
        use CheckStatus::{Fail, Pass};
        match (self.before, self.after) {
            (Fail, Pass) if self.tests_only.is_some() && self.untouched == Fail => {
                "proven: the checks fail without the fix, and pass with it. They failed on the \
                 untouched files already, so the new or changed tests are not shown to fail"
            }
            (Fail, Pass) => "proven: the checks fail without the fix, and pass with it",
            (_, Fail) => "not proven: the checks fail with the change",
            _ if !self.flaky.is_empty() => "not proven: a check is flaky",
            _ if self.checks_after.is_empty() => "not proven: no check is required",
            (Pass, Pass) if self.hunks.is_empty() => "not proven: nothing has changed",
            (Pass, Pass) if self.hunks.iter().all(|hunk| hunk.is_test) => {
                "not proven: only tests have changed"
            }
            (Pass, Pass) if self.tests_only.is_some() => {
                "not proven: the new or changed tests pass without a fix too"
            }
            (Pass, Pass) => "not proven: the checks pass without the change too",
            (_, Pass) => "not proven: a check cannot run without the fix",
            _ => "not proven: a check cannot run",
        }
    }

    /// The text of `proof.json`.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", json!(self))
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let results = [
            ("on the untouched files", Some(self.untouched)),
            ("with only the new or changed tests", self.tests_only),
            ("with the whole change", Some(self.after)),
        ];
        let results = results.into_iter().filter_map(|(on, it)| Some(format!("{on}: {}", it?)));
        let hunks = |is_listed: fn(&HunkProof) -> bool| {
            let listed = self.hunks.iter().filter(|hunk| is_listed(hunk));
            bullets(listed.map(|it| format!("{} {}", it.path.escape_debug(), it.header)))
        };
        let lists = headed([
            ("Checks:", bullets(results)),
            ("Flaky, so nothing is claimed from them:", bullets(&self.flaky)),
            (
                "Needed (a check fails without it):",
                hunks(|it| it.needed == Some(true) && !it.is_test),
            ),
            (
                "Tests whose change is needed (see that none was weakened):",
                hunks(|it| it.needed == Some(true) && it.is_test),
            ),
            (
                "Not covered (the checks pass without it):",
                hunks(|it| it.needed == Some(false) && !it.is_test),
            ),
            ("Tests:", hunks(|it| it.needed == Some(false) && it.is_test)),
            ("Not tried:", hunks(|it| it.needed.is_none())),
        ]);
        write!(f, "Result: {}\n\n{lists}", self.verdict())
    }
}

fn on_commits_of(run: &StoredRun, subject: Digest) -> Digest {
    let commits: Vec<_> = run.origin().mounts().iter().map(MountOrigin::commit).collect();
    Digest::of_json(json!([subject, commits]))
}

fn digest(changes: &ChangeSet, contract: Option<&Contract>) -> Digest {
    Digest::of_json(json!([changes.clone().only(|_| true).manifest(), contract]))
}
