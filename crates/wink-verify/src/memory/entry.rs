//! One entry of memory, and its file: Markdown, with optional front matter.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_tools::plumbing::front_matter;

use crate::{VerifyError, files};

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
        f.pad(match self {
            Self::Candidate => "candidate",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
        })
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
    /// Handles to what it was learnt from, such as `run:ID`.
    pub evidence: Vec<String>,
    /// When it was proposed, in ISO 8601.
    pub proposed_at: Option<String>,
    /// Its file.
    pub path: PathBuf,
    #[serde(skip)]
    pub(super) source: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    kind: Option<String>,
    evidence: Vec<String>,
    proposed_at: Option<String>,
}

impl MemoryEntry {
    pub(super) fn parse(
        (id, path): (String, &Path),
        status: MemoryStatus,
        source: String,
    ) -> Result<Self, VerifyError> {
        let fault = |message: String| VerifyError::new(path.display(), message);
        let whole = source.trim_start();
        let (head, text) = if whole.lines().next().is_some_and(|it| it.trim_end() == "---") {
            let (fields, body) = front_matter(whole).map_err(fault)?;
            files::check_version(path.display(), fields["version"].as_u64().unwrap_or(1))?;
            let head = Option::<Head>::deserialize(fields).map_err(|cause| {
                fault(format!("front matter: {cause}; `kind` is a word, and `evidence` a list"))
            })?;
            (head.unwrap_or_default(), body)
        } else {
            (Head::default(), whole)
        };
        let (text, Head { kind, evidence, proposed_at, .. }) = (text.trim().to_owned(), head);
        let kind = kind.unwrap_or_else(|| DEFAULT_KIND.to_owned());
        Ok(Self { id, status, text, kind, evidence, proposed_at, path: path.to_owned(), source })
    }

    /// The file of a new entry. JSON is YAML, and quotes whatever it is given.
    pub(super) fn compose(text: &str, kind: &str, evidence: &[String]) -> String {
        let (kind, evidence, now) = (json!(kind), json!(evidence), json!(files::now()));
        format!(
            "---\nversion: 1\nkind: {kind}\nevidence: {evidence}\nproposed_at: {now}\n---\n{text}\n"
        )
    }
}
