//! Policies that go by how often each tool has succeeded.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use wink_prompt::{Denial, Policy, Proposal};
use wink_session::events::{CallsElsewhere, ToolInvoked, WorkElsewhere};
use wink_session::{Reducers, Slice, Snapshot, Stored};

use crate::files::counted;
use crate::names::{owned, quoted};

/// The successful calls of each tool.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally(BTreeMap<String, usize>);

impl Stored for Tally {
    const NAME: &'static str = "wink.tool_tally";
}

static TALLY: LazyLock<Reducers> = LazyLock::new(|| {
    Reducers::new().on(|slice: &mut Slice<Tally>, call: &ToolInvoked| {
        if call.ok {
            let mut tally = slice.latest().cloned().unwrap_or_default();
            *tally.0.entry(call.name.clone()).or_default() += 1;
            slice.set(tally);
        }
        Ok(())
    })
});

/// The run's own, and those of `others`.
fn successes<'a>(
    state: &'a Snapshot,
    others: impl Iterator<Item = &'a CallsElsewhere>,
    tool: &str,
) -> usize {
    let own = state.latest::<Tally>().map(|tally| &tally.0);
    others.map(|calls| &calls.counts).chain(own).filter_map(|tally| tally.get(tool)).sum()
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
        let others = call.state.slice::<WorkElsewhere>();
        let is_missing =
            |tool: &&String| successes(call.state, others.iter().map(|work| &work.0), tool) == 0;
        let missing = self.prerequisites.iter().filter(is_missing);
        let missing = quoted(missing, " and ");
        if missing.is_empty() || !self.applies_to(call.tool) {
            return Ok(());
        }
        Err(Denial::new(
            format!("`{}` requires a successful call of {missing}", self.tool),
            format!("Call {missing} first, then try again."),
        ))
    }

    fn named_tools(&self) -> Vec<&str> {
        vec![&self.tool]
    }

    fn applies_to(&self, tool: &str) -> bool {
        tool == self.tool
    }

    fn reducers(&self) -> Reducers {
        TALLY.clone()
    }
}

/// Denies a tool that has succeeded often enough.
#[derive(Clone, Debug)]
pub struct CallLimit {
    tool: String,
    max: usize,
}

impl CallLimit {
    /// `tool` may succeed `max` times in a run. Failed and denied calls are not counted.
    pub fn new(tool: impl Into<String>, max: usize) -> Self {
        Self { tool: tool.into(), max }
    }
}

impl Policy for CallLimit {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        let others = call.state.slice::<CallsElsewhere>();
        if successes(call.state, others.iter(), &self.tool) < self.max
            || !self.applies_to(call.tool)
        {
            return Ok(());
        }
        Err(Denial::new(
            format!("`{}` has reached its limit of {}", self.tool, counted(self.max, "call")),
            "Go on without it, using the results that you have.",
        ))
    }

    fn named_tools(&self) -> Vec<&str> {
        vec![&self.tool]
    }

    fn applies_to(&self, tool: &str) -> bool {
        tool == self.tool
    }

    fn reducers(&self) -> Reducers {
        TALLY.clone()
    }

    fn limits_calls(&self) -> bool {
        true
    }
}
