//! Checks on how a run got to its output. The calls of its helpers and stages count as its own.

use std::ops::RangeBounds;

use wink_session::Stored;
use wink_session::events::ToolInvoked;

use super::Named;
use crate::{Score, Scorer, Trial};

/// Passes every run that has completed, whatever its output, unless that was forced.
pub fn completed() -> impl Scorer {
    Named("completed".to_owned(), |trial: &Trial<'_>| {
        Ok(if trial.run.cut_short.is_some() {
            Score::check(false, "its answer was forced")
        } else {
            Score::check(true, "")
        })
    })
}

/// Passes if the model called `tool`, whatever came of it.
pub fn tool_called(tool: &str) -> impl Scorer + use<> {
    counting(format!("tool_called({tool})"), tool, 1..)
}

/// Passes unless the model called `tool`. A call that was denied counts as one.
pub fn tool_not_called(tool: &str) -> impl Scorer + use<> {
    counting(format!("tool_not_called({tool})"), tool, ..=0)
}

/// Passes if the number of calls of `tool` is in `allowed`, such as `1..=3`.
pub fn tool_calls<R>(tool: &str, allowed: R) -> impl Scorer + use<R>
where
    R: RangeBounds<usize> + std::fmt::Debug + Send + Sync + 'static,
{
    counting(format!("tool_calls({tool}, {allowed:?})"), tool, allowed)
}

fn counting<R>(name: String, tool: &str, allowed: R) -> impl Scorer + use<R>
where
    R: RangeBounds<usize> + Send + Sync + 'static,
{
    let tool = tool.to_owned();
    Named(name, move |trial: &Trial<'_>| {
        let own = trial.state.slice::<ToolInvoked>();
        let calls = own.iter().chain(trial.child_calls).filter(|c| c.name == tool).count();
        let times = if calls == 1 { "once".to_owned() } else { format!("{calls} times") };
        Ok(Score::check(allowed.contains(&calls), format_args!("`{tool}` was called {times}")))
    })
}

/// Passes if no call failed or was denied, as with a run that made none.
pub fn all_tools_succeeded() -> impl Scorer {
    Named("all_tools_succeeded".to_owned(), |trial: &Trial<'_>| {
        let calls = trial.state.slice::<ToolInvoked>();
        let failed =
            calls.iter().chain(trial.child_calls).find(|call| !call.ok || call.command_failed);
        let fault = failed.map(|call| format!("`{}` failed in step {}", call.name, call.step));
        Ok(Score::check(fault.is_none(), fault.unwrap_or_default()))
    })
}

/// Passes if the run used no more than `limit` tokens, in and out.
pub fn tokens_at_most(limit: u64) -> impl Scorer {
    Named(format!("tokens_at_most({limit})"), move |trial: &Trial<'_>| {
        match trial.run.usage.total() {
            0 => Err("the server reported no usage, so tokens cannot be counted".into()),
            used => Ok(Score::check(used <= limit, format_args!("{used} tokens, over {limit}"))),
        }
    })
}

/// Passes if `test` does on any item in the slice of `T`.
pub fn slice_contains<T: Stored>(test: impl Fn(&T) -> bool + Send + Sync + 'static) -> impl Scorer {
    Named(format!("slice_contains({})", T::NAME), move |trial: &Trial<'_>| {
        let is_found = trial.state.slice::<T>().iter().any(&test);
        Ok(Score::check(is_found, format_args!("nothing in `{}` fits", T::NAME)))
    })
}
