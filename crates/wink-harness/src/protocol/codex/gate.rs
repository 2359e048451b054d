//! Gating Codex's own tools with hooks, which it calls on our endpoint.
//!
//! Its requests for approval will not do. A command that was approved may run outside the sandbox,
//! if it asks to or fails inside, and the request does not say which.

use std::collections::HashMap;

use agent_client_protocol_schema::rpc::RequestId;
use serde_json::{Value, json};

use super::messages::{Execution, Hook, ToolInput};
use crate::Result;
use crate::kind::ToolKind;
use crate::protocol::parse;
use crate::protocol::{CallOutput, Event, HOOK, Outbox, PermissionRequest, Refusal, hook_decision};

const PATH_LINES: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// The calls that have been asked for, and have not ended.
#[derive(Default)]
pub(super) struct Gate(HashMap<String, OpenCall>);

struct OpenCall {
    is_running: bool,
    /// Whether Codex may find a patch in the command, and ask again for that.
    may_patch: bool,
}

impl Gate {
    pub(super) fn hook(&mut self, request: RequestId, hook: Hook, out: &mut Outbox) -> Result<()> {
        let answer = move |result: Value| json!({HOOK: request, "result": result});
        let (id, tool, input) = match hook {
            Hook::Before { id, tool, input } => (id, tool, input),
            Hook::After { id, output } => {
                out.emit(self.end(id, output.as_str().unwrap_or_default().to_owned(), false));
                out.send(answer(json!({})));
                return Ok(());
            }
        };
        let is_command = tool == "Bash";
        if !is_command && let Some(outer) = self.0.values_mut().find(|open| open.may_patch) {
            outer.may_patch = false;
            out.send(answer(json!({})));
            return Ok(());
        }

        let body = parse::<ToolInput>(&input)?.command;
        let may_patch = is_command && body.contains("apply_patch");
        self.0.insert(id.clone(), OpenCall { is_running: false, may_patch });
        let is_patch = !is_command || is_only_a_patch(&body);
        let paths = body.lines().filter(|_| is_patch).filter_map(|line| {
            Some(PATH_LINES.iter().find_map(|start| line.trim().strip_prefix(start))?.trim().into())
        });
        out.ask(PermissionRequest {
            id,
            kind: if is_patch { ToolKind::Edit } else { ToolKind::Execute },
            tool: if is_command { "exec_command" } else { "apply_patch" }.to_owned(),
            input,
            paths: paths.collect(),
            grant: answer(json!({})),
            refusal: Refusal::Reasoned(Box::new(move |why| answer(hook_decision("deny", why)))),
        });
        Ok(())
    }

    pub(super) fn is_open(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub(super) fn started(&mut self, id: String) {
        self.0.entry(id).and_modify(|open| open.is_running = true);
    }

    pub(super) fn completed(&mut self, done: Execution) -> Event {
        let output = match done.exit_code {
            Some(code) => {
                format!("Exit code {code}\n{}", done.aggregated_output.unwrap_or_default())
            }
            None => format!("Status: {}", done.status),
        };
        self.end(done.id, output, done.status != "completed")
    }

    /// Ends the calls that Codex turned down in silence, once all of a reply's calls are answered.
    pub(super) fn end_declined(&mut self, out: &mut Outbox) {
        for (id, _) in self.0.extract_if(|_, open| !open.is_running) {
            let output = "Codex did not run this.".to_owned();
            out.emit(Event::Finished(CallOutput { id, output, has_failed: true }));
        }
    }

    fn end(&mut self, id: String, output: String, has_failed: bool) -> Event {
        self.0.remove(&id);
        Event::Finished(CallOutput { id, output, has_failed })
    }
}

fn is_only_a_patch(command: &str) -> bool {
    let patch = command.trim_end().strip_prefix("apply_patch <<'EOF'\n");
    let patch = patch.and_then(|rest| rest.strip_suffix("\nEOF"));
    patch.is_some_and(|patch| patch.lines().all(|line| line != "EOF"))
}
