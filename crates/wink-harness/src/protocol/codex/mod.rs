//! Codex's app server. The agent's tools are its dynamic tools, and need no MCP.

mod gate;
mod messages;

use std::time::Duration;

use serde_json::{Value, json};
use wink_core::{Image, ModelError, ModelErrorKind, Part, Retry, StopReason, ToolCall, ToolResult};

use self::gate::Gate;
use self::messages::{Delta, DynamicCall, ErrorUpdate, Item, ItemUpdate, RawItem, ThreadStarted};
use self::messages::{Turn, TurnError, TurnUpdate, UsageUpdate};
use super::rpc::{self, Incoming, Requests};
use super::{Action, AnnouncedCall, CallOutput, Event, HOOK, Outbox, Protocol, RunningTotal};
use super::{disjoint, parse, usage};
use crate::{Result, errors};

#[derive(Default)]
pub(crate) struct Codex {
    requests: Requests,
    /// The parameters of `thread/start`.
    start: Value,
    thread: String,
    gate: Gate,
    counted: RunningTotal,
    failed_attempts: u32,
}

impl Codex {
    pub(crate) fn new(start: Value) -> Self {
        Self { start, ..Self::default() }
    }

    fn notification(&mut self, method: &str, params: &Value, out: &mut Outbox) -> Result<()> {
        let is_partial = ["/delta", "Delta", "/started"].iter().any(|end| method.ends_with(end));
        // The diff is that of the whole turn, and would come again after every call.
        out.is_transient =
            is_partial || method == "turn/diff/updated" || method.starts_with("rawResponse");
        match method {
            "item/agentMessage/delta" => out.emit(Event::Text(parse::<Delta>(params)?.delta)),
            "item/started" => match parse::<ItemUpdate<Item>>(params)?.item {
                Item::AgentMessage { .. } => out.emit(Event::Said(String::new())),
                Item::CommandExecution(command) => self.gate.started(command.id),
                Item::FileChange(_) | Item::Other => {}
            },
            "item/completed" => match parse::<ItemUpdate<Item>>(params)?.item {
                Item::AgentMessage { text } => out.emit(Event::Said(text)),
                Item::CommandExecution(done) | Item::FileChange(done) => {
                    out.emit(self.gate.completed(done));
                }
                Item::Other => {}
            },
            "rawResponseItem/completed" => self.raw_item(parse::<ItemUpdate<_>>(params)?.item, out),
            "thread/tokenUsage/updated" => {
                let total = parse::<UsageUpdate>(params)?.token_usage.total;
                let total = usage(total.input, total.output, total.cache_read, total.cache_write);
                out.emit(Event::Requested);
                self.failed_attempts = 0;
                self.gate.end_declined(out);
                out.emit(Event::Spent(self.counted.advance(disjoint(total))));
            }
            "error" => self.retry(&parse(params)?, out)?,
            "turn/completed" => match parse::<TurnUpdate>(params)?.turn {
                Turn::Completed => out.end_turn(StopReason::Finished),
                Turn::Interrupted => out.end_turn(StopReason::Other("interrupted".to_owned())),
                Turn::Failed { error } if is_truncation(&error) => {
                    out.end_turn(StopReason::Truncated);
                }
                Turn::Failed { error } => return Err(classify(&error)),
            },
            _ => {}
        }
        Ok(())
    }

    fn raw_item(&self, item: RawItem, out: &mut Outbox) {
        match item {
            RawItem::FunctionCall { call_id: id, name, arguments } => {
                let arguments = arguments.parse().unwrap_or_default();
                out.emit(Event::Announced(AnnouncedCall { id, name, arguments }));
            }
            // A command that is open may still be running.
            RawItem::FunctionCallOutput { call_id: id } if !self.gate.is_open(&id) => {
                let output = CallOutput { id, output: String::new(), has_failed: false };
                out.emit(Event::Finished(output));
            }
            RawItem::FunctionCallOutput { .. } | RawItem::Other => {}
        }
    }

    /// An error that it will not retry comes again as the end of the turn.
    fn retry(&mut self, update: &ErrorUpdate, out: &mut Outbox) -> Result<()> {
        if update.will_retry {
            let error = classify(&update.error);
            self.failed_attempts += 1;
            // A second attempt lets it renew a login.
            if error.kind() == ModelErrorKind::Auth && self.failed_attempts > 1 {
                return Err(error);
            }
            out.emit(Event::Retrying(Retry::new(self.failed_attempts + 1, Duration::ZERO, error)));
        }
        Ok(())
    }
}

impl Protocol for Codex {
    fn initialize(&mut self, out: &mut Outbox) {
        let params =
            json!({"clientInfo": rpc::client_info(), "capabilities": {"experimentalApi": true}});
        self.requests.send("initialize", &params, out);
    }

    fn prompt(&mut self, text: &str, content: &wink_core::Content, out: &mut Outbox) {
        let images = crate::protocol::images(content);
        let images = images.iter().map(|image| json!({"type": "image", "url": data_url(image)}));
        let input: Value = images.chain([json!({"type": "text", "text": text})]).collect();
        self.requests.send("turn/start", json!({"threadId": self.thread, "input": input}), out);
    }

    fn handle(&mut self, message: &Value, out: &mut Outbox) -> Result<()> {
        match self.requests.read(message)? {
            Incoming::Request { id, method, params } => match &*method {
                HOOK => self.gate.hook(id, parse(&params)?, out)?,
                "item/tool/call" => {
                    let DynamicCall { tool, arguments } = parse(&params)?;
                    let call = ToolCall::new("", tool, arguments.to_string());
                    let answer = move |result| Some(rpc::response(id, answer(&result)));
                    out.emit(Event::Action(Action::Call(call, Box::new(answer))));
                }
                // Among these are its requests for approval, each of which would lift the sandbox.
                _ => out.send(rpc::unsupported(id)),
            },
            Incoming::Notification { method, params } => {
                self.notification(&method, &params, out)?;
            }
            Incoming::Error(message, _) => return Err(errors::classify(&message, None, "")),
            Incoming::Response { method: "initialize", .. } => {
                out.send(json!({"method": "initialized"}));
                self.requests.send("thread/start", &self.start, out);
            }
            Incoming::Response { method: "thread/start", result } => {
                self.thread = parse::<ThreadStarted>(&result)?.thread.id;
                out.emit(Event::Ready);
            }
            Incoming::Response { .. } | Incoming::Other => {}
        }
        Ok(())
    }
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

fn answer(result: &ToolResult) -> Value {
    let parts = result.content.parts().iter().filter_map(|part| match part {
        Part::Text(text) => Some(json!({"type": "inputText", "text": text})),
        Part::Image(image) => Some(json!({"type": "inputImage", "imageUrl": data_url(image)})),
        Part::Document(_) => {
            Some(json!({"type": "inputText", "text": crate::wording::NO_DOCUMENTS}))
        }
        _ => None,
    });
    json!({"success": !result.is_error, "contentItems": parts.collect::<Value>()})
}

/// Codex has no code for a reply that was cut off, but passes on the provider's.
fn is_truncation(error: &TurnError) -> bool {
    let mut texts = error.additional_details.iter().chain([&error.message]);
    texts.any(|it| it.contains("max_output_tokens"))
}

fn classify(error: &TurnError) -> ModelError {
    let info = &error.codex_error_info;
    let mut causes = info.as_object().into_iter().flatten();
    let status = causes.find_map(|(_, cause)| cause["httpStatusCode"].as_u64());
    let message = error.additional_details.as_ref().unwrap_or(&error.message);
    errors::classify(message, status, &info.to_string())
}
