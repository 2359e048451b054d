//! A change to what later runs are told, which only a person's decision makes.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use wink_internal::text::lock_folder;

use crate::{Result, VerifyError, files};

/// A change to memory or a playbook that has not been made. Show it to a person, and
/// [`commit`](Self::commit) it if they agree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[must_use = "nothing is saved until it is committed"]
pub struct Save {
    /// Such as `approve memory` or `weave playbook`.
    pub operation: String,
    /// The entry or the recommendation.
    pub id: String,
    /// The exact text that is saved, or set aside.
    pub text: String,
    /// The file that will hold it.
    pub destination: PathBuf,
    /// Why it will matter in later tasks, if whoever proposed it has said.
    pub reusable_because: Option<String>,
    /// What was kept out of the text, such as private details, if whoever proposed it has said.
    pub left_out: Option<String>,
    /// How to take it back.
    pub undo: String,
    /// Handles to the runs that it came from.
    pub evidence: Vec<String>,
    /// The file that records the decision.
    #[serde(skip)]
    pub ledger: PathBuf,
    #[serde(skip)]
    steps: Vec<Step>,
}

/// One file's text, or absence, before and after.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Step {
    path: PathBuf,
    before: Option<String>,
    after: Option<String>,
}

impl Save {
    /// A save in `folder`, such as `.wink`.
    pub(crate) fn new(folder: &Path, operation: &str, destination: PathBuf, text: &str) -> Self {
        Self {
            operation: operation.to_owned(),
            id: String::new(),
            text: text.to_owned(),
            destination,
            reusable_because: None,
            left_out: None,
            undo: String::new(),
            evidence: Vec::new(),
            ledger: folder.join("maintenance/ledger.jsonl"),
            steps: Vec::new(),
        }
    }

    /// Has it write `path`, or with `None` remove it. Steps go in order, so writes should come first.
    pub(crate) fn setting(mut self, path: &Path, after: Option<&str>) -> Result<Self> {
        let before = files::read_optional(path)?;
        self.steps.push(Step { path: path.to_owned(), before, after: after.map(str::to_owned) });
        Ok(self)
    }

    /// Makes the change, and adds it to the ledger.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be written, or has changed since this was made.
    pub fn commit(&self) -> Result<()> {
        let unwritable = || VerifyError::io("write", &self.ledger);
        let _lock = lock_folder(&self.ledger).map_err(unwritable())?;
        let mut ledger =
            OpenOptions::new().create(true).append(true).open(&self.ledger).map_err(unwritable())?;
        for Step { path, before, .. } in &self.steps {
            if files::read_optional(path)? != *before {
                let message = "it has changed since it was shown, so nothing is saved: look again";
                return Err(VerifyError::new(path.display(), message));
            }
        }
        for Step { path, before, after } in &self.steps {
            match (before, after) {
                (_, Some(text)) => files::write_file(path, text)?,
                (Some(_), None) => {
                    fs::remove_file(path).map_err(VerifyError::io("remove", path))?;
                }
                (None, None) => {}
            }
        }
        let mut line = json!(self);
        line["at"] = files::now().into();
        let written = ledger.write_all(format!("{line}\n").as_bytes());
        written.and_then(|()| ledger.sync_all()).map_err(unwritable())
    }
}
