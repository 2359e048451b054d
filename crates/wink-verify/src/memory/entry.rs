//! One entry of memory, and its file: Markdown, with optional front matter.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_internal::front_matter;

use super::MemoryProposal;
use crate::{Result, VerifyError, files};

pub(super) const DEFAULT_KIND: &str = "lesson";

/// Where an entry stands, which is the folder that its file is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MemoryStatus {
    /// It is proposed, and reaches no prompt.
    Candidate,
    /// New runs are shown it.
    Approved,
    /// It reaches no prompt, and cannot be proposed again.
    Rejected,
}

impl fmt::Display for MemoryStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something to remember.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MemoryEntry {
    /// The name of its file.
    pub id: String,
    /// Where it stands.
    pub status: MemoryStatus,
    /// What a prompt is given.
    pub text: String,
    /// A word such as `lesson`, `preference` or `mistake`.
    pub kind: String,
    /// Why it will matter in other tasks, if that was said. No prompt is given this.
    pub reusable_because: Option<String>,
    /// What was kept out of its text, if that was said. No prompt is given this.
    pub left_out: Option<String>,
    /// Handles to what it was learnt from, such as `run:ID`.
    pub evidence: Vec<String>,
    /// When it was proposed, in ISO 8601.
    pub proposed_at: Option<String>,
    /// Its file.
    pub path: PathBuf,
    #[serde(skip)]
    pub(super) source: String,
}

impl MemoryEntry {
    pub(super) fn parse(
        (id, path): (String, &Path),
        status: MemoryStatus,
        source: String,
    ) -> Result<Self> {
        let page = files::with_readable_head(&source, "---");
        let whole = page.trim_start();
        let has_head = whole.lines().next().is_some_and(|it| it.trim_end() == "---");
        let (fields, text) = match has_head.then(|| front_matter::parse(whole)) {
            Some(Ok(parts)) => parts,
            Some(Err(fault)) if status == MemoryStatus::Approved => {
                return Err(VerifyError::new(path.display(), fault));
            }
            // One that reaches no prompt stands in nobody's way.
            _ => (Value::Null, whole),
        };
        files::check_version(path.display(), fields["version"].as_u64().unwrap_or(1))?;
        let word = |value: &Value| value.as_str().map(str::to_owned);
        let handles = &fields["evidence"];
        let handles = handles.as_array().map_or(std::slice::from_ref(handles), Vec::as_slice);
        Ok(Self {
            id,
            status,
            text: text.trim().to_owned(),
            kind: word(&fields["kind"]).unwrap_or_else(|| DEFAULT_KIND.to_owned()),
            reusable_because: word(&fields["reusable_because"]),
            left_out: word(&fields["left_out"]),
            evidence: handles.iter().filter_map(word).collect(),
            proposed_at: word(&fields["proposed_at"]),
            path: path.to_owned(),
            source,
        })
    }

    /// The file of a new entry. JSON is YAML, and quotes whatever it is given.
    pub(super) fn compose(proposal: &MemoryProposal) -> String {
        let fields = [
            ("version", json!(1)),
            ("kind", json!(proposal.kind)),
            ("reusable_because", json!(proposal.reusable_because)),
            ("left_out", json!(proposal.left_out)),
            ("evidence", json!(proposal.evidence)),
            ("proposed_at", json!(files::now())),
        ];
        let stated = fields.iter().filter(|(_, value)| !value.is_null());
        let lines: Vec<_> = stated.map(|(key, value)| format!("{key}: {value}")).collect();
        format!("---\n{}\n---\n{}\n", lines.join("\n"), proposal.text)
    }
}
