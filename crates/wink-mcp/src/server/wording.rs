//! Everything that the server itself says to a client, or writes in a run.

use std::fmt::Display;

use wink_runtime::{Pending, Summary};

pub(super) const BEGAN: &str = "A new MCP session began.";
pub(super) const ENDED: &str = "The MCP session ended.";
pub(super) const NO_MODEL: &str = "there is no model to ask, as an MCP client drives this run";
pub(super) const NO_CHAPTERS: &str = "the agent has a model pick its chapters, and an MCP server has \
    no model: set `chapter_policy` to `all` or `closed`";
pub(super) const EARLIER: &str = "Note: this is what came of your earlier, identical call, which \
    had to wait for a person. It was not run again.";

pub(super) type Remedy = dyn Fn(&Pending, &Summary) -> String + Send + Sync;

pub(super) fn remedy(request: &Pending, run: &Summary) -> String {
    let id = &run.id;
    match request.question {
        None => format!("allow it with `wink approve {id}`, or refuse with `wink deny {id}`"),
        Some(_) => format!("answer with `wink answer {id} TEXT`, or refuse with `wink deny {id}`"),
    }
}

/// It fits the call that waits, a repeat of it, and any other.
pub(super) fn waiting(run: &Summary, remedy: &Remedy) -> String {
    let needs = run.pending.iter().map(|request| {
        let need = match &request.question {
            Some(question) => format!("an answer to {:?}", question.text),
            None => "approval".to_owned(),
        };
        let tool = &request.tool;
        let remedy = remedy(request, run);
        format!("A call of `{tool}` is waiting for {need}. Ask a person to {remedy}.")
    });
    let needs = needs.collect::<Vec<_>>().join(" ");
    format!(
        "This call has not run. {needs} No call can run until they have decided. Then repeat this \
         call, with the same arguments."
    )
}

pub(super) fn over(run: &Summary) -> String {
    let why = run.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    format!("This call has no result, as the run `{}` is {}{why}.", run.id, run.status)
}

pub(super) fn unavailable(why: &impl Display) -> String {
    format!("This call has not run, as the run cannot go on now: {why}.")
}
