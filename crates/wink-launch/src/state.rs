//! The slices of a stored run's state.
//!
//! Its agent file is never loaded for this: a stored run must not choose what a reader opens.

use serde_json::{Map, Value};
use wink_core::BoxError;
use wink_prompt::{BuildError, Prompt, Section};
use wink_runtime::{Agent, StoredRun};
use wink_tools::{Strategy, planning, workspace_digest};

use crate::{Definition, LaunchError, Launcher, Result};

/// A prompt that has the reducers of `run`. It is that of its agent if that is among `agents`, and
/// otherwise has the stock reducers, which are all that an agent file has.
///
/// # Errors
///
/// Fails only if the stock sections do not build.
pub fn prompt_with_reducers<'a>(
    run: &StoredRun,
    agents: impl IntoIterator<Item = &'a Agent<Value>>,
) -> Result<Prompt<Value>, BuildError> {
    if let Some(agent) = agents.into_iter().find(|agent| agent.name() == run.summary().agent) {
        return Ok(agent.prompt().clone());
    }
    let plan = Section::new("plan", "Plan", "").tools(planning(Strategy::React));
    Ok(Prompt::builder("wink", "stock").section(plan).section(workspace_digest()).build()?.erased())
}

/// The name and the items of each slice in the JSON of a `snapshot`.
pub fn slices(snapshot: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let slices = snapshot["slices"].as_array().into_iter().flatten();
    slices.filter_map(|slice| Some((slice["name"].as_str()?, &slice["items"])))
}

impl Launcher {
    /// The items of each slice that `run` has stored, by the slice's name.
    ///
    /// # Errors
    ///
    /// Fails if a reducer refuses one of its events.
    pub fn state(&self, run: &StoredRun) -> Result<Map<String, Value>> {
        let read = || -> Result<Value, BoxError> {
            let prompt = prompt_with_reducers(run, self.definitions.iter().map(Definition::agent))?;
            Ok(run.state(prompt.reducers())?.to_json()?)
        };
        let snapshot = read()
            .map_err(|source| LaunchError::State { run: run.summary().id.clone(), source })?;
        Ok(slices(&snapshot).map(|(name, items)| (name.to_owned(), items.clone())).collect())
    }
}
