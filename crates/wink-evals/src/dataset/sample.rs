//! One case of a dataset.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use wink_mailbox::Source;

use super::harbor::HarborTask;

/// One case to try an agent on.
///
/// ```
/// use wink_evals::{Sample, Source};
///
/// let sample = Sample::new("leap", "2000 is taken for a common year.", ())
///     .with_workspace(Source::folder("tasks/leap/workspace")?)
///     .with_hidden("tasks/leap/hidden")
///     .with_check("python3 -m unittest");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Sample<I = Value, E = Value> {
    /// Its name. In a file that gives none it is the sample's number, from 1.
    pub id: String,
    /// The params. A lone value serves an agent that needs one param.
    pub input: I,
    /// What the scorer holds the output against. In a file that gives none it is null.
    pub expected: E,
    /// The line on which it begins, if it came from a file.
    pub line: Option<usize>,
    /// The run's first message, in place of the prompt's.
    pub first_message: Option<String>,
    /// The files at the root of its workspace, in place of the eval's.
    pub workspace: Option<Source>,
    /// A folder that no run sees. It is laid over the run's files before the check.
    pub hidden: Option<PathBuf>,
    /// A line for `/bin/sh` that exits with 0 if the run's files are right.
    pub check: Option<String>,
    /// A folder that no run sees. Laid over the workspace, it makes the check pass.
    pub solution: Option<PathBuf>,
    /// Set if it was read from a task of Harbor's, whose folders are used in that format's way.
    pub(crate) harbor: Option<Arc<HarborTask>>,
}

impl<I, E> Sample<I, E> {
    /// A sample.
    pub fn new(id: impl Into<String>, input: I, expected: E) -> Self {
        Self {
            id: id.into(),
            input,
            expected,
            line: None,
            first_message: None,
            workspace: None,
            hidden: None,
            check: None,
            solution: None,
            harbor: None,
        }
    }

    /// Sets its [workspace](Self#structfield.workspace).
    pub fn with_workspace(self, source: Source) -> Self {
        Self { workspace: Some(source), ..self }
    }

    /// Sets its [hidden](Self#structfield.hidden) files.
    pub fn with_hidden(self, folder: impl Into<PathBuf>) -> Self {
        Self { hidden: Some(folder.into()), ..self }
    }

    /// Sets its [check](Self#structfield.check).
    pub fn with_check(self, line: impl Into<String>) -> Self {
        Self { check: Some(line.into()), ..self }
    }

    /// Sets its [solution](Self#structfield.solution).
    pub fn with_solution(self, folder: impl Into<PathBuf>) -> Self {
        Self { solution: Some(folder.into()), ..self }
    }

    pub(super) fn with_contents<J, F>(&self, input: J, expected: F) -> Sample<J, F> {
        Sample {
            id: self.id.clone(),
            input,
            expected,
            line: self.line,
            first_message: self.first_message.clone(),
            workspace: self.workspace.clone(),
            hidden: self.hidden.clone(),
            check: self.check.clone(),
            solution: self.solution.clone(),
            harbor: self.harbor.clone(),
        }
    }
}
