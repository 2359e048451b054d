//! The Agent Client Protocol. The agent's tools reach the program over MCP, and are judged there:
//! some programs end their turn when a permission is refused.

mod uses;

use serde_json::{Value, json};
use wink_core::{Image, ModelError, ModelErrorKind, StopReason, Usage};

use self::uses::Uses;
use super::rpc::{self, Incoming, Requests};
use super::{Counted, Dialect, Event, Move, Out, disjoint, text, usage};
use crate::fault;

/// Where one program differs from the rest.
#[derive(Default)]
pub(crate) struct Habits {
    /// The agent to select once the session exists.
    pub(crate) agent: Option<&'static str>,
    /// Instructions for which it has no place but the first message.
    pub(crate) preamble: Option<String>,
    /// Whether it writes notices and errors as if the model had said them.
    pub(crate) speaks_notices: bool,
    /// Whether the title of each call is the name of its tool.
    pub(crate) announces_calls: bool,
    pub(crate) counting: Counting,
}

/// How it reports tokens.
#[derive(Default, PartialEq)]
pub(crate) enum Counting {
    /// A turn ends with the session's total.
    #[default]
    InAll,
    EachTurn,
    /// Our plugin sends `_wink/usage`.
    EachRequest,
}

#[derive(Default)]
pub(crate) struct Acp {
    habits: Habits,
    requests: Requests,
    /// The parameters of `session/new`.
    start: Value,
    session: Value,
    takes_images: bool,
    uses: Uses,
    /// Whether a tool was used since the last text, which then was not the answer.
    is_past_text: bool,
    /// Whether the reply to the latest request has begun.
    is_speaking: bool,
    /// How that reply ended, if our plugin has said.
    finish: String,
    /// An error that was spoken, if nothing has followed it.
    spoken_error: Option<String>,
    counted: Counted,
}

impl Acp {
    /// `tools` are the names of those that `start` gives it over MCP.
    pub(crate) fn new(start: Value, tools: Vec<String>, habits: Habits) -> Self {
        Self { habits, start, uses: Uses::new(tools), ..Self::default() }
    }

    fn update(&mut self, update: &Value, out: &mut Out) {
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.chunk(text(&update["content"]["text"]), out),
            "tool_call" | "tool_call_update" => {
                self.is_past_text |= update["sessionUpdate"] == "tool_call";
                self.is_speaking = false;
                out.emit(self.uses.update(update));
            }
            "usage_update" if self.habits.counting != Counting::EachRequest => {
                self.is_speaking = false;
                out.emit(Event::Requested);
            }
            _ => {}
        }
    }

    /// A notice comes whole, whereas a model's text comes a few characters at a time.
    fn chunk(&mut self, chunk: &str, out: &mut Out) {
        let notice = chunk.split_once(": ").filter(|(_, rest)| rest.len() > 1);
        match notice.filter(|_| self.habits.speaks_notices && !self.is_speaking) {
            Some(("Error", error)) => self.spoken_error = Some(error.to_owned()),
            Some(("Info", _)) => {}
            _ => {
                (self.spoken_error, self.is_speaking) = (None, true);
                if std::mem::take(&mut self.is_past_text) {
                    out.emit(Event::Said(String::new()));
                }
                out.emit(Event::Text(chunk.to_owned()));
            }
        }
    }

    fn response(&mut self, method: &str, result: &Value, out: &mut Out) -> Result<(), ModelError> {
        match method {
            "initialize" => {
                let can = &result["agentCapabilities"];
                if can["mcpCapabilities"]["http"] != true && self.start["mcpServers"] != json!([]) {
                    let message =
                        "it cannot use MCP over HTTP, so the agent's tools cannot reach it";
                    return Err(ModelError::new(ModelErrorKind::BadRequest, message));
                }
                self.takes_images = can["promptCapabilities"]["image"] == true;
                self.requests.send("session/new", &self.start, out);
            }
            "session/new" => {
                self.session = result["sessionId"].clone();
                match self.habits.agent {
                    Some(agent) => {
                        let params =
                            json!({"sessionId": self.session, "configId": "agent", "value": agent});
                        self.requests.send("session/set_config_option", &params, out);
                    }
                    None => out.emit(Event::Ready),
                }
            }
            "session/set_config_option" => out.emit(Event::Ready),
            _ => return self.end(result, out),
        }
        Ok(())
    }

    fn end(&mut self, result: &Value, out: &mut Out) -> Result<(), ModelError> {
        if let Some(error) =
            self.spoken_error.take().filter(|it| !it.starts_with("No response was"))
        {
            return Err(fault::reported(&error, None, ""));
        }
        if self.habits.counting == Counting::EachTurn {
            self.counted = Counted::default();
        }
        if result["usage"].is_object() && self.habits.counting != Counting::EachRequest {
            let keys = ["inputTokens", "cachedReadTokens", "cachedWriteTokens", "outputTokens"];
            let total = disjoint(usage(keys.map(|key| &result["usage"][key])));
            out.emit(Event::Spent(self.counted.advance(total)));
        }
        self.is_speaking = false;
        let finish = std::mem::take(&mut self.finish);
        out.emit(Event::Move(Move::Ended(match text(&result["stopReason"]) {
            "end_turn" if finish == "length" => StopReason::Truncated,
            "end_turn" => StopReason::Finished,
            "max_tokens" => StopReason::Truncated,
            "refusal" => StopReason::Refused,
            other => StopReason::Other(other.to_owned()),
        })));
        Ok(())
    }
}

impl Dialect for Acp {
    fn greet(&mut self, out: &mut Out) {
        let params = json!({
            "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": rpc::client_info(),
        });
        self.requests.send("initialize", &params, out);
    }

    fn prompt(&mut self, text: &str, images: &[&Image], out: &mut Out) {
        let preamble = self.habits.preamble.take().map(|text| text + "\n\n").unwrap_or_default();
        let images = images.iter().filter(|_| self.takes_images).map(
            |image| json!({"type": "image", "mimeType": image.media_type, "data": image.base64}),
        );
        let prompt: Value =
            images.chain([json!({"type": "text", "text": preamble + text})]).collect();
        let params = json!({"sessionId": self.session, "prompt": prompt});
        self.requests.send("session/prompt", &params, out);
    }

    fn handle(&mut self, message: &Value, out: &mut Out) -> Result<(), ModelError> {
        match self.requests.read(message) {
            Incoming::Request { id, method: "session/request_permission", params } => {
                self.uses.permission(id, params, out);
            }
            Incoming::Request { id, .. } => out.send(rpc::unsupported(id)),
            Incoming::Notification { method: "session/update", params } => {
                self.update(&params["update"], out);
            }
            Incoming::Notification { method: "_wink/usage", params } => {
                text(&params["reason"]).clone_into(&mut self.finish);
                out.emit(Event::Requested);
                let cache = &params["cache"];
                let mut spent =
                    usage([&params["input"], &cache["read"], &cache["write"], &params["output"]]);
                spent += Usage::new(0, params["reasoning"].as_u64().unwrap_or_default());
                out.emit(Event::Spent(spent));
            }
            Incoming::Response { method, result: Ok(result) } => {
                return self.response(method, result, out);
            }
            Incoming::Response { result: Err(error), .. } => {
                let (message, data) = (text(&error["message"]), &error["data"]);
                let message = format!("{message} {}", text(&data["details"]));
                return Err(fault::reported(message.trim(), None, &data.to_string()));
            }
            _ => {}
        }
        Ok(())
    }

    fn announces_late(&self) -> bool {
        self.habits.announces_calls
    }

    fn is_fleeting(&self, message: &Value) -> bool {
        let update = &message["params"]["update"];
        // A command's progress holds all its output so far.
        let is_progress = update["sessionUpdate"] == "tool_call_update"
            && update.get("content").is_some()
            && !uses::is_over(update);
        is_progress || update["sessionUpdate"] == "available_commands_update"
    }
}
