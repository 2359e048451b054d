//! Codex's app server. The agent's tools are its dynamic tools, and need no MCP.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use wink_core::{Image, ModelError, ModelErrorKind, Part, Retry, StopReason, ToolCall, ToolResult};

use super::rpc::{self, Incoming, Requests};
use super::{
    Counted, Dialect, Event, Move, Out, Performed, Permit, Refusal, disjoint, items, text, usage,
};
use crate::fault;
use crate::own::Kind;

#[derive(Default)]
pub(crate) struct Codex {
    requests: Requests,
    /// The parameters of `thread/start`.
    start: Value,
    thread: Value,
    /// The changes of patches under way, which the request for approval leaves out.
    patches: HashMap<String, Value>,
    counted: Counted,
    failed_attempts: u32,
}

impl Codex {
    pub(crate) fn new(start: Value) -> Self {
        Self { start, ..Self::default() }
    }

    fn request(&mut self, id: &Value, method: &str, params: &Value, out: &mut Out) {
        let item = text(&params["itemId"]);
        let permit = |kind, tool: &str, input, paths| {
            Move::Permit(Box::new(Permit {
                id: item.to_owned(),
                kind,
                tool: tool.to_owned(),
                input,
                paths,
                grant: rpc::response(id, &json!({"decision": "accept"})),
                refusal: Refusal::Bare(rpc::response(id, &json!({"decision": "decline"}))),
            }))
        };
        let asked = match method {
            "item/tool/call" => {
                let call =
                    ToolCall::new("", text(&params["tool"]), params["arguments"].to_string());
                let id = id.clone();
                Move::Call(call, Box::new(move |result| Some(rpc::response(&id, &answer(&result)))))
            }
            // Only a request to leave the sandbox comes with a reason, or with more rights.
            "item/commandExecution/requestApproval"
                if self.start["sandbox"] != "danger-full-access" && is_escalation(params) =>
            {
                return out.send(rpc::response(id, &json!({"decision": "decline"})));
            }
            "item/commandExecution/requestApproval" => {
                let input = json!({"command": params["command"], "cwd": params["cwd"]});
                permit(Kind::Execute, "exec_command", input, Vec::new())
            }
            "item/fileChange/requestApproval" => {
                let changes = self.patches.remove(item).unwrap_or_default();
                let paths =
                    items(&changes).flat_map(|one| [&one["path"], &one["kind"]["move_path"]]);
                let paths = paths.filter_map(Value::as_str).map(str::to_owned).collect();
                permit(Kind::Edit, "apply_patch", json!({"changes": changes}), paths)
            }
            _ => return out.send(rpc::unsupported(id)),
        };
        out.emit(Event::Move(asked));
    }

    fn notice(&mut self, method: &str, params: &Value, out: &mut Out) -> Result<(), ModelError> {
        let item = &params["item"];
        let event = match (method, text(&item["type"])) {
            ("item/agentMessage/delta", _) => Event::Text(text(&params["delta"]).to_owned()),
            ("item/started", "agentMessage") => Event::Said(String::new()),
            ("item/completed", "agentMessage") => Event::Said(text(&item["text"]).to_owned()),
            ("item/started", "fileChange") => {
                self.patches.insert(text(&item["id"]).to_owned(), item["changes"].clone());
                return Ok(());
            }
            ("item/completed", "commandExecution" | "fileChange") => performed(item),
            ("thread/tokenUsage/updated", _) => {
                self.failed_attempts = 0;
                let keys =
                    ["inputTokens", "cachedInputTokens", "cacheWriteInputTokens", "outputTokens"];
                let total = usage(keys.map(|key| &params["tokenUsage"]["total"][key]));
                Event::Spent(self.counted.advance(disjoint(total)))
            }
            ("error", _) if params["willRetry"] == true => {
                let error = error(&params["error"]);
                self.failed_attempts += 1;
                // A second attempt lets it renew a login.
                if error.kind() == ModelErrorKind::Auth && self.failed_attempts > 1 {
                    return Err(error);
                }
                Event::Retrying(Retry::new(self.failed_attempts + 1, Duration::ZERO, error))
            }
            ("turn/completed", _) => match text(&params["turn"]["status"]) {
                "completed" => Event::Move(Move::Ended(StopReason::Finished)),
                "failed" => return Err(error(&params["turn"]["error"])),
                other => Event::Move(Move::Ended(StopReason::Other(other.to_owned()))),
            },
            _ => return Ok(()),
        };
        out.emit(event);
        Ok(())
    }
}

impl Dialect for Codex {
    fn greet(&mut self, out: &mut Out) {
        let params =
            json!({"clientInfo": rpc::client_info(), "capabilities": {"experimentalApi": true}});
        self.requests.send("initialize", &params, out);
    }

    fn prompt(&mut self, text: &str, images: &[&Image], out: &mut Out) {
        let images = images.iter().map(|image| json!({"type": "image", "url": data_url(image)}));
        let input: Value = images.chain([json!({"type": "text", "text": text})]).collect();
        self.requests.send("turn/start", &json!({"threadId": self.thread, "input": input}), out);
    }

    fn handle(&mut self, message: &Value, out: &mut Out) -> Result<(), ModelError> {
        match self.requests.read(message) {
            Incoming::Request { id, method, params } => self.request(id, method, params, out),
            Incoming::Notification { method, params } => return self.notice(method, params, out),
            Incoming::Response { result: Err(refusal), .. } => return Err(error(refusal)),
            Incoming::Response { method: "initialize", .. } => {
                out.send(json!({"method": "initialized"}));
                self.requests.send("thread/start", &self.start, out);
            }
            Incoming::Response { method: "thread/start", result: Ok(result) } => {
                self.thread = result["thread"]["id"].clone();
                out.emit(Event::Ready);
            }
            _ => {}
        }
        Ok(())
    }

    fn is_fleeting(&self, message: &Value) -> bool {
        let method = text(&message["method"]);
        let is_part = ["/delta", "Delta", "/started"].iter().any(|end| method.ends_with(end));
        // The diff is that of the whole turn, and would come again after every call.
        is_part || method == "turn/diff/updated"
    }
}

fn is_escalation(params: &Value) -> bool {
    ["reason", "additionalPermissions", "networkApprovalContext"]
        .iter()
        .any(|k| !params[k].is_null())
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

fn answer(result: &ToolResult) -> Value {
    let parts = result.content.parts().iter().filter_map(|part| match part {
        Part::Text(text) => Some(json!({"type": "inputText", "text": text})),
        Part::Image(image) => Some(json!({"type": "inputImage", "imageUrl": data_url(image)})),
        _ => None,
    });
    json!({"success": !result.is_error, "contentItems": parts.collect::<Value>()})
}

fn performed(item: &Value) -> Event {
    let output = match item["exitCode"].as_i64() {
        Some(code) => format!("Exit code {code}\n{}", text(&item["aggregatedOutput"])),
        None => format!("Status: {}", text(&item["status"])),
    };
    let (id, has_failed) = (text(&item["id"]).to_owned(), item["status"] != "completed");
    Event::Performed(Performed { id, output, has_failed })
}

fn error(error: &Value) -> ModelError {
    let info = &error["codexErrorInfo"];
    let mut causes = info.as_object().into_iter().flatten();
    let status = causes.find_map(|(_, cause)| cause["httpStatusCode"].as_u64());
    let message = error["additionalDetails"].as_str().unwrap_or(text(&error["message"]));
    fault::reported(message, status, &info.to_string())
}
