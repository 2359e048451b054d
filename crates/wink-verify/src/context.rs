//! The record of what a run's prompt was given, what it was not, and why.

use serde::{Deserialize, Serialize};
use wink_prompt::Toolset;
use wink_session::Stored;

/// One thing that was considered for a run's context.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ContextEntry {
    /// `task`, `attachment`, `instructions`, `playbook`, `draft` (a playbook for one run), `rule`,
    /// `guard`, `memory`, `path` or `external`.
    pub kind: String,
    /// Its name or id.
    pub source: String,
    /// Whether the run got it.
    pub included: bool,
    /// Why, or why not.
    pub reason: String,
    /// About how many tokens it adds to the prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}

impl ContextEntry {
    pub(crate) fn included(kind: &str, source: &str, reason: impl Into<String>) -> Self {
        Self { included: true, ..Self::excluded(kind, source, reason) }
    }

    /// The same, for a text of so many `bytes`.
    pub(crate) fn with_bytes(self, bytes: usize) -> Self {
        Self { tokens: Some(crate::words::tokens(bytes)), ..self }
    }

    pub(crate) fn excluded(kind: &str, source: &str, reason: impl Into<String>) -> Self {
        let source = source.to_owned();
        Self { kind: kind.to_owned(), source, included: false, reason: reason.into(), tokens: None }
    }
}

/// Entries, as a run is seeded with them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Considered(pub(crate) Vec<ContextEntry>);

impl Stored for Considered {
    const NAME: &'static str = "wink.context_considered";
}

impl Considered {
    /// `set`, whose runs record these entries.
    pub(crate) fn record_in(self, set: Toolset) -> Toolset {
        set.seed(move || Ok(self.clone()))
    }
}
