//! Policies that go by how often each tool was called, and how that went.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use wink_prompt::{Denial, Policy, Proposal};
use wink_session::events::{CallsElsewhere, ToolInvoked, WorkElsewhere};
use wink_session::{Reducers, Slice, Snapshot, Stored};

use crate::files::counted;
use crate::names::{owned, quoted};

/// The calls of each tool that committed, or began to act outside.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Counted(BTreeMap<String, usize>);

impl Stored for Counted {
    const NAME: &'static str = "wink.tool_tally";
}

static COUNTED: LazyLock<Reducers> = LazyLock::new(|| {
    Reducers::new().on(|slice: &mut Slice<Counted>, call: &ToolInvoked| {
        if call.is_counted() {
            let mut counted = slice.latest().cloned().unwrap_or_default();
            *counted.0.entry(call.name.clone()).or_default() += 1;
            slice.set(counted);
        }
        Ok(())
    })
});

fn calls(state: &Snapshot, tool: &str) -> usize {
    let own = state.latest::<Counted>().map(|counted| &counted.0);
    let others = state.slice::<CallsElsewhere>();
    others.iter().map(|calls| &calls.counts).chain(own).filter_map(|it| it.get(tool)).sum()
}

/// Denies a tool until others have succeeded.
#[derive(Clone, Debug)]
pub struct SequentialDependency {
    tool: String,
    prerequisites: Vec<String>,
}

impl SequentialDependency {
    /// `tool` may run once each of `prerequisites` has succeeded, in any order.
    pub fn new(
        tool: impl Into<String>,
        prerequisites: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { tool: tool.into(), prerequisites: owned(prerequisites) }
    }
}

impl Policy for SequentialDependency {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        if !self.applies_to(call.tool) {
            return Ok(());
        }
        let successes = WorkElsewhere::of(call.state, true);
        let missing = self.prerequisites.iter().filter(|tool| !successes.has(tool));
        let missing = quoted(missing, " and ");
        if missing.is_empty() {
            // A test that comes before editing is about the files as they were.
            let edits = matches!(call.tool, "write_file" | "edit_file" | "rm");
            let outdated =
                successes.outdated(&self.prerequisites, Some(call.tool)).filter(|_| !edits);
            return outdated.map_or(Ok(()), |(test, changer)| {
                let reason = format!("`{changer}` has changed files since `{test}` passed");
                Err(Denial::new(reason, format!("Call `{test}` again first.")))
            });
        }
        let reason = format!("`{}` requires a successful call of {missing}", self.tool);
        Err(Denial::new(reason, format!("Call {missing} first, then try again.")))
    }

    fn named_tools(&self) -> Vec<&str> {
        vec![&self.tool]
    }

    fn applies_to(&self, tool: &str) -> bool {
        tool == self.tool
    }

    fn reducers(&self) -> Reducers {
        COUNTED.clone()
    }
}

/// Denies a tool that has been called often enough.
#[derive(Clone, Debug)]
pub struct CallLimit {
    tool: String,
    max: usize,
}

impl CallLimit {
    /// `tool` may be called `max` times in a run. Denied calls are not counted, nor those that were
    /// rolled back. An external call counts once it has started, even if it failed or is in doubt.
    pub fn new(tool: impl Into<String>, max: usize) -> Self {
        Self { tool: tool.into(), max }
    }
}

impl Policy for CallLimit {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        if calls(call.state, &self.tool) < self.max || !self.applies_to(call.tool) {
            return Ok(());
        }
        let reason =
            format!("`{}` has reached its limit of {}", self.tool, counted(self.max, "call"));
        Err(Denial::new(reason, "Go on without it, using the results that you have."))
    }

    fn named_tools(&self) -> Vec<&str> {
        vec![&self.tool]
    }

    fn applies_to(&self, tool: &str) -> bool {
        tool == self.tool
    }

    fn reducers(&self) -> Reducers {
        COUNTED.clone()
    }

    fn limits_calls(&self) -> bool {
        true
    }
}
