//! Codex's app server. The agent's tools are its dynamic tools, and need no MCP.

mod gate;

use std::time::Duration;

use serde_json::{Value, json};
use wink_core::{Image, ModelError, ModelErrorKind, Part, Retry, StopReason, ToolCall, ToolResult};

use self::gate::Gate;
use super::rpc::{self, Incoming, Requests};
use super::{
    Announced, Counted, Dialect, Event, HOOK, Move, Out, Performed, disjoint, text, usage,
};
use crate::fault;

#[derive(Default)]
pub(crate) struct Codex {
    requests: Requests,
    /// The parameters of `thread/start`.
    start: Value,
    thread: Value,
    gate: Gate,
    counted: Counted,
    failed_attempts: u32,
}

impl Codex {
    pub(crate) fn new(start: Value) -> Self {
        Self { start, ..Self::default() }
    }

    fn notice(&mut self, method: &str, params: &Value, out: &mut Out) -> Result<(), ModelError> {
        let item = &params["item"];
        let event = match (method, text(&item["type"])) {
            ("item/agentMessage/delta", _) => Event::Text(text(&params["delta"]).to_owned()),
            ("item/started", "agentMessage") => Event::Said(String::new()),
            ("item/completed", "agentMessage") => Event::Said(text(&item["text"]).to_owned()),
            ("item/started", "commandExecution") => {
                self.gate.started(item);
                return Ok(());
            }
            ("item/completed", "commandExecution" | "fileChange") => self.gate.completed(item),
            ("rawResponseItem/completed", "function_call") => Event::Announced(Announced {
                id: text(&item["call_id"]).to_owned(),
                name: text(&item["name"]).to_owned(),
                arguments: text(&item["arguments"]).parse().unwrap_or_default(),
            }),
            ("rawResponseItem/completed", "function_call_output") => {
                let id = text(&item["call_id"]);
                // A command may still be running.
                if self.gate.is_open(id) {
                    return Ok(());
                }
                Event::Performed(Performed {
                    id: id.into(),
                    output: String::new(),
                    has_failed: false,
                })
            }
            ("thread/tokenUsage/updated", _) => {
                out.emit(Event::Requested);
                self.failed_attempts = 0;
                self.gate.settle(out);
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
                "failed" if params["turn"]["error"].to_string().contains("max_output_tokens") => {
                    Event::Move(Move::Ended(StopReason::Truncated))
                }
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
            Incoming::Request { id, method: HOOK, params } => self.gate.hook(id, params, out),
            Incoming::Request { id, method: "item/tool/call", params } => {
                let call =
                    ToolCall::new("", text(&params["tool"]), params["arguments"].to_string());
                let id = id.clone();
                let answer = move |result| Some(rpc::response(&id, &answer(&result)));
                out.emit(Event::Move(Move::Call(call, Box::new(answer))));
            }
            // Among these are its requests for approval, each of which would lift the sandbox.
            Incoming::Request { id, .. } => out.send(rpc::unsupported(id)),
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
        is_part || method == "turn/diff/updated" || method.starts_with("rawResponse")
    }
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

fn error(error: &Value) -> ModelError {
    let info = &error["codexErrorInfo"];
    let mut causes = info.as_object().into_iter().flatten();
    let status = causes.find_map(|(_, cause)| cause["httpStatusCode"].as_u64());
    let message = error["additionalDetails"].as_str().unwrap_or(text(&error["message"]));
    fault::reported(message, status, &info.to_string())
}
