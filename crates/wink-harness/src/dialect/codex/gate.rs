//! Gating Codex's own tools with hooks, which it calls on our endpoint.
//!
//! Its requests for approval will not do. A command that was approved may run outside the sandbox,
//! if it asks to or fails inside, and the request does not say which.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::dialect::{Event, HOOK, Move, Out, Performed, Permit, Refusal, hook_decision, text};
use crate::own::Kind;

const PATH_LINES: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// The uses that have been asked for, and have not ended.
#[derive(Default)]
pub(super) struct Gate(HashMap<String, Use>);

struct Use {
    is_running: bool,
    /// Whether Codex may find a patch in the command, and ask again for that.
    may_patch: bool,
}

impl Gate {
    pub(super) fn hook(&mut self, hook: &Value, params: &Value, out: &mut Out) {
        let (id, body) = (text(&params["id"]), text(&params["input"]["command"]));
        let (hook, is_command) = (hook.clone(), params["tool"] == "Bash");
        let answer = move |result: Value| json!({HOOK: hook, "result": result});
        if let Some(output) = params.get("output") {
            out.emit(self.end(id, text(output).to_owned(), false));
            return out.send(answer(json!({})));
        }
        let outer = self.0.values_mut().find(|open| open.may_patch && !is_command);
        if let Some(outer) = outer {
            outer.may_patch = false;
            return out.send(answer(json!({})));
        }
        let may_patch = is_command && body.contains("apply_patch");
        self.0.insert(id.to_owned(), Use { is_running: false, may_patch });
        let is_patch = !is_command || is_only_a_patch(body);
        let paths = body.lines().filter(|_| is_patch).filter_map(|line| {
            Some(PATH_LINES.iter().find_map(|start| line.trim().strip_prefix(start))?.trim().into())
        });
        out.emit(Event::Move(Move::Permit(Box::new(Permit {
            id: id.to_owned(),
            kind: if is_patch { Kind::Edit } else { Kind::Execute },
            tool: if is_command { "exec_command" } else { "apply_patch" }.to_owned(),
            input: params["input"].clone(),
            paths: paths.collect(),
            grant: answer(json!({})),
            refusal: Refusal::Reasoned(Box::new(move |why| answer(hook_decision("deny", why)))),
        }))));
    }

    pub(super) fn is_open(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub(super) fn started(&mut self, item: &Value) {
        self.0.entry(text(&item["id"]).to_owned()).and_modify(|open| open.is_running = true);
    }

    pub(super) fn completed(&mut self, item: &Value) -> Event {
        let output = match item["exitCode"].as_i64() {
            Some(code) => format!("Exit code {code}\n{}", text(&item["aggregatedOutput"])),
            None => format!("Status: {}", text(&item["status"])),
        };
        self.end(text(&item["id"]), output, item["status"] != "completed")
    }

    /// Ends the uses that Codex turned down in silence, once all of a reply's calls are answered.
    pub(super) fn settle(&mut self, out: &mut Out) {
        for (id, _) in self.0.extract_if(|_, open| !open.is_running) {
            let output = "Codex did not run this.".to_owned();
            out.emit(Event::Performed(Performed { id, output, has_failed: true }));
        }
    }

    fn end(&mut self, id: &str, output: String, has_failed: bool) -> Event {
        self.0.remove(id);
        Event::Performed(Performed { id: id.to_owned(), output, has_failed })
    }
}

fn is_only_a_patch(command: &str) -> bool {
    let patch = command.trim_end().strip_prefix("apply_patch <<'EOF'\n");
    let patch = patch.and_then(|rest| rest.strip_suffix("\nEOF"));
    patch.is_some_and(|patch| patch.lines().all(|line| line != "EOF"))
}
