//! Delegation and stages, on a model that does as each first message says.
#![cfg(test)]

mod counting;
mod crash_point;
mod crashes;
mod deferred;
mod delegation;
#[path = "../../../wink-runtime/tests/it/faulty.rs"]
mod faulty;
mod growth;
mod inheritance;
mod layers;
mod progress;
mod resuming;
mod spend;
mod stages;
mod waiting;

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{Message, ModelError, ModelErrorKind, Reply, RunId, ToolChoice};
use wink_flow::Delegation;
use wink_journal::{MemoryStore, Query, Store};
use wink_prompt::{Prompt, PromptBuilder, Section, tool};
use wink_runtime::{Agent, Outcome, Runner, Summary, list_runs};
use wink_testkit::{ScriptedModel, SeenRequest, calls_reply, text_reply};

/// A run's latest message that is JSON is its script: a list of replies, each of which is a list of
/// calls, a text or `null` for a failure. At its end, the model answers with the results that it has.
fn follow(request: &SeenRequest) -> Result<Reply, ModelError> {
    let script = |(at, message): (usize, &Message)| match message {
        Message::User(content) => {
            Some((at, serde_json::from_str::<Vec<Value>>(&content.text()).ok()?))
        }
        _ => None,
    };
    let (at, script) = request.messages.iter().enumerate().rev().find_map(script).unwrap();
    let step =
        request.messages[at..].iter().filter(|it| matches!(it, Message::Assistant(_))).count();
    Ok(match script.get(step) {
        _ if request.tool_choice == ToolChoice::None => text_reply("So far."),
        Some(Value::Null) => return Err(ModelError::new(ModelErrorKind::BadRequest, "broken")),
        Some(Value::String(text)) => text_reply(text),
        Some(Value::Array(calls)) => {
            calls_reply(calls.iter().map(|call| (call[0].as_str().unwrap(), call[1].clone())))
        }
        _ => {
            let results = request.tool_results().into_iter().map(|result| result.content.text());
            text_reply(json!(results.collect::<Vec<_>>()).to_string() + " is all.")
        }
    })
}

fn task(script: &Value) -> Value {
    json!(["task", {"task": script.to_string()}])
}

fn write(path: &str, text: &str) -> Value {
    json!(["write_file", {"file_path": path, "content": text}])
}

fn read(path: &str) -> Value {
    json!(["read_file", {"file_path": path}])
}

fn send(text: &str) -> Value {
    json!(["send", {"text": text}])
}

fn id(text: &str) -> RunId {
    text.parse().unwrap()
}

#[derive(Deserialize, JsonSchema)]
struct Letter {
    text: String,
}

#[derive(Clone)]
struct World {
    model: ScriptedModel,
    store: Arc<MemoryStore>,
    sent: Arc<Mutex<Vec<String>>>,
    gate: Arc<tokio::sync::Barrier>,
}

impl World {
    fn new() -> Self {
        let (model, gate) =
            (ScriptedModel::from_fn(follow), Arc::new(tokio::sync::Barrier::new(2)));
        Self { model, store: Arc::default(), sent: Arc::default(), gate }
    }

    fn runner(&self) -> Runner {
        Runner::new(self.model.clone(), Arc::clone(&self.store))
    }

    /// `meet` returns once two calls of it are under way, and `hang` never does.
    fn prompt(&self, delegation: Delegation) -> PromptBuilder {
        let (outbox, gate) = (Arc::clone(&self.sent), Arc::clone(&self.gate));
        let send = tool("send", "Sends.", move |letter: Letter, _| {
            outbox.lock().unwrap().push(letter.text);
            async { Ok("sent") }
        });
        let meet = tool("meet", "Meets.", move |(), _| {
            let gate = Arc::clone(&gate);
            async move { Ok(gate.wait().await.is_leader()) }
        });
        let hang = tool("hang", "Hangs.", async |(), _| Ok(std::future::pending::<bool>().await));
        let section = Section::new("task", "Task", "Work.").tool(send).tool(meet).tool(hang);
        let section = section.tools(wink_tools::files()).tools(wink_tools::ask_user());
        Prompt::builder("test", "agent").section(section.tools(delegation.tools()))
    }

    fn agent(&self) -> Agent {
        Agent::new(self.prompt(Delegation::new()).build().unwrap()).unwrap()
    }

    async fn run(&self, agent: &Agent, script: Value) -> Outcome<String> {
        self.runner().run(agent, ()).id(id("r")).message(script.to_string()).await.unwrap()
    }

    fn sent(&self) -> Vec<String> {
        self.sent.lock().unwrap().clone()
    }

    async fn children(&self) -> Vec<Summary> {
        children(&*self.store).await
    }
}

/// Those of the run `r`, oldest first.
async fn children(store: &dyn Store) -> Vec<Summary> {
    let mut query = Query::default();
    query.parent = Some(id("r"));
    list_runs(store, query).await.unwrap().into_iter().rev().map(Result::unwrap).collect()
}

/// The results that a script's run ended with.
fn results(output: &str) -> Vec<String> {
    serde_json::from_str(output.strip_suffix(" is all.").unwrap()).unwrap()
}

fn staged<O>(outcome: &Outcome<O>) -> Vec<String> {
    let workspace = outcome.workspace();
    let text = |path: &str| format!("{path}={}", workspace.read_text(path).unwrap());
    workspace.staged().files().map(|file| text(file.path())).collect()
}

#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in {text}");
}
