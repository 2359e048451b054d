//! The Agent Client Protocol. The agent's tools reach the program over MCP, and are judged there:
//! some programs end their turn when a permission is refused.

mod calls;

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{ModelError, ModelErrorKind, StopReason};

use self::calls::Calls;
use super::rpc::{self, Incoming, Requests};
use super::{Event, Outbox, Protocol, RunningTotal, disjoint, parse, usage};
use crate::{Result, errors};

/// Where one program differs from the rest.
#[derive(Default)]
pub(crate) struct Quirks {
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

/// The response to a prompt. The protocol's own type drops a usage that has no `totalTokens`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TurnEnd {
    stop_reason: acp::StopReason,
    /// Untyped, since a count that cannot be read must not fail a finished turn.
    usage: Option<Value>,
}

/// How it reports tokens.
#[derive(Default, PartialEq)]
pub(crate) enum Counting {
    /// A turn ends with the session's total.
    #[default]
    Session,
    EachTurn,
    /// Our plugin sends `_wink/usage`.
    EachRequest,
}

/// What our plugin for OpenCode sends after each request.
#[derive(Deserialize)]
struct RequestUsage {
    reason: Option<String>,
    input: u64,
    output: u64,
    reasoning: u64,
    cache: CacheUsage,
}

#[derive(Deserialize)]
struct CacheUsage {
    read: Option<u64>,
    write: Option<u64>,
}

#[expect(clippy::struct_excessive_bools, reason = "each is set and cleared on its own")]
pub(crate) struct Acp {
    quirks: Quirks,
    requests: Requests,
    start: acp::NewSessionRequest,
    session: acp::SessionId,
    takes_images: bool,
    calls: Calls,
    /// Whether a tool was used since the last text, which then was not the answer.
    is_past_text: bool,
    /// Whether the reply to the latest request has begun.
    is_speaking: bool,
    /// Whether our plugin has said that the reply was cut off.
    is_cut: bool,
    /// An error that was spoken, if nothing has followed it.
    spoken_error: Option<String>,
    counted: RunningTotal,
}

impl Acp {
    /// `tools` are the names of those that `start` gives it over MCP.
    pub(crate) fn new(start: acp::NewSessionRequest, tools: Vec<String>, quirks: Quirks) -> Self {
        Self {
            quirks,
            requests: Requests::default(),
            start,
            session: "".into(),
            takes_images: false,
            calls: Calls::new(tools),
            is_past_text: false,
            is_speaking: false,
            is_cut: false,
            spoken_error: None,
            counted: RunningTotal::default(),
        }
    }

    fn update(&mut self, params: &Value, out: &mut Outbox) -> Result<()> {
        // Only these are read, so that a new kind of update, or a change to another, does no harm.
        match params["update"]["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                if let acp::ContentBlock::Text(chunk) =
                    parse::<acp::ContentChunk>(&params["update"])?.content
                {
                    self.chunk(&chunk.text, out);
                }
            }
            Some(kind @ ("tool_call" | "tool_call_update")) => {
                let update: acp::ToolCallUpdate = parse(&params["update"])?;
                let is_new = kind == "tool_call";
                // A command's progress holds all its output so far.
                out.is_transient =
                    !is_new && update.fields.content.is_some() && !calls::is_over(&update);
                self.is_past_text |= is_new;
                self.is_speaking = false;
                out.emit(self.calls.update(update));
            }
            Some("usage_update") if self.quirks.counting != Counting::EachRequest => {
                self.is_speaking = false;
                out.emit(Event::Requested);
            }
            Some("available_commands_update") => out.is_transient = true,
            _ => {}
        }
        Ok(())
    }

    fn request_usage(&mut self, tokens: &RequestUsage, out: &mut Outbox) {
        self.is_cut = tokens.reason.as_deref() == Some("length");
        let output = tokens.output.saturating_add(tokens.reasoning);
        out.emit(Event::Requested);
        out.emit(Event::Spent(usage(tokens.input, output, tokens.cache.read, tokens.cache.write)));
    }

    /// A notice comes whole, whereas a model's text comes a few characters at a time.
    fn chunk(&mut self, chunk: &str, out: &mut Outbox) {
        let notice = chunk.split_once(": ").filter(|(_, rest)| rest.len() > 1);
        match notice.filter(|_| self.quirks.speaks_notices && !self.is_speaking) {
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

    fn response(&mut self, method: &str, result: &Value, out: &mut Outbox) -> Result<()> {
        match method {
            "initialize" => {
                let capabilities = parse::<acp::InitializeResponse>(result)?.agent_capabilities;
                if !capabilities.mcp_capabilities.http && !self.start.mcp_servers.is_empty() {
                    let message =
                        "it cannot use MCP over HTTP, so the agent's tools cannot reach it";
                    return Err(ModelError::new(ModelErrorKind::BadRequest, message));
                }
                self.takes_images = capabilities.prompt_capabilities.image;
                self.requests.send("session/new", &self.start, out);
            }
            "session/new" => {
                self.session = parse::<acp::NewSessionResponse>(result)?.session_id;
                match self.quirks.agent {
                    Some(agent) => {
                        let session = self.session.clone();
                        let select =
                            acp::SetSessionConfigOptionRequest::new(session, "agent", agent);
                        self.requests.send("session/set_config_option", select, out);
                    }
                    None => out.emit(Event::Ready),
                }
            }
            "session/set_config_option" => out.emit(Event::Ready),
            _ => return self.end_turn(parse(result)?, out),
        }
        Ok(())
    }

    fn end_turn(&mut self, turn: TurnEnd, out: &mut Outbox) -> Result<()> {
        if let Some(error) =
            self.spoken_error.take().filter(|it| !it.starts_with("No response was"))
        {
            return Err(errors::classify(&error, None, ""));
        }
        if self.quirks.counting == Counting::EachTurn {
            self.counted = RunningTotal::default();
        }

        if let Some(it) = turn.usage.filter(|_| self.quirks.counting != Counting::EachRequest) {
            let names = ["inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens"];
            let [input, output, read, written] = names.map(|name| it[name].as_u64());
            let total = usage(input.unwrap_or(0), output.unwrap_or(0), read, written);
            out.emit(Event::Spent(self.counted.advance(disjoint(total))));
        }
        self.is_speaking = false;
        let is_cut = std::mem::take(&mut self.is_cut);
        out.end_turn(match turn.stop_reason {
            acp::StopReason::EndTurn if !is_cut => StopReason::Finished,
            acp::StopReason::EndTurn | acp::StopReason::MaxTokens => StopReason::Truncated,
            acp::StopReason::Refusal => StopReason::Refused,
            other => StopReason::Other(json!(other).as_str().unwrap_or_default().to_owned()),
        });
        Ok(())
    }
}

impl Protocol for Acp {
    fn initialize(&mut self, out: &mut Outbox) {
        let request =
            acp::InitializeRequest::new(ProtocolVersion::V1).client_info(rpc::client_info());
        self.requests.send("initialize", request, out);
    }

    fn prompt(&mut self, text: &str, content: &wink_core::Content, out: &mut Outbox) {
        let images = crate::protocol::images(content);
        let preamble = self.quirks.preamble.take().map(|text| text + "\n\n").unwrap_or_default();
        let text = acp::ContentBlock::Text(acp::TextContent::new(preamble + text));
        let images = images.iter().filter(|_| self.takes_images).map(|image| {
            acp::ContentBlock::Image(acp::ImageContent::new(&*image.base64, &*image.media_type))
        });
        let request = acp::PromptRequest::new(self.session.clone(), images.chain([text]).collect());
        self.requests.send("session/prompt", request, out);
    }

    fn handle(&mut self, message: &Value, out: &mut Outbox) -> Result<()> {
        match self.requests.read(message)? {
            Incoming::Request { id, method, params } => match &*method {
                "session/request_permission" => self.calls.permission(&id, parse(&params)?, out),
                _ => out.send(rpc::unsupported(id)),
            },
            Incoming::Notification { method, params } => match &*method {
                "session/update" => self.update(&params, out)?,
                "_wink/usage" => self.request_usage(&parse(&params)?, out),
                _ => {}
            },
            Incoming::Response { method, result } => self.response(method, &result, out)?,
            Incoming::Error(message, data) => {
                let message = format!("{message} {}", data["details"].as_str().unwrap_or_default());
                return Err(errors::classify(message.trim(), None, &data.to_string()));
            }
            Incoming::Other => {}
        }
        Ok(())
    }

    fn announces_late(&self) -> bool {
        self.quirks.announces_calls
    }
}
