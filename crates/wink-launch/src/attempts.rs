//! How many attempts a run makes, and on which engines.

use serde_json::Value;
use wink_agent_file::Engine;
use wink_journal::MemoryStore;
use wink_runtime::{Agent, RunKind, Runner};
use wink_verify::Attempts;

use crate::plan::checked_prices;
use crate::{Definition, LaunchError, Result, RunSettings, SavedRun};

/// The attempts of a run or a stage, before their models are set up.
#[derive(Clone, Debug, Default)]
pub(crate) struct AttemptChoice {
    /// How many children it starts. `None` leaves the agent as it is.
    pub(crate) count: Option<u32>,
    /// Whether it does the task itself, whatever its agent would do.
    is_single: bool,
    /// The models to try in turn. With one attempt, the first is the run's own.
    pub(crate) models: Vec<String>,
}

impl AttemptChoice {
    /// The settings beat a stored run's own number, which beats the definition's. A stored run that did
    /// the task itself goes on that way.
    pub(crate) fn new(
        definition: &Definition,
        settings: &RunSettings,
        saved: Option<&SavedRun>,
    ) -> Result<Self> {
        if definition.agent().is_flow() && settings.attempts.is_some() {
            return Err(wink_verify::AttemptsError::Flow.into());
        }
        let saved = saved.filter(|saved| saved.has_begun());
        if saved.is_some_and(|it| it.run.summary().kind != RunKind::Attempts) {
            return match settings.attempts {
                None | Some(1) => Ok(Self { is_single: true, ..Self::default() }),
                Some(_) => Err(LaunchError::BegunWithoutAttempts),
            };
        }
        let stored = saved.and_then(|it| it.settings.attempts);
        let count = settings.attempts.or(stored).or(definition.attempts());
        let is_single = count == Some(1) && saved.is_none();
        let used = count.map_or(0, |count| count as usize);
        let models = definition.attempt_models().iter().take(used).cloned().collect();
        Ok(Self { count: count.filter(|_| !is_single), is_single, models })
    }

    /// `agent` with these attempts, on `runners`.
    pub(crate) fn apply(&self, agent: Agent<Value>, runners: &[Runner]) -> Result<Agent<Value>> {
        Ok(match self.count {
            Some(count) => Attempts::new(count).on(runners.iter().cloned()).apply(&agent)?,
            None if self.is_single => agent.without_attempts(),
            None => agent,
        })
    }
}

/// A runner for a child on `engine`. A child is journalled with its parent, so this store stays empty.
pub(crate) fn child_runner(definition: &Definition, engine: &Engine) -> Result<Runner> {
    Ok(checked_prices(definition, engine)?.apply(engine.runner(MemoryStore::new())))
}
