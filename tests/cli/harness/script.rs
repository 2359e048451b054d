//! A model's script, in words that do not depend on the loop.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wink_agents::{ModelError, ModelErrorKind, Reply, ReplyPart, StopReason, ToolCall, Usage};
use wink_testkit::{ScriptedModel, text_reply};

use super::lab::Loop;

#[derive(Clone)]
pub(super) enum Step {
    Say(String),
    /// Calls of the agent's tools.
    Calls(Vec<(&'static str, Value)>),
    /// With the vendor's own tools: a path, a path and its text, and a command.
    Read(String),
    Create(String, &'static str),
    Run(String),
    /// A command that asks to be let out of the sandbox.
    Escape(String),
    Skill(&'static str),
    /// Text that reaches the cap on output.
    Cut(&'static str),
    Hang,
    /// Every request from here on fails.
    Reject,
}

pub(super) fn say(text: impl Into<String>) -> Step {
    Step::Say(text.into())
}

pub(super) fn call(tool: &'static str, arguments: Value) -> Step {
    Step::Calls(vec![(tool, arguments)])
}

pub(super) fn page(text: &str) -> Step {
    call("notify", json!({"text": text}))
}

/// What each reply costs.
pub(super) fn usage() -> Usage {
    let mut usage = Usage::new(100, 7);
    usage.cache_read_tokens = 20;
    usage
}

pub(super) struct Script {
    pub(super) model: ScriptedModel,
    steps: Arc<Mutex<VecDeque<Step>>>,
    /// A request hangs until this is dropped.
    _release: Sender<()>,
}

impl Script {
    /// The vendor's working folder will be somewhere in `temporary`.
    pub(super) fn new(on: Loop, temporary: PathBuf) -> Self {
        let steps = Arc::new(Mutex::new(VecDeque::new()));
        let (release, released) = mpsc::channel();
        let (queue, released, count) = (Arc::clone(&steps), Mutex::new(released), Mutex::new(0));
        let model = ScriptedModel::from_fn(move |_| {
            let step = queue.lock().unwrap().pop_front();
            let calls = match step.unwrap_or_else(|| say("The script has run out.")) {
                Step::Say(text) => return Ok(costed(text_reply(text))),
                Step::Calls(calls) => calls.into_iter().map(|(n, a)| (on.tool(n), a)).collect(),
                Step::Cut(text) => {
                    return Ok(costed(Reply::new(
                        vec![ReplyPart::Text(text.into())],
                        StopReason::Truncated,
                    )));
                }
                Step::Hang => {
                    _ = released.lock().unwrap().recv();
                    return Err(ModelError::new(ModelErrorKind::BadRequest, "the test is over"));
                }
                Step::Reject => {
                    queue.lock().unwrap().push_front(Step::Reject);
                    return Err(ModelError::new(ModelErrorKind::Auth, "Incorrect API key"));
                }
                own => vec![own_call(on, &own, &working_folder(&temporary))],
            };
            let mut count = count.lock().unwrap();
            let calls = calls.into_iter().map(|(name, arguments): (String, Value)| {
                *count += 1;
                ReplyPart::Call(ToolCall::new(format!("call_{count}"), name, arguments.to_string()))
            });
            Ok(costed(Reply::new(calls.collect(), StopReason::Finished)))
        });
        Self { model, steps, _release: release }
    }

    /// Replaces the steps that are left.
    pub(super) fn set(&self, steps: impl IntoIterator<Item = Step>) {
        *self.steps.lock().unwrap() = steps.into_iter().collect();
    }

    pub(super) fn is_over(&self) -> bool {
        self.steps.lock().unwrap().is_empty()
    }
}

fn costed(mut reply: Reply) -> Reply {
    reply.usage = Some(usage());
    reply
}

fn working_folder(temporary: &Path) -> PathBuf {
    let mut folders = temporary.read_dir().unwrap().map(|entry| entry.unwrap().path());
    folders.find(|folder| folder.join("workspace").is_dir()).unwrap().join("workspace")
}

fn own_call(on: Loop, step: &Step, folder: &Path) -> (String, Value) {
    let (name, arguments) = match (on, step) {
        (Loop::Claude, Step::Read(path)) => ("Read", json!({"file_path": folder.join(path)})),
        (Loop::OpenCode, Step::Read(path)) => ("read", json!({"filePath": folder.join(path)})),
        (Loop::Copilot, Step::Read(path)) => ("view", json!({"path": folder.join(path)})),
        (Loop::Claude, Step::Create(path, text)) => {
            ("Write", json!({"file_path": folder.join(path), "content": text}))
        }
        (Loop::OpenCode, Step::Create(path, text)) => {
            ("write", json!({"filePath": folder.join(path), "content": text}))
        }
        (Loop::Copilot, Step::Create(path, text)) => {
            ("create", json!({"path": folder.join(path), "file_text": text}))
        }
        (Loop::Claude, Step::Run(command)) => ("Bash", json!({"command": command})),
        (Loop::Codex, Step::Run(command)) => ("exec_command", json!({"cmd": command})),
        (_, Step::Run(command)) => ("bash", json!({"command": command, "description": "Run it"})),
        (Loop::Claude, Step::Escape(command)) => {
            ("Bash", json!({"command": command, "dangerouslyDisableSandbox": true}))
        }
        (_, Step::Escape(command)) => {
            ("exec_command", json!({"cmd": command, "sandbox_permissions": "require_escalated"}))
        }
        (Loop::Claude, Step::Skill(name)) => ("Skill", json!({"skill": name})),
        (Loop::OpenCode, Step::Skill(name)) => ("skill", json!({"name": name})),
        (_, Step::Skill(name)) => ("skill", json!({"skill": name})),
        // Codex reads with a command, and takes a command of this form for a patch.
        (_, Step::Read(path)) => ("exec_command", json!({"cmd": format!("cat {path}")})),
        (_, Step::Create(path, text)) => {
            let change = format!("*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch");
            ("exec_command", json!({"cmd": format!("apply_patch <<'EOF'\n{change}\nEOF")}))
        }
        _ => unreachable!(),
    };
    (name.to_owned(), arguments)
}
