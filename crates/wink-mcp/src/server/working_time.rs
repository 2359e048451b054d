//! The deadline of a served run, which counts its calls and not the wait between them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wink_prompt::{Denial, Policy, Proposal};
use wink_session::events::ToolInvoked;
use wink_session::{Reducers, Slice, Stored};

/// Refuses calls once the earlier ones have taken this long in all.
pub(super) struct WorkingTime(pub(super) Duration);

#[derive(Clone, Serialize, Deserialize)]
struct Worked(Duration);

impl Stored for Worked {
    const NAME: &'static str = "wink.mcp.worked";
}

impl Policy for WorkingTime {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        if total(&call.state.slice()) < self.0 {
            return Ok(());
        }
        let reason = format!("the calls of this run have used up its deadline of {:?}", self.0);
        Err(Denial::new(reason, "Ask a person to raise it, and to start the server again."))
    }

    fn reducers(&self) -> Reducers {
        Reducers::new().on(|worked: &mut Slice<Worked>, call: &ToolInvoked| {
            worked.set(Worked(total(worked).saturating_add(call.elapsed)));
            Ok(())
        })
    }
}

fn total(worked: &Slice<Worked>) -> Duration {
    worked.latest().map_or(Duration::ZERO, |worked| worked.0)
}
