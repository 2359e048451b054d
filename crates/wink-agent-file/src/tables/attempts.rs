//! An agent file's `[attempts]` table.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wink_runtime::Agent;

use crate::source::Source;
use crate::values::Spanned;
use crate::{AgentFile, Engine, Result};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an `[attempts]` table")]
pub(crate) struct Attempts {
    /// The most attempts, up to 64. Default: one for each of `models`.
    count: Option<NonZeroU32>,
    /// Models to try one after another, cheapest first. The last one repeats. Without this list,
    /// all attempts run at once.
    #[serde(default)]
    models: Vec<Spanned<String>>,
}

impl Attempts {
    fn count(&self) -> u32 {
        let of_models = u32::try_from(self.models.len()).unwrap_or(u32::MAX);
        self.count.map_or(of_models, NonZeroU32::get)
    }
}

/// Fails if `agent` cannot make the attempts of `table`.
pub(crate) fn check(
    table: &Spanned<Attempts>,
    agent: &Agent<Value>,
    source: &Source,
) -> Result<()> {
    let attempts = table.get_ref();
    if attempts.count() == 0 {
        return Err(source.error(table.span(), "`[attempts]` is empty: give `count` or `models`"));
    }
    for name in &attempts.models {
        let checked = Engine::check(name.get_ref(), Some("http://localhost"));
        checked.map_err(|cause| source.error(name.span(), cause))?;
    }
    let applied = wink_verify::Attempts::new(attempts.count()).apply(agent);
    applied.map(drop).map_err(|cause| source.error(table.span(), cause))
}

impl AgentFile {
    /// How many attempts its runs make, if it has `[attempts]`. As with its models, the launcher
    /// applies that. Without one, use [`wink_verify::Attempts`].
    pub fn attempts(&self) -> Option<u32> {
        self.document.attempts.as_ref().map(|table| table.get_ref().count())
    }

    pub(crate) fn first_attempt_model(&self) -> Option<&str> {
        Some(self.document.attempts.as_ref()?.get_ref().models.first()?.get_ref())
    }

    /// The models of its attempts, in order.
    pub fn attempt_models(&self) -> Vec<String> {
        let models = self.document.attempts.iter().flat_map(|table| &table.get_ref().models);
        models.map(|name| name.get_ref().clone()).collect()
    }
}
