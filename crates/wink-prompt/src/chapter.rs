//! Groups of sections that stay closed until something opens them.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Section;

/// Sections that are left out, with their tools, until the prompt's [`ChapterPolicy`] or a
/// [`SetVisibility`](crate::SetVisibility) event opens them. They then follow the prompt's own
/// top-level sections. The chapter's title and description only help to choose it.
///
/// ```
/// use wink_prompt::{Chapter, Prompt, Section};
///
/// let rules = Section::new("rules", "Rules", "Refund within 30 days.");
/// let refunds = Chapter::new("refunds", "Refunds", "For requests about money.").section(rules);
/// let task = Section::new("task", "Task", "Answer the customer.");
/// let prompt = Prompt::builder("shop", "support").section(task).chapter(refunds).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Chapter {
    pub(crate) description: String,
    /// A section that is never written, and whose children are the chapter's sections.
    pub(crate) holder: Section,
}

impl Chapter {
    /// A chapter. `description` says when a request needs it.
    pub fn new(
        key: impl Into<String>,
        title: impl Into<String>,
        description: impl Into<String>,
    ) -> Self {
        Self { description: description.into(), holder: Section::new(key, title, "") }
    }

    /// Adds a section.
    pub fn section(self, section: Section) -> Self {
        Self { holder: self.holder.child(section), ..self }
    }

    /// As [`Section::default_params`], for all of the chapter's sections.
    pub fn default_params<P: JsonSchema + DeserializeOwned + Serialize>(
        self,
        defaults: &P,
    ) -> Self {
        Self { holder: self.holder.default_params(defaults), ..self }
    }

    /// With `false`, nothing can open the chapter.
    pub fn enabled(self, enabled: bool) -> Self {
        Self { holder: self.holder.enabled(enabled), ..self }
    }

    /// As [`Section::enabled_if_set`]: the chapter can open only if the param `name` is on.
    pub fn enabled_if_set(self, name: impl Into<String>) -> Self {
        Self { holder: self.holder.enabled_if_set(name), ..self }
    }

    /// Declares the fields of `P` as params, and lets the chapter open only if `test` passes.
    pub fn enabled_if<P: JsonSchema + DeserializeOwned>(
        self,
        test: impl Fn(&P) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { holder: self.holder.enabled_if(test), ..self }
    }
}

/// Which chapters a run starts with.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChapterPolicy {
    /// None.
    #[default]
    Closed,
    /// Every one that is enabled.
    #[serde(alias = "all_included")]
    All,
    /// Those that the run's model picks for the request, in a call of its own.
    #[serde(alias = "intent_classifier")]
    Intent,
}

/// A chapter that could be opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChapterInfo {
    /// Its key.
    pub key: String,
    /// Its title.
    pub title: String,
    /// When a request needs it.
    pub description: String,
}
