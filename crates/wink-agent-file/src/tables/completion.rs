//! An agent file's `[completion]` table.

use schemars::JsonSchema;
use serde::Deserialize;
use wink_prompt::{Checks, PromptBuilder};
use wink_tools::completion::{files_exist, plan_finished, tools_called};

use crate::Result;
use crate::names::check_known;
use crate::source::Source;
use crate::values::{Maybe, Name, Spanned};

/// What a model needs to make a plan and finish it.
const PLAN_TOOLS: [&str; 2] = ["planning_setup_plan", "planning_update_step"];

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[completion]` table")]
pub(crate) struct Completion {
    /// If true, no step of the plan may be open. It needs the `planning` suite.
    plan: Option<Spanned<bool>>,
    /// Files that must exist in the workspace.
    files: Vec<String>,
    /// Tools that must each have had a successful call.
    pub(crate) tools: Vec<Name>,
    /// Whether all of these checks must pass (the default), or any one.
    require: Require,
    /// How many times a failed check sends the model back to work. Default: 3.
    max_continuations: Option<u32>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Require {
    #[default]
    All,
    Any,
}

impl Completion {
    /// Adds the checks to `builder`, which has `tools`.
    pub(crate) fn apply(
        &self,
        mut builder: PromptBuilder,
        tools: &[String],
        source: &Source,
    ) -> Result<PromptBuilder> {
        check_known(&self.tools, tools, "in this agent", source)?;
        // With `all`, the missing files are named together, and cost one continuation between them.
        let (mut checks, per_check) = match self.require {
            Require::All => (Checks::all(), usize::MAX),
            Require::Any => (Checks::any(), 1),
        };
        if let Some(plan) = self.plan.as_ref().filter(|plan| *plan.get_ref()) {
            if !PLAN_TOOLS.iter().all(|needed| tools.iter().any(|tool| tool == needed)) {
                let message = "`plan = true` needs the planning tools: add \"planning\" to a section's `tools`";
                return Err(source.error(plan.span(), message));
            }
            checks = checks.with(plan_finished());
        }
        for paths in self.files.chunks(per_check) {
            checks = checks.with(files_exist(paths.to_vec()));
        }
        for names in self.tools.chunks(per_check) {
            let names: Vec<_> = names.iter().map(|name| name.get_ref().clone()).collect();
            checks = checks.with(tools_called(names));
        }
        builder =
            builder.maybe(self.max_continuations, wink_prompt::PromptBuilder::max_continuations);
        Ok(if checks.is_empty() { builder } else { builder.completion(checks) })
    }
}
