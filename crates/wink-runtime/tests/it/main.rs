//! Tests of whole runs, on a scripted model and a fake clock.
#![cfg(test)]

mod approvals;
mod blocked;
mod compaction;
mod context;
mod conversation;
mod costs;
mod crashes;
mod damage;
mod deferred;
mod deltas;
mod disclosure;
mod endings;
mod exports;
mod fallbacks;
mod faulty;
mod forks;
mod gateway;
mod guardrails;
mod harness;
mod journal;
mod limits;
mod output;
mod races;
mod replay;
mod resume;
mod rewinds;
mod rewriting;
mod spend;
mod stages;
mod tool_changes;
mod transactions;
mod turns;

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wink_core::{Effect, Message, RunId};
use wink_journal::MemoryStore;
use wink_prompt::{FnTool, Prompt, PromptBuilder, Section, Tool, tool};
use wink_runtime::{Agent, Runner};
use wink_session::{SliceKind, Stored};
use wink_testkit::{FakeClock, ScriptedModel};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Note {
    text: String,
}

impl Stored for Note {
    const NAME: &'static str = "note";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Audit;

impl Stored for Audit {
    const NAME: &'static str = "audit";
    const KIND: SliceKind = SliceKind::Log;
}

fn id(name: &str) -> RunId {
    name.parse().unwrap()
}

/// An external tool `send`, and the texts that it has sent.
fn send() -> (FnTool<Note, &'static str>, Arc<Mutex<Vec<String>>>) {
    let texts = Arc::new(Mutex::new(Vec::new()));
    let outbox = Arc::clone(&texts);
    let send = tool("send", "Sends.", move |note: Note, _| {
        outbox.lock().unwrap().push(note.text);
        std::future::ready(Ok("sent"))
    });
    (send, texts)
}

fn section() -> Section {
    Section::new("task", "Task", "Work.")
}

fn prompt(section: Section) -> PromptBuilder {
    Prompt::builder("ns", "key").section(section)
}

fn agent_with(tool: impl Tool) -> Agent {
    Agent::new(prompt(section().tool(tool)).build().unwrap()).unwrap()
}

/// Writes a file named after its text, and keeps the text as state.
fn save() -> FnTool<Note, Note> {
    let save = tool("save", "Saves a note.", async |note: Note, context| {
        context.workspace().write(&note.text, &note.text)?;
        Ok(note)
    });
    save.with_effect(Effect::Transactional).dispatching_result()
}

fn runner(model: &ScriptedModel) -> Runner {
    Runner::new(model.clone(), MemoryStore::new()).with_clock(FakeClock::new())
}

/// The text of the tool results in the last request.
fn results(model: &ScriptedModel) -> Vec<String> {
    let last = model.requests().pop().unwrap();
    last.tool_results().iter().map(|result| result.content.text().into_owned()).collect()
}

/// The text of the user messages in the last request.
fn told(model: &ScriptedModel) -> Vec<String> {
    let messages = model.requests().pop().unwrap().messages.into_iter();
    let texts = messages.filter_map(|message| match message {
        Message::User(content) => Some(content.text().into_owned()),
        _ => None,
    });
    texts.collect()
}
