//! What an optimizer proposes.

use wink_prompt::Prompt;
use wink_prompt::overrides::{DEFAULT_TAG, OverrideError, OverrideId, OverrideStore, Overrides};
use wink_runtime::Agent;

use crate::Result;

/// New text for some parts of a prompt. Sections are named by their keys, joined with `/`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Rewording(Vec<(Part, String, String)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Body,
    Summary,
    Description,
}

impl Rewording {
    /// One that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the body of the section at `path`.
    pub fn body(self, path: &str, template: &str) -> Self {
        self.with(Part::Body, path, template)
    }

    /// Replaces the summary of the section at `path`.
    pub fn summary(self, path: &str, template: &str) -> Self {
        self.with(Part::Summary, path, template)
    }

    /// Replaces the description of `tool`.
    pub fn description(self, tool: &str, description: &str) -> Self {
        self.with(Part::Description, tool, description)
    }

    fn with(mut self, part: Part, name: &str, text: &str) -> Self {
        self.0.push((part, name.to_owned(), text.to_owned()));
        self
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A copy of `agent` with these words, to try them out.
    ///
    /// # Errors
    ///
    /// Fails if it names a part that takes no override, or has a bad placeholder.
    pub fn apply<O>(&self, agent: &Agent<O>) -> Result<Agent<O>> {
        let prompt = agent.prompt();
        let mut overrides = Overrides::new(&OverrideId::new(prompt, DEFAULT_TAG)?, "the rewording");
        self.write(prompt, &mut overrides)?;
        Ok(agent.with_overrides(&overrides)?.0)
    }

    /// Writes it into the overrides of `prompt` under `tag`, whose other entries stay. Gives where
    /// they are kept.
    ///
    /// # Errors
    ///
    /// As for [`apply`](Self::apply), and if the store fails. Nothing is written then.
    pub fn save<O>(
        &self,
        prompt: &Prompt<O>,
        store: &dyn OverrideStore,
        tag: &str,
    ) -> Result<String> {
        let id = OverrideId::new(prompt, tag)?;
        store.update(&id, &mut |overrides| self.write(prompt, overrides))?;
        Ok(store.origin(&id))
    }

    /// Writes it into `overrides`, which are for `prompt`.
    ///
    /// # Errors
    ///
    /// As for [`apply`](Self::apply).
    pub fn write<O>(
        &self,
        prompt: &Prompt<O>,
        overrides: &mut Overrides,
    ) -> Result<(), OverrideError> {
        self.0.iter().try_for_each(|(part, name, text)| match part {
            Part::Body => overrides.set_body(prompt, name, text),
            Part::Summary => overrides.set_summary(prompt, name, text),
            Part::Description => overrides.set_description(prompt, name, text),
        })
    }
}
