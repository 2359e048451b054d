//! What came of a queued request, as JSON, as a line and as an exit code.

use serde_json::{Value, json};
use wink_agents::journal::Store;
use wink_agents::launch::json::unstarted;
use wink_agents::mailbox::worker::Response;
use wink_agents::runtime::{Status, StoredRun};
use wink_agents::verify::{Evidence, Verification};

use crate::Result;
use crate::exit::Exit;
use crate::terminal::{counted, preview};

/// What `run --json` prints, and `dead_letter`.
pub(crate) fn json(
    Response { id, run, dead_letter, .. }: &Response,
    verification: Option<&Verification>,
) -> Value {
    let mut object = run.as_ref().map_or_else(|| unstarted(id, "failed"), |run| json!(run));
    if let Some(why) = dead_letter.as_ref().filter(|_| object["error"].is_null()) {
        object["error"] = json!({"kind": "dead_letter", "message": why});
    }
    object["dead_letter"] = json!(dead_letter);
    if let Some(verification) = verification {
        object["verification"] = json!(verification);
    }
    object
}

/// A line for a log, which holds no output.
pub(crate) fn line(
    Response { id, run, dead_letter, .. }: &Response,
    verification: Option<&Verification>,
) -> String {
    let Some(run) = run.as_ref().filter(|_| dead_letter.is_none()) else {
        let why = preview(dead_letter.as_deref().unwrap_or_default(), 400);
        return format!("request {id} is a dead letter: {why}");
    };
    let steps = counted(run.steps, "step");
    let tokens = counted(run.usage.total(), "token");
    let why = run.error.as_ref().map(|error| format!(": {}", preview(&error.message, 400)));
    let verdict = verification.map(|it| format!("; {}", verdict(it))).unwrap_or_default();
    let forced = if run.cut_short.is_some() { " with a forced answer" } else { "" };
    let why = why.unwrap_or_default();
    format!("run {id} {}{forced} after {steps} ({tokens}){}{verdict}", run.status, why)
}

pub(crate) fn exit(Response { run, dead_letter, .. }: &Response) -> Exit {
    let status = run.as_ref().map(|run| run.status);
    let counts = |status: &Status| dead_letter.is_none() || *status == Status::Stopped;
    status.filter(counts).map_or(Exit::Failed, Exit::from)
}

/// A verification in a few words.
pub(crate) fn verdict(verification: &Verification) -> String {
    if verification.proves_nothing() {
        return "unverified: no check is required, so nothing is proven".to_owned();
    }
    format!("verified: {}; {}", verification.report.result_line, verification.before_line())
}

/// The verification that stands for the run of `response`.
pub(crate) async fn verification(
    response: &Response,
    store: &dyn Store,
) -> Result<Option<Verification>> {
    let Some(run) = &response.run else { return Ok(None) };
    Ok(Evidence::of(&StoredRun::load(store, &run.id).await?)?.verification().cloned())
}
