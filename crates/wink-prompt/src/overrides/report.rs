//! What applying overrides did, left undone, or could not do.

use std::fmt;

use serde::Serialize;

use super::Result;
use crate::Prompt;

/// Overrides that cannot be read, written or used. It names where they are kept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {message}")]
pub struct OverrideError {
    origin: String,
    message: String,
}

impl OverrideError {
    /// An error about the overrides kept at `origin`.
    pub fn new(origin: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self { origin: origin.to_string(), message: message.to_string() }
    }
}

/// What an entry is for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Target {
    /// The section whose keys, joined by `/`, are these.
    #[display("section `{_0}`")]
    Section(String),
    /// The tool of this name.
    #[display("tool `{_0}`")]
    Tool(String),
    /// A task example of the Python original.
    #[display("task example `{_0}`")]
    TaskExample(String),
    /// A field of the file itself.
    #[display("field `{_0}`")]
    Field(String),
}

/// An entry, or a part of one, that was not applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[non_exhaustive]
#[display("stale override of {}: {}", self.target, self.reason)]
pub struct Stale {
    /// What it is for.
    #[serde(flatten)]
    pub target: Target,
    /// Why, and what to do.
    pub reason: String,
}

/// A text that an override replaced with a different one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Whose text it is.
    #[serde(flatten)]
    pub target: Target,
    /// `body`, `summary`, `visibility`, `description`, `param NAME` or `examples`.
    pub part: String,
    /// The author's text.
    pub before: String,
    /// The override's.
    pub after: String,
}

#[derive(Debug, Default)]
pub(super) struct Report {
    stale: Vec<Stale>,
    changes: Vec<Change>,
}

impl Report {
    pub(super) fn stale(&mut self, target: &Target, reason: impl Into<String>) {
        self.stale.push(Stale { target: target.clone(), reason: reason.into() });
    }

    pub(super) fn change(&mut self, target: &Target, part: &str, before: &str, after: &str) {
        if before != after {
            let part = part.into();
            let before = before.into();
            self.changes.push(Change { target: target.clone(), part, before, after: after.into() });
        }
    }

    /// Reports the `unknown` fields that look like one of the `known`. Others are someone's notes.
    pub(super) fn misspelt<'a>(
        &mut self,
        target: &Target,
        unknown: impl IntoIterator<Item = &'a String>,
        known: &[&str],
    ) {
        for field in unknown {
            if let Some(near) = wink_internal::suggest::closest(field, known.iter().copied()) {
                self.stale(target, format!("`{field}` is not a field: did you mean `{near}`?"));
            }
        }
    }
}

/// A prompt with overrides applied, and an account of them.
#[derive(Debug)]
#[must_use = "it holds the new prompt, and the entries that were not applied"]
pub struct Overridden<O = String> {
    pub(super) prompt: Prompt<O>,
    pub(super) origin: String,
    pub(super) report: Report,
}

impl<O> Overridden<O> {
    /// The new prompt, after a `tracing` warning for each stale entry.
    pub fn into_prompt(self) -> Prompt<O> {
        for stale in self.stale() {
            tracing::warn!(event = "overrides.stale", "{}: {stale}", self.origin);
        }
        self.prompt
    }

    /// The new prompt, for a caller that reports the [`stale`](Self::stale) entries itself.
    pub fn prompt(&self) -> &Prompt<O> {
        &self.prompt
    }

    /// What was not applied.
    pub fn stale(&self) -> &[Stale] {
        &self.report.stale
    }

    /// Checks that no entry of the `overrides` that were applied is stale, as an eval must.
    ///
    /// # Errors
    ///
    /// Names the first stale entry.
    pub fn check_fresh(&self, overrides: &super::Overrides) -> Result<()> {
        let fault =
            self.stale().first().map(|stale| format!("{stale}, so the tag cannot be scored"));
        fault.map_or(Ok(()), |fault| Err(OverrideError::new(overrides.origin(), fault)))
    }

    /// What now differs from the author's text.
    pub fn changes(&self) -> &[Change] {
        &self.report.changes
    }
}
