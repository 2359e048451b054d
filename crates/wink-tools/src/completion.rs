//! Stock [completion checks](Completion).
//!
//! ```
//! use wink_prompt::{Completion, Prompt};
//! use wink_tools::completion::{files_exist, plan_finished, tools_called};
//!
//! let reported = files_exist(["report.md"]).or(tools_called(["notify"]));
//! let prompt = Prompt::builder("harbor", "review").completion(plan_finished().and(reported));
//! ```

use std::future::ready;

use wink_prompt::{Claim, Completion, Unfinished};
use wink_session::events::WorkElsewhere;

use crate::Plan;
use crate::files::counted;
use crate::names::{owned, quoted};

const NAMED_STEPS: usize = 3;

/// Passes when no step of the [`Plan`] is open, or there is no plan. If a step is blocked, the model
/// is not sent back, and the run fails as blocked.
pub fn plan_finished() -> impl Completion {
    |claim: Claim| {
        let state = claim.context.state();
        if let Some(why) = state.latest::<Plan>().and_then(Plan::blocker) {
            return ready(Err(Unfinished::blocked(why)));
        }
        let open: Vec<_> = state.latest::<Plan>().into_iter().flat_map(Plan::open_steps).collect();
        let named: Vec<_> = open.iter().take(NAMED_STEPS).map(ToString::to_string).collect();
        let more = if open.len() > named.len() { "\n…" } else { "" };
        ready(verdict(open.is_empty(), || {
            let remedy = "Do the work, and mark each step done with planning_update_step. Give one \
                          that you cannot do the status `blocked` and a `reason`.";
            let open = counted(open.len(), "open step");
            format!("The plan has {open}:\n{}{more}\n{remedy}", named.join("\n"))
        }))
    }
}

/// Passes when all of `paths` are in the workspace, staged changes included.
pub fn files_exist(paths: impl IntoIterator<Item = impl Into<String>>) -> impl Completion {
    let paths = owned(paths);
    move |claim: Claim| {
        let workspace = claim.context.workspace();
        let missing = quoted(paths.iter().filter(|path| !workspace.exists(path)), " and ");
        ready(verdict(missing.is_empty(), || format!("Create {missing} in the workspace.")))
    }
}

/// Passes when each of `tools` has been called with success.
pub fn tools_called(tools: impl IntoIterator<Item = impl Into<String>>) -> impl Completion {
    let tools = owned(tools);
    move |claim: Claim| {
        let successes = WorkElsewhere::of(&claim.context.state(), true);
        let missing = quoted(tools.iter().filter(|tool| !successes.has(tool)), " and ");
        if let Some((test, changer)) =
            successes.outdated(&tools, None).filter(|_| missing.is_empty())
        {
            let reason = format!("`{changer}` has changed files since `{test}` passed.");
            return ready(Err(Unfinished::new(reason + " Call it again.")));
        }
        ready(verdict(missing.is_empty(), || format!("Make a successful call of {missing}.")))
    }
}

fn verdict(is_done: bool, what_is_left: impl FnOnce() -> String) -> Result<(), Unfinished> {
    if is_done { Ok(()) } else { Err(Unfinished::new(what_is_left())) }
}
