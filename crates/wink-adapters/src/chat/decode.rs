//! A Chat Completions answer as a [`Reply`].

use std::mem;

use serde_json::Value;
use serde_json::value::RawValue;
use wink_core::{Reply, ReplyPart, StopReason, Usage};

use super::calls::{Calls, Piece};
use super::chunk::{self, Chunk, Delta};
use super::reasoning::Reasoning;
use crate::Result;
use crate::exchange::Decoder;
use crate::fault::RequestError;
use crate::reply::Turn;
use crate::wire::{self, InclusiveUsage, Text};

const PROTOCOL: &str = "Chat Completions";

#[derive(Default)]
pub(crate) struct ChatDecoder<'a> {
    turn: Turn<'a>,
    text: String,
    reasoning: Reasoning,
    extra: Option<Value>,
    calls: Calls,
    refused: bool,
    stop: Option<StopReason>,
    usage: Option<Usage>,
    closed: bool,
    /// It is given at the end, since the usage that is billed comes after the finish reason.
    failure: Option<RequestError>,
}

impl<'a> ChatDecoder<'a> {
    pub(crate) fn new(turn: Turn<'a>) -> Self {
        Self { turn, ..Self::default() }
    }

    /// Takes a chunk or a whole answer, and says whether it held a choice.
    fn take(&mut self, json: &[u8]) -> Result<bool> {
        let chunk: Chunk<'_> = wire::parse(PROTOCOL, json)?;
        self.usage = chunk.usage.and_then(InclusiveUsage::disjoint).or(self.usage);
        if chunk.error.is_some() || chunk.object.get() == "error" {
            return Err(RequestError::reported(json));
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(false) };
        match choice.finish_reason.get() {
            reason @ ("error" | "insufficient_system_resource" | "network_error") => {
                return Err(RequestError::broken(format!("the server gave up with `{reason}`")));
            }
            reason @ "model_context_window_exceeded" => {
                self.failure = Some(RequestError::stopped(reason));
            }
            reason if reason.contains("MALFORMED_") || reason.contains("UNEXPECTED_TOOL_CALL") => {
                self.failure = Some(RequestError::bad_call(reason));
            }
            _ => {}
        }
        match (choice.delta, choice.message) {
            (Some(delta), _) => self.add(delta, Calls::merge)?,
            (None, Some(message)) => self.add(message, Calls::start)?,
            (None, None) => {}
        }
        // A later "stop" must not hide that the reply was cut or filtered.
        if let (Some(stop), None | Some(StopReason::Finished)) =
            (stop_reason(choice.finish_reason.get()), &self.stop)
        {
            self.stop = Some(stop);
        }
        Ok(true)
    }

    fn add_content(&mut self, content: &RawValue) -> Result<()> {
        let json = content.get().as_bytes();
        if !json.starts_with(b"[") {
            self.text.push_str(wire::parse::<Text<'_>>(PROTOCOL, json)?.get());
            return Ok(());
        }
        for piece in wire::parse::<Vec<chunk::Piece<'_>>>(PROTOCOL, json)? {
            self.text.push_str(piece.text.get());
            self.reasoning.thinking.extend(piece.thinking.iter().map(|it| it.text.get()));
        }
        Ok(())
    }

    fn add(
        &mut self,
        mut delta: Delta<'_>,
        add_call: fn(&mut Calls, &Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        delta.content.map_or(Ok(()), |content| self.add_content(content))?;
        self.text.push_str(delta.refusal.get());
        self.refused |= !delta.refusal.get().is_empty();
        self.reasoning.add(&mut delta);
        self.extra = delta.extra_content.or(self.extra.take());
        for call in delta.tool_calls.into_iter().flatten() {
            let function = call.function.unwrap_or_default();
            let arguments = &wire::arguments(function.arguments)?;
            let id = call.id.get();
            let name = function.name.get();
            let extra = call.extra_content.as_ref();
            let piece = Piece { index: call.index, id, name, arguments, extra };
            add_call(&mut self.calls, &piece)?;
        }
        Ok(())
    }
}

impl Decoder for ChatDecoder<'_> {
    fn event(&mut self, data: &[u8]) -> Result<()> {
        self.closed |= data == b"[DONE]";
        if !self.closed {
            self.take(data)?;
        }
        Ok(())
    }

    fn whole(&mut self, body: &[u8]) -> Result<()> {
        self.closed = true;
        if self.take(body)? { Ok(()) } else { Err(RequestError::foreign(body)) }
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn closed(&self) -> bool {
        self.closed
    }

    fn usage(&self) -> Option<Usage> {
        self.usage
    }

    fn failure(&mut self) -> Option<RequestError> {
        self.failure.take()
    }

    fn finish(&mut self) -> Option<Reply> {
        // Some servers omit the finish reason and some omit `[DONE]`, so either will do.
        let stop = self.stop.take().or(self.closed.then_some(StopReason::Finished))?;
        let stop = if self.refused { StopReason::Refused } else { stop };
        let thoughts =
            mem::take(&mut self.reasoning).into_fields().map(|data| self.turn.opaque(data));
        let calls = mem::take(&mut self.calls).parts(self.extra.take(), self.turn);
        let parts = thoughts.chain([ReplyPart::Text(self.text.clone())]).chain(calls);
        Some(self.turn.reply(parts.collect(), stop, self.usage))
    }
}

fn stop_reason(finish_reason: &str) -> Option<StopReason> {
    Some(match finish_reason {
        "" => return None,
        "stop" | "tool_calls" | "eos" => StopReason::Finished,
        "length" | "model_length" => StopReason::Truncated,
        // Gemini adds its own reason after a colon.
        filtered if filtered.starts_with("content_filter") => StopReason::Refused,
        other => StopReason::Other(other.to_owned()),
    })
}
