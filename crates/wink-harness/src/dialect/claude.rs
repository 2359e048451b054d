//! Claude Code's control protocol. The agent's tools reach it over MCP, and its own are gated by a
//! hook, since its permission prompt skips what it thinks harmless.

use std::time::Duration;

use serde_json::{Value, json};
use wink_core::{Image, ModelError, ModelErrorKind, Retry, StopReason, Usage};

use super::{
    Counted, Dialect, Event, HOOK_SECONDS, Move, Out, Performed, Permit, Refusal, hook_decision,
    items, text, usage,
};
use crate::own::Kind;
use crate::{fault, wording};

#[derive(Default)]
pub(crate) struct Claude {
    /// Whether its commands may reach any host.
    has_network: bool,
    of_message: Counted,
    of_turn: Counted,
    /// The text of the latest message, and of those that it continues as they were cut off.
    latest: String,
    earlier: String,
    is_cut: bool,
}

impl Claude {
    pub(crate) const TOOLS: [(&str, Kind); 7] = [
        ("Read", Kind::Read),
        ("Glob", Kind::Read),
        ("Grep", Kind::Read),
        ("Edit", Kind::Edit),
        ("Write", Kind::Edit),
        ("NotebookEdit", Kind::Edit),
        ("Bash", Kind::Execute),
    ];

    pub(crate) fn new(has_network: bool) -> Self {
        Self { has_network, ..Self::default() }
    }

    fn request(&self, id: &Value, request: &Value, out: &mut Out) {
        let answer = match text(&request["subtype"]) {
            "hook_callback" => match permit(id, request) {
                Some(permit) => return out.emit(Event::Move(Move::Permit(Box::new(permit)))),
                None => json!({}),
            },
            "can_use_tool"
                if self.has_network && request["tool_name"] == "SandboxNetworkAccess" =>
            {
                json!({"behavior": "allow", "updatedInput": request["input"]})
            }
            "can_use_tool" => json!({"behavior": "deny", "message": wording::NOT_OFFERED}),
            _ => {
                let error = json!({"subtype": "error", "request_id": id, "error": "unsupported"});
                return out.send(json!({"type": "control_response", "response": error}));
            }
        };
        out.send(response(id, &answer));
    }

    fn stream(&mut self, event: &Value, out: &mut Out) {
        let counts = match text(&event["type"]) {
            "message_start" => {
                self.of_message = Counted::default();
                out.emit(Event::Requested);
                let latest = std::mem::take(&mut self.latest);
                if std::mem::take(&mut self.is_cut) {
                    self.earlier += &latest;
                } else {
                    self.earlier.clear();
                    out.emit(Event::Said(String::new()));
                }
                &event["message"]["usage"]
            }
            "message_delta" => {
                self.is_cut = event["delta"]["stop_reason"] == "max_tokens";
                &event["usage"]
            }
            _ => {
                let said = event["delta"]["text"].as_str();
                self.latest.extend(said);
                return out.events.extend(said.map(|said| Event::Text(said.to_owned())));
            }
        };
        let spent = self.of_message.advance(tokens(counts));
        self.of_turn.0 += spent;
        out.emit(Event::Spent(spent));
    }

    fn result(&mut self, result: &Value, out: &mut Out) -> Result<(), ModelError> {
        // A request that it sent again without streaming shows only here.
        out.emit(Event::Spent(std::mem::take(&mut self.of_turn).advance(tokens(&result["usage"]))));
        let said = text(&result["result"]);
        let stop = match text(&result["stop_reason"]) {
            "refusal" => StopReason::Refused,
            _ if result["is_error"] == true => {
                let errors = items(&result["errors"]).map(text).chain([said]).collect::<Vec<_>>();
                let status = result["api_error_status"].as_u64();
                return Err(fault::reported(errors.join(" ").trim(), status, ""));
            }
            "max_tokens" => StopReason::Truncated,
            _ => StopReason::Finished,
        };
        self.is_cut = false;
        out.emit(Event::Said(std::mem::take(&mut self.earlier) + said));
        out.emit(Event::Move(Move::Ended(stop)));
        Ok(())
    }
}

impl Dialect for Claude {
    fn greet(&mut self, out: &mut Out) {
        let matcher = Self::TOOLS.map(|(name, _)| name).join("|");
        let hook =
            json!({"matcher": matcher, "hookCallbackIds": ["gate"], "timeout": HOOK_SECONDS});
        let request = json!({"subtype": "initialize", "hooks": {"PreToolUse": [hook]}});
        out.send(json!({"type": "control_request", "request_id": "greeting", "request": request}));
    }

    fn prompt(&mut self, text: &str, images: &[&Image], out: &mut Out) {
        let images = images.iter().map(|image| {
            let source =
                json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
            json!({"type": "image", "source": source})
        });
        let content: Value = images.chain([json!({"type": "text", "text": text})]).collect();
        out.send(json!({
            "type": "user", "session_id": "", "parent_tool_use_id": null,
            "message": {"role": "user", "content": content},
        }));
    }

    fn handle(&mut self, message: &Value, out: &mut Out) -> Result<(), ModelError> {
        match text(&message["type"]) {
            "control_response" => match message["response"]["error"].as_str() {
                Some(error) => return Err(fault::broken(format!("it refused to begin: {error}"))),
                None => out.emit(Event::Ready),
            },
            "control_request" => self.request(&message["request_id"], &message["request"], out),
            "stream_event" => self.stream(&message["event"], out),
            "user" => out.events.extend(items(&message["message"]["content"]).map(performed)),
            "system" => return system(message, out),
            "result" => return self.result(message, out),
            _ => {}
        }
        Ok(())
    }

    fn is_fleeting(&self, message: &Value) -> bool {
        message["type"] == "stream_event"
    }
}

fn system(message: &Value, out: &mut Out) -> Result<(), ModelError> {
    if message["subtype"] == "api_retry" {
        let (status, code) = (message["error_status"].as_u64(), text(&message["error"]));
        let error = fault::reported(&format!("its request failed ({code})"), status, "");
        // It would try a bad key for minutes. A second attempt lets it renew a login.
        let attempt = message["attempt"].as_u64().and_then(|n| n.try_into().ok()).unwrap_or(1_u32);
        if error.kind() == ModelErrorKind::Auth && attempt > 1 {
            return Err(error);
        }
        let wait = Duration::from_millis(message["retry_delay_ms"].as_u64().unwrap_or_default());
        out.emit(Event::Retrying(Retry::new(attempt.saturating_add(1), wait, error)));
    }
    if items(&message["mcp_servers"]).any(|server| server["status"] == "failed") {
        return Err(fault::passing("it could not reach the agent's tools on loopback"));
    }
    Ok(())
}

fn response(id: &Value, response: &Value) -> Value {
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    json!({"type": "control_response", "response": response})
}

fn permit(id: &Value, request: &Value) -> Option<Permit> {
    let (tool, input) = (text(&request["input"]["tool_name"]), &request["input"]["tool_input"]);
    let (_, kind) = Claude::TOOLS.into_iter().find(|(name, _)| *name == tool)?;
    // A glob can name any folder.
    let pattern = if tool == "Glob" { "pattern" } else { "glob" };
    let paths = ["file_path", "notebook_path", "path", pattern].map(|key| input[key].as_str());
    let id = id.clone();
    let decide = move |decision: &str, why: &str| response(&id, &hook_decision(decision, why));
    Some(Permit {
        id: text(&request["tool_use_id"]).to_owned(),
        kind,
        tool: tool.to_owned(),
        input: input.clone(),
        paths: paths.into_iter().flatten().map(str::to_owned).collect(),
        grant: decide("allow", ""),
        refusal: Refusal::Reasoned(Box::new(move |reason| decide("deny", reason))),
    })
}

fn performed(result: &Value) -> Event {
    let content = &result["content"];
    let texts = items(content).map(|part| text(&part["text"])).chain(content.as_str());
    Event::Performed(Performed {
        id: text(&result["tool_use_id"]).to_owned(),
        output: texts.collect::<Vec<_>>().join("\n"),
        has_failed: result["is_error"] == true,
    })
}

fn tokens(counts: &Value) -> Usage {
    let keys =
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
    usage(keys.map(|key| &counts[key]))
}
