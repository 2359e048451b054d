//! The `[task]` table.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use wink_flow::Delegation;
use wink_prompt::Toolset;

use crate::values::{Maybe, Name, Seconds};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[task]` table")]
pub(crate) struct Task {
    /// A helper's replies.
    max_steps: Option<NonZeroU32>,
    /// A helper's time.
    timeout_seconds: Option<Seconds>,
    /// How deep helpers may nest.
    max_depth: Option<NonZeroU32>,
    /// Named kinds of helper.
    agents: BTreeMap<String, Helper>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[task.agents.name]` table")]
struct Helper {
    /// When to use it.
    description: String,
    /// What it is told.
    #[serde(default)]
    instructions: String,
    /// Its tools.
    tools: Option<Vec<Name>>,
    /// A helper's replies.
    max_steps: Option<NonZeroU32>,
    /// A helper's time.
    timeout_seconds: Option<Seconds>,
}

impl Task {
    pub(crate) fn suite(&self) -> Toolset {
        let steps = self.max_steps.map(NonZeroU32::get);
        let mut task = steps.into_iter().fold(Delegation::new(), Delegation::with_max_steps);
        task = self.timeout_seconds.iter().fold(task, |task, time| task.with_timeout(time.0));
        task = self.max_depth.iter().fold(task, |task, depth| task.with_max_depth(depth.get()));
        self.agents.iter().fold(task, |task, (name, it)| task.with_helper(name, it.build())).tools()
    }

    /// The tools that its helpers name.
    pub(crate) fn references(&self) -> impl Iterator<Item = &Name> {
        self.agents.values().flat_map(|helper| helper.tools.iter().flatten())
    }
}

impl Helper {
    fn build(&self) -> wink_flow::Helper {
        let mut helper = wink_flow::Helper::new(&self.description, &self.instructions);
        helper = helper
            .maybe(self.tools.as_ref(), |it, tools| it.with_tools(tools.iter().map(Name::get_ref)));
        helper = self.max_steps.iter().fold(helper, |it, steps| it.with_max_steps(steps.get()));
        self.timeout_seconds.iter().fold(helper, |it, time| it.with_timeout(time.0))
    }
}
