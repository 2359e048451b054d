//! Applying overrides to an agent, and to the stages of a flow.

use std::sync::Arc;

use serde_json::json;
use wink_core::Digest;
use wink_prompt::Prompt;
use wink_prompt::overrides::{Overridden, OverrideError, Overrides};

use crate::Agent;
use crate::agent::Mode;

/// The overrides for the stages of a flow, which are applied as each stage starts.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StageOverrides {
    /// Each with the only stage that it is for, unless it is for any that runs its prompt.
    files: Vec<(Option<String>, Overrides)>,
    refuses_stale: bool,
}

impl StageOverrides {
    /// Each of `files` applies to the stages that run its prompt.
    pub fn new(files: impl IntoIterator<Item = Overrides>) -> Self {
        Self { files: files.into_iter().map(|file| (None, file)).collect(), refuses_stale: false }
    }

    /// Adds `overrides` for the stage `name` alone.
    pub fn with_stage(mut self, name: &str, overrides: Overrides) -> Self {
        self.files.push((Some(name.to_owned()), overrides));
        self
    }

    /// The overrides that the stages of `prompt` get, if there are any.
    pub fn of<O>(&self, prompt: &Prompt<O>) -> Option<&Overrides> {
        self.files.iter().map(|(_, file)| file).find(|file| file.is_for(prompt))
    }

    /// Gives the stages of `prompt` these `overrides`, in place of any that they have.
    pub fn replacing<O>(mut self, prompt: &Prompt<O>, overrides: Overrides) -> Self {
        self.files.retain(|(_, file)| !file.is_for(prompt));
        self.files.push((None, overrides));
        self
    }

    /// Fails a stage that has a stale entry, instead of skipping the entry.
    pub fn refusing_stale(self) -> Self {
        Self { refuses_stale: true, ..self }
    }

    /// A hash of all their entries.
    pub fn digest(&self) -> Digest {
        Digest::of_json(self.files.iter().map(|(name, it)| json!([name, it.to_json()])).collect())
    }

    /// `agent` as the stage `name` runs it.
    pub(crate) fn apply<O>(
        self: &Arc<Self>,
        name: &str,
        agent: &Agent<O>,
    ) -> Result<Agent<O>, OverrideError> {
        let found = self.files.iter().find(|(stage, overrides)| {
            stage.as_ref().is_none_or(|stage| stage == name) && overrides.is_for(agent.prompt())
        });
        let mut agent = agent.clone();
        if let Some((_, overrides)) = found {
            let (reworded, report) = agent.with_overrides(overrides)?;
            if self.refuses_stale {
                report.check_fresh(overrides)?;
            }
            agent = reworded;
        }
        if let Mode::Flow(_, nested) = &mut agent.mode
            && nested.files.is_empty()
        {
            *nested = Arc::clone(self);
        }
        Ok(agent)
    }
}

impl<O> Agent<O> {
    /// The same agent with the current entries of `overrides` applied, and a report of what they
    /// changed and which are stale. It keeps its limits, and a flow stays a flow.
    ///
    /// # Errors
    ///
    /// Fails if the overrides are another prompt's, or an entry is malformed.
    pub fn with_overrides(
        &self,
        overrides: &Overrides,
    ) -> Result<(Self, Overridden<O>), OverrideError> {
        let report = self.prompt().with_overrides(overrides)?;
        if report.changes().is_empty() {
            return Ok((self.clone(), report));
        }
        let agent = self.recompiled(report.prompt().clone());
        Ok((agent.map_err(|error| OverrideError::new(overrides.origin(), error))?, report))
    }

    /// Sets the overrides of its stages, if it is a flow.
    pub fn with_stage_overrides(mut self, overrides: StageOverrides) -> Self {
        if let Mode::Flow(_, stages) = &mut self.mode {
            *stages = Arc::new(overrides);
        }
        self
    }

    /// The overrides of its stages, if it is a flow.
    pub fn stage_overrides(&self) -> Option<&StageOverrides> {
        match &self.mode {
            Mode::Flow(_, stages) => Some(stages),
            _ => None,
        }
    }
}
