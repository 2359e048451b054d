//! What came of a contract's checks, in the format of Tink's `verification.json`.
//!
//! These forms are stored, so the output of a command is bounded in them, and they hold no secret.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_internal::redact::shapes;
use wink_runtime::{Outcome, Status, Summary};
use wink_session::{SliceKind, Stored};

use crate::words::{bullets, headed, tail};
use crate::{Contract, files};

/// The result of verifying a contract. It displays as its [`Report`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// [`Fail`](CheckStatus::Fail) if a required check failed, else [`Blocked`](CheckStatus::Blocked)
    /// if one did not run, else [`Pass`](CheckStatus::Pass).
    pub result: CheckStatus,
    /// The result on the files that the run began with, if it has a baseline of the same checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<CheckStatus>,
    /// Each check, in order.
    pub checks: Vec<CheckResult>,
    /// The same, in a few lines.
    pub report: Report,
    /// The contract's path.
    pub contract: String,
    /// When it ended, in ISO 8601.
    pub timestamp: String,
    /// `linux`, `macos` or `unknown`.
    pub platform: String,
    surface: String,
}

impl Stored for Verification {
    const NAME: &'static str = "wink.verification";
    const KIND: SliceKind = SliceKind::Log;
}

/// The verification of a run's untouched files. As an event, it comes before the first request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Baseline(pub Verification);

impl Stored for Baseline {
    const NAME: &'static str = "wink.baseline";
    const KIND: SliceKind = SliceKind::Log;
}

/// What came of a check, or of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckStatus {
    /// It holds.
    Pass,
    /// It does not.
    Fail,
    /// It is required, and did not run.
    Blocked,
    /// It is optional, and did not run.
    Skipped,
}

/// Which of a contract's lists a check is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckKind {
    /// `commands`.
    Command,
    /// `manual_checks`.
    Manual,
}

/// Why a check did not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureType {
    /// Its command exited with another code than 0, or was killed.
    CommandFailed,
    /// It was inspected, and does not hold.
    ManualFailed,
    /// It is not for this platform.
    PlatformExcluded,
    /// It needs a person, who was not there or did not allow it.
    ApprovalRequired,
    /// Its folder or its program is missing.
    MissingTarget,
    /// It could not be run or inspected.
    NotRun,
}

/// What came of one check. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[non_exhaustive]
#[display("{}: {}. {}", self.label(), self.status, self.finding())]
pub struct CheckResult {
    /// Its name in the contract.
    pub name: String,
    /// Whether it is run or inspected.
    pub kind: CheckKind,
    /// What came of it.
    pub status: CheckStatus,
    /// Whether it bears on the result.
    pub required: bool,
    /// What was seen, in one line. The end of a command's output follows that, without secrets.
    pub evidence: String,
    /// Its command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// What it inspects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// The code with which its command exited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The line of the sandbox's setup that failed, so that its command did not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_setup: Option<String>,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure_type: Option<FailureType>,
    /// The smallest step towards its passing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_action: Option<String>,
}

/// The compact form of a [`Verification`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The result, and how many required checks passed.
    pub result_line: String,
    /// The checks that ran.
    pub checked: Vec<String>,
    /// Those that failed or are blocked, with the reason.
    pub problems: Vec<String>,
    /// Those that have yet to pass, or were skipped.
    pub remaining: Vec<String>,
    /// The one thing to do next.
    pub next_action: String,
}

impl Verification {
    pub(crate) fn new(contract: &Contract, platform: &str, checks: Vec<CheckResult>) -> Self {
        use CheckStatus::{Blocked, Fail, Pass, Skipped};
        let required = || checks.iter().filter(|check| check.required);
        let first = |status| required().find(|check| check.status == status);
        let decisive = first(Fail).or(first(Blocked));
        let is_empty = required().next().is_none();
        let result = decisive.map_or(if is_empty { Blocked } else { Pass }, |check| check.status);
        let otherwise = if is_empty { "Add a required check to the contract." } else { "None." };
        let with = |statuses: &'static [CheckStatus]| {
            checks.iter().filter(|check| statuses.contains(&check.status))
        };
        let passed = required().filter(|check| check.status == Pass).count();
        let report = Report {
            result_line: match required().count() {
                0 => format!("{result} (no check is required, so nothing is proven)"),
                all => format!("{result} ({passed} of {all} required checks passed)"),
            },
            checked: with(&[Pass, Fail]).map(|it| format!("{}: {}", it.name, it.status)).collect(),
            problems: with(&[Fail, Blocked]).map(ToString::to_string).collect(),
            remaining: with(&[Fail, Blocked, Skipped])
                .map(|it| if it.status == Skipped { it.to_string() } else { it.label() })
                .collect(),
            next_action: decisive.and_then(|it| it.next_action.clone()).unwrap_or(otherwise.into()),
        };
        let contract = shapes::redact(&contract.origin());
        let platform = platform.to_owned();
        let timestamp = files::now();
        let surface = "cli".to_owned();
        Self { result, before: None, checks, report, contract, timestamp, platform, surface }
    }

    /// The same, knowing the result of `baseline` if that is of the same checks.
    pub(crate) fn after(self, baseline: Option<&Baseline>) -> Self {
        let is_known = |check: &CheckResult| {
            self.checks.iter().any(|it| (&it.name, &it.command) == (&check.name, &check.command))
        };
        let same = baseline.filter(|Baseline(earlier)| earlier.checks.iter().all(is_known));
        Self { before: same.map(|Baseline(earlier)| earlier.result), ..self }
    }

    /// Whether the checks failed before the run's work, in a clause.
    pub fn before_line(&self) -> &'static str {
        match self.before {
            Some(CheckStatus::Fail) => "the checks failed before the change",
            Some(CheckStatus::Pass) if self.result == CheckStatus::Pass => {
                "the checks passed before the change too"
            }
            Some(CheckStatus::Pass) => "the checks passed before the change",
            Some(_) => "before the change, no check failed and some could not run",
            None => "it is not known whether the checks failed before the change",
        }
    }

    /// The latest of a run, unless it is a pass that later work may have undone.
    pub fn of<O>(outcome: &Outcome<O>) -> Option<&Self> {
        outcome.state().latest().filter(|it: &&Self| it.stands(outcome.summary()))
    }

    pub(crate) fn stands(&self, run: &Summary) -> bool {
        self.result != CheckStatus::Pass || run.status == Status::Completed
    }

    /// Whether no check was required. Such a verification is blocked, and its run completes as
    /// unverified.
    pub fn proves_nothing(&self) -> bool {
        self.checks.iter().all(|check| !check.required)
    }

    /// The required checks that did not pass.
    pub fn unmet(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| check.required && check.status != CheckStatus::Pass)
    }

    /// The text of `verification.json`.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", json!(self))
    }
}

impl CheckResult {
    /// The first line of its [evidence](Self::evidence).
    pub fn finding(&self) -> &str {
        self.evidence.lines().next().unwrap_or_default()
    }

    /// The end of what its command wrote, in about `bytes` at most and without secrets.
    pub fn output_within(&self, bytes: usize) -> Option<String> {
        self.evidence.split_once('\n').map(|(_, output)| tail(output, bytes))
    }

    /// Whether it did not run, and would have with a person at hand.
    pub(crate) fn needs_person(&self) -> bool {
        self.failure_type == Some(FailureType::ApprovalRequired)
            || self.kind == CheckKind::Manual && self.failure_type == Some(FailureType::NotRun)
    }

    fn label(&self) -> String {
        format!("{}{}", self.name, if self.required { "" } else { " (optional)" })
    }
}

impl fmt::Display for CheckStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { result_line, checked, problems, remaining, next_action } = &self.report;
        let list =
            |items: &[String]| if items.is_empty() { "- none".into() } else { bullets(items) };
        let lists = [("Checked:", checked), ("Problems:", problems), ("Remaining:", remaining)];
        let lists = headed(lists.map(|(heading, items)| (heading, list(items))));
        let before = self.before.map(|_| format!("; {}", self.before_line())).unwrap_or_default();
        write!(f, "Result: {result_line}{before}\n\n{lists}\n\nNext action: {next_action}")
    }
}
