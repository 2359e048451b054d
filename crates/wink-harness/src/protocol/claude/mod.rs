//! Claude Code's control protocol. The agent's tools reach it over MCP, and its own are gated by a
//! hook, since its permission prompt skips what it thinks harmless.

mod messages;

use std::time::Duration;

use serde_json::{Value, json};
use wink_core::Part;
use wink_core::{ModelErrorKind, Retry, StopReason, Usage};

use self::messages::{Block, BlockDelta, Content, ControlRequest, ControlResponse, Message, Stop};
use self::messages::{StreamEvent, System, ToolUse, TurnResult};
use super::{CallOutput, Event, HOOK_SECONDS, Outbox, PermissionRequest, Protocol, Refusal};
use super::{RunningTotal, hook_decision, parse};
use crate::kind::ToolKind;
use crate::{Result, errors, wording};

#[derive(Default)]
pub(crate) struct Claude {
    /// Whether its commands may reach any host.
    has_network: bool,
    of_message: RunningTotal,
    of_turn: RunningTotal,
    /// The text of the latest message, and of those that it continues as they were cut off.
    latest: String,
    earlier: String,
    is_cut: bool,
}

impl Claude {
    pub(crate) const TOOLS: [(&str, ToolKind); 7] = [
        ("Read", ToolKind::Read),
        ("Glob", ToolKind::Read),
        ("Grep", ToolKind::Read),
        ("Edit", ToolKind::Edit),
        ("Write", ToolKind::Edit),
        ("NotebookEdit", ToolKind::Edit),
        ("Bash", ToolKind::Execute),
    ];

    pub(crate) fn new(has_network: bool) -> Self {
        Self { has_network, ..Self::default() }
    }

    fn control(&self, id: &str, request: ControlRequest, out: &mut Outbox) {
        let answer = match request {
            ControlRequest::HookCallback { tool_use_id, input } => {
                match permission_request(id.to_owned(), tool_use_id, input) {
                    Some(request) => return out.ask(request),
                    None => json!({}),
                }
            }
            ControlRequest::CanUseTool { tool_name, input }
                if self.has_network && tool_name == "SandboxNetworkAccess" =>
            {
                json!({"behavior": "allow", "updatedInput": input})
            }
            ControlRequest::CanUseTool { .. } => {
                json!({"behavior": "deny", "message": wording::NOT_OFFERED})
            }
            ControlRequest::Other => {
                let error = json!({"subtype": "error", "request_id": id, "error": "unsupported"});
                return out.send(json!({"type": "control_response", "response": error}));
            }
        };
        out.send(response(id, &answer));
    }

    fn stream(&mut self, event: StreamEvent, out: &mut Outbox) {
        out.is_transient = true;
        let tokens = match event {
            StreamEvent::MessageStart { message } => {
                self.of_message = RunningTotal::default();
                out.emit(Event::Requested);
                let latest = std::mem::take(&mut self.latest);
                if std::mem::take(&mut self.is_cut) {
                    self.earlier += &latest;
                } else {
                    self.earlier.clear();
                    out.emit(Event::Said(String::new()));
                }
                message.usage
            }
            StreamEvent::MessageDelta { delta, usage } => {
                self.is_cut = delta.stop_reason == Some(Stop::MaxTokens);
                usage
            }
            StreamEvent::ContentBlockDelta { delta: BlockDelta::TextDelta { text } } => {
                self.latest += &text;
                return out.emit(Event::Text(text));
            }
            StreamEvent::ContentBlockDelta { .. } | StreamEvent::Other => return,
        };
        let spent = self.of_message.advance(tokens.map(Usage::from).unwrap_or_default());
        self.of_turn.0 += spent;
        out.emit(Event::Spent(spent));
    }

    fn end_turn(&mut self, mut turn: TurnResult, out: &mut Outbox) -> Result<()> {
        // A request that it sent again without streaming shows only here.
        out.emit(Event::Spent(std::mem::take(&mut self.of_turn).advance(turn.usage.into())));
        let said = turn.result.unwrap_or_default();
        let reason = match turn.stop_reason {
            Some(Stop::Refusal) => StopReason::Refused,
            _ if turn.is_error => {
                turn.errors.push(said);
                let errors = turn.errors.join(" ");
                return Err(errors::classify(errors.trim(), turn.api_error_status, ""));
            }
            Some(Stop::MaxTokens) => StopReason::Truncated,
            _ => StopReason::Finished,
        };
        self.is_cut = false;
        out.emit(Event::Said(std::mem::take(&mut self.earlier) + &said));
        out.end_turn(reason);
        Ok(())
    }
}

impl Protocol for Claude {
    fn initialize(&mut self, out: &mut Outbox) {
        let matcher = Self::TOOLS.map(|(name, _)| name).join("|");
        let hook =
            json!({"matcher": matcher, "hookCallbackIds": ["gate"], "timeout": HOOK_SECONDS});
        let request = json!({"subtype": "initialize", "hooks": {"PreToolUse": [hook]}});
        out.send(json!({"type": "control_request", "request_id": "greeting", "request": request}));
    }

    fn prompt(&mut self, text: &str, content: &wink_core::Content, out: &mut Outbox) {
        let media = content.parts().iter().filter_map(|part| {
            let (kind, media_type, data) = match part {
                Part::Image(it) => ("image", &it.media_type, &it.base64),
                Part::Document(it) => ("document", &it.media_type, &it.base64),
                _ => return None,
            };
            Some(json!({"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}))
        });
        let content: Value = media.chain([json!({"type": "text", "text": text})]).collect();
        out.send(json!({
            "type": "user", "session_id": "", "parent_tool_use_id": null,
            "message": {"role": "user", "content": content},
        }));
    }

    fn takes_documents(&self) -> bool {
        true
    }

    fn handle(&mut self, message: &Value, out: &mut Outbox) -> Result<()> {
        match parse(message)? {
            Message::ControlResponse { response: ControlResponse::Success } => {
                out.emit(Event::Ready);
            }
            Message::ControlResponse { response: ControlResponse::Error { error } } => {
                return Err(errors::bad_reply(format!("it refused to begin: {error}")));
            }
            Message::ControlRequest { request_id, request } => {
                self.control(&request_id, request, out);
            }
            Message::StreamEvent { event } => self.stream(event, out),
            Message::User { message } => {
                let outputs = message.content.into_blocks().into_iter().filter_map(call_output);
                out.events.extend(outputs.map(Event::Finished));
            }
            Message::System(message) => return system(message, out),
            Message::Result(turn) => return self.end_turn(turn, out),
            Message::Other => {}
        }
        Ok(())
    }
}

fn system(message: System, out: &mut Outbox) -> Result<()> {
    match message {
        System::ApiRetry { attempt, retry_delay_ms, error_status, error } => {
            let error =
                errors::classify(&format!("its request failed ({error})"), error_status, "");
            // It would try a bad key for minutes. A second attempt lets it renew a login.
            if error.kind() == ModelErrorKind::Auth && attempt > 1 {
                return Err(error);
            }
            let wait = Duration::try_from_secs_f64(retry_delay_ms / 1000.0).unwrap_or_default();
            out.emit(Event::Retrying(Retry::new(attempt.saturating_add(1), wait, error)));
        }
        System::Init { mcp_servers } if mcp_servers.iter().any(|it| it.status == "failed") => {
            return Err(errors::unavailable("it could not reach the agent's tools on loopback"));
        }
        System::Init { .. } | System::Other => {}
    }
    Ok(())
}

fn response(id: &str, response: &Value) -> Value {
    let response = json!({"subtype": "success", "request_id": id, "response": response});
    json!({"type": "control_response", "response": response})
}

/// `None` for a tool that is not gated.
fn permission_request(request: String, id: String, tool_use: ToolUse) -> Option<PermissionRequest> {
    let ToolUse { tool_name: tool, tool_input: input } = tool_use;
    let (_, kind) = Claude::TOOLS.into_iter().find(|(name, _)| *name == tool)?;
    // The model writes the input, so any of these may be missing. A glob can name any folder.
    let keys =
        ["file_path", "notebook_path", "path", if tool == "Glob" { "pattern" } else { "glob" }];
    let paths = keys.iter().filter_map(|key| input[key].as_str()).map(str::to_owned).collect();
    let decide = move |decision: &str, why: &str| response(&request, &hook_decision(decision, why));
    let grant = decide("allow", "");
    let refusal = Refusal::Reasoned(Box::new(move |reason| decide("deny", reason)));
    Some(PermissionRequest { id, kind, tool, input, paths, grant, refusal })
}

fn call_output(block: Block) -> Option<CallOutput> {
    let Block::ToolResult { tool_use_id, content, is_error } = block else { return None };
    let blocks = content.into_iter().flat_map(Content::into_blocks);
    let texts = blocks.filter_map(|block| match block {
        Block::Text { text } => Some(text),
        _ => None,
    });
    let output = texts.collect::<Vec<_>>().join("\n");
    Some(CallOutput { id: tool_use_id, output, has_failed: is_error == Some(true) })
}
