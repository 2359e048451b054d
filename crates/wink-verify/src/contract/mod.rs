//! What a task must achieve, what it may not touch, and how that is checked.

mod checks;
mod enforce;
mod judge;
mod limits;
mod section;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use wink_session::{SliceKind, Stored};

pub use self::checks::{CheckList, CommandCheck, ManualCheck, Platform};
pub(crate) use self::judge::Judge;
use crate::{Result, VerifyError, files};

const MAX_CHECKS: usize = 1000;
const SAFEGUARDS: [(&str, &[&str]); 3] = [
    ("at the top", &["forbidden_tools", "forbidden_paths", "protected_paths", "preserved_paths"]),
    ("in `verification`", &["commands", "manual_checks"]),
    ("in a command", &["approval_required", "safe", "timeout_ms", "platforms", "cwd"]),
];

/// A task's contract, in the format of Tink's `contract.json`.
///
/// ```
/// use wink_verify::{CommandCheck, Contract};
///
/// let mut contract = Contract::new("bug_fix");
/// contract.success_conditions.push("Leap years are right".into());
/// contract.protected_paths.push("tests/".into());
/// contract.verification.commands.push(CommandCheck::new("tests", "cargo test"));
/// assert_eq!(Contract::parse(&contract.to_json())?, contract);
/// # Ok::<(), wink_verify::VerifyError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `task_type` and `verification`")]
#[non_exhaustive]
pub struct Contract {
    /// The kind of task, such as `code_change`, `bug_fix`, `review`, `research`, `docs` or `release`.
    #[serde(default)]
    pub task_type: String,
    /// Tags such as `destructive` or `public_publish`, by which rules are chosen.
    #[serde(default)]
    pub risk: Vec<String>,
    /// What is true once it is done, in prose.
    #[serde(default)]
    pub success_conditions: Vec<String>,
    /// What must not be done, in prose. The model is told, and nothing enforces it.
    #[serde(default)]
    pub forbidden: Vec<String>,
    /// Tools that may not be called. The name of a suite or an MCP server covers all its tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbidden_tools: Vec<String>,
    /// Globs of what no tool may read or change. Checks still see it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbidden_paths: Vec<String>,
    /// Globs of what tools may read, but not add, change or delete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub protected_paths: Vec<String>,
    /// Globs of where files may be added, but none that is there changed or deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub preserved_paths: Vec<String>,
    /// The paths that the task is about, by which rules are chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_paths: Vec<String>,
    /// The checks.
    pub verification: CheckList,
    /// What the answer should show.
    #[serde(default)]
    pub evidence: WantedEvidence,
    /// Any other keys, which are kept. A rule may test them.
    #[serde(flatten)]
    pub facts: Map<String, Value>,
    /// The file that it was read from.
    #[serde(skip)]
    path: Option<PathBuf>,
    /// The host's files that define how a run is judged.
    #[serde(skip)]
    judges: Vec<PathBuf>,
}

/// The `evidence` of a [`Contract`], in prose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with `required`")]
#[non_exhaustive]
pub struct WantedEvidence {
    /// What must be shown.
    pub required: Vec<String>,
    /// What else to report.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub report: Vec<String>,
}

impl Stored for Contract {
    const NAME: &'static str = "wink.contract";
    const KIND: SliceKind = SliceKind::Log;
}

impl Contract {
    /// A contract with no conditions or checks yet.
    pub fn new(task_type: impl Into<String>) -> Self {
        Self { task_type: task_type.into(), ..Self::default() }
    }

    /// Reads the contract at `path`. No run that it judges can change that file.
    ///
    /// # Errors
    ///
    /// Names the file, the key and the remedy.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read: Self = files::parse_json(path.display(), &files::read(path)?)?;
        let contract = Self { path: Some(path.to_owned()), ..read }.protecting_file(path);
        contract.validate().map(|()| contract)
    }

    /// Reads a contract's JSON.
    ///
    /// # Errors
    ///
    /// Names the key and the remedy.
    pub fn parse(json: &str) -> Result<Self> {
        let contract: Self = files::parse_json(Self::default().origin(), json)?;
        contract.validate().map(|()| contract)
    }

    /// Also protects a file of the host's, wherever a run mounts it.
    #[must_use]
    pub fn protecting_file(mut self, path: impl AsRef<Path>) -> Self {
        // If it is a link, both the link and what it leads to.
        let given = std::path::absolute(&path).ok();
        let link =
            given.and_then(|it| Some(it.parent()?.canonicalize().ok()?.join(it.file_name()?)));
        self.judges.extend(link.into_iter().chain(path.as_ref().canonicalize()));
        self
    }

    /// The same, with those of `checks` that it lacks after its own.
    #[must_use]
    pub fn with_manual_checks(mut self, checks: impl IntoIterator<Item = ManualCheck>) -> Self {
        for check in checks {
            if !self.verification.manual_checks.contains(&check) {
                self.verification.manual_checks.push(check);
            }
        }
        self
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", json!(self))
    }

    pub(crate) fn origin(&self) -> String {
        self.path.as_ref().map_or_else(|| "the contract".into(), |it| it.display().to_string())
    }

    pub(crate) fn fault(&self, message: impl std::fmt::Display) -> VerifyError {
        VerifyError::new(self.origin(), message)
    }

    fn validate(&self) -> Result<()> {
        let version = self.facts.get("version").and_then(Value::as_u64);
        files::check_version(self.origin(), version.unwrap_or(1))?;
        let CheckList { commands, manual_checks, other } = &self.verification;
        if commands.len() + manual_checks.len() > MAX_CHECKS {
            return Err(self.fault(format!("it has over {MAX_CHECKS} checks: join some")));
        }
        if let Some(blank) = commands.iter().find(|check| check.command.trim().is_empty()) {
            return Err(self.fault(format!("the command of {:?} is empty: write one", blank.name)));
        }
        let others = [&self.facts, other].into_iter();
        let others = others.chain(commands.iter().map(|check| &check.other));
        let keys = others.chain(manual_checks.iter().map(|check| &check.other)).flat_map(Map::keys);
        files::check_spelling(self.origin(), keys, &SAFEGUARDS)?;
        let is_bare = commands.is_empty() && manual_checks.is_empty();
        let has_command = |value: &Value| value[0]["command"].is_string();
        if let Some((key, _)) = other.iter().find(|(_, value)| is_bare || has_command(value)) {
            return Err(self.fault(format!(
                "`verification.{key}` is no list of checks: use `commands` or `manual_checks`"
            )));
        }
        let ignores_text = |check: &&ManualCheck| {
            check.contains.is_some() && check.method.as_deref() == Some("file-exists")
        };
        if let Some(ManualCheck { name, .. }) = manual_checks.iter().find(ignores_text) {
            return Err(
                self.fault(format!("{name:?} has `contains`: give it the method `doc-contains`"))
            );
        }
        limits::Limits::of(self).map(drop)
    }
}
