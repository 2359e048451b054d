//! One step in full: what was said and called, and what that did to the state and the files.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wink_core::{Content, Message, RunId};
use wink_launch::state;
use wink_runtime::{DeferredCall, Rewind, StoredRun};
use wink_session::{Snapshot, Stored};
use wink_verify::{Baseline, Contract, Verification};

use super::run::{finished_in, status};
use super::waiting::Waiting;
use super::{Error, Result, changes, checks, text};
use crate::Viewer;

/// The most of one slice that the page is sent.
const MAX_TEXT_BYTES: usize = 512 << 10;
/// These slices repeat what the page shows in its own way.
const SHOWN_ELSEWHERE: [&str; 7] = [
    "wink.prompt_rendered",
    "wink.tool_invoked",
    "wink.prompt_executed",
    Contract::NAME,
    Baseline::NAME,
    Verification::NAME,
    DeferredCall::NAME,
];

/// Step 0 is the run as it began.
pub(super) async fn detail(viewer: &Viewer, id: &RunId, step: u32) -> Result<Value> {
    let store = viewer.store()?;
    let run = StoredRun::load(&store, id).await?;
    let find = |step| run.replies().iter().find(|reply| reply.step == Some(step));
    let reply = find(step);
    if reply.is_none() && step > 0 {
        return Err(Error::NotFound(format!("run `{id}` has no step {step}")));
    }
    let prompt = state::prompt_with_reducers(&run, &viewer.agents)?;
    let rewind =
        |step| Rewind::new(id.clone()).after(step).reducers(prompt.reducers()).load(&store);
    let before = rewind(step.saturating_sub(1)).await?;
    let after = rewind(step).await?;

    let waiting = Waiting::of(&run, viewer).await?;
    let finished = finished_in(&run, step);
    let calls =
        reply.iter().flat_map(|stored| stored.reply.calls()).enumerate().map(|(at, call)| {
            let mut shown = finished.get(at).map_or_else(
                || waiting.call(step, call),
                |done| {
                    json!({
                        "name": call.name, "arguments": done.call.arguments,
                        "status": status(done), "result": done.result, "notes": done.notes,
                        "elapsed_ms": done.elapsed_ms, "files": changes::files(&done.changes, None),
                    })
                },
            );
            if shown["arguments"] != call.arguments {
                shown["replaced"] = call.arguments.as_str().into();
            }
            shown
        });
    let start = find(step.saturating_sub(1)).map_or(0, |previous| previous.position);
    let end = reply.or(find(1)).map_or(run.transcript().len(), |reply| reply.position);
    let is_last = reply.is_some() && find(step.saturating_add(1)).is_none();
    let unanswered = if is_last { &run.transcript()[end..] } else { &[] };
    let was = slices(&before.state)?;
    let state = slices(&after.state)?;
    let state = state.iter().map(|(name, now)| {
        let was = was.get(name).map_or("", String::as_str);
        let diff = if was == now { String::new() } else { text::hunks(was, now) };
        json!({"name": name, "value": capped(now), "diff": capped(&diff)})
    });
    let checked = checks::verifications(&run).filter(|(after, _)| *after == step);
    Ok(json!({
        "step": step,
        "messages": from_user(&run.transcript()[start..end]),
        "unanswered": from_user(unanswered),
        "reply": reply.map(|stored| json!({
            "model": stored.model, "text": stored.reply.text(), "usage": stored.reply.usage, "stop": stored.reply.stop,
            "elapsed_ms": stored.elapsed_ms, "at": stored.at,
        })),
        "calls": calls.collect::<Value>(),
        "state": state.collect::<Value>(),
        "files": changes::files(&after.workspace.staged(), None),
        "verifications": checked.map(|(_, it)| it).collect::<Value>(),
    }))
}

fn from_user(messages: &[Message]) -> Vec<&Content> {
    let said = messages.iter().filter_map(|message| match message {
        Message::User(content) => Some(content),
        _ => None,
    });
    said.collect()
}

/// Each slice by name, as JSON that has a line for each value.
fn slices(snapshot: &Snapshot) -> Result<BTreeMap<String, String>> {
    let json = snapshot.to_json()?;
    let shown = state::slices(&json).filter(|(name, _)| !SHOWN_ELSEWHERE.contains(name));
    Ok(shown.map(|(name, items)| (name.to_owned(), format!("{items:#}"))).collect())
}

fn capped(text: &str) -> String {
    match text.floor_char_boundary(MAX_TEXT_BYTES) {
        end if end < text.len() => {
            format!("{}\n… and {} more bytes", &text[..end], text.len() - end)
        }
        _ => text.to_owned(),
    }
}
