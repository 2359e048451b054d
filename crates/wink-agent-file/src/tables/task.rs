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
    /// The most steps before a helper must answer. Default: 25.
    max_steps: Option<NonZeroU32>,
    /// The working time before a helper must answer. Default: no limit.
    timeout_seconds: Option<Seconds>,
    /// How deep helpers may nest, up to 16. Default: 1, so helpers cannot delegate.
    max_depth: Option<NonZeroU32>,
    /// Predefined helpers, which the model picks by name.
    agents: BTreeMap<String, Helper>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a `[task.agents.name]` table")]
struct Helper {
    /// Tells the model when to use this helper.
    description: String,
    /// Text that is added to the helper's prompt.
    #[serde(default)]
    instructions: String,
    /// The names of the parent's tools (not suites) that the helper gets. Default: all except
    /// `task`.
    tools: Option<Vec<Name>>,
    /// Replaces `task.max_steps` for this helper.
    max_steps: Option<NonZeroU32>,
    /// Replaces `task.timeout_seconds` for this helper.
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
