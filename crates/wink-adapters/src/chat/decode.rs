//! A Chat Completions answer as a [`Reply`].

use std::fmt::Display;
use std::mem;

use wink_core::{Reply, ReplyPart, Request, StopReason, Usage};

use super::Settings;
use super::calls::{Calls, Piece};
use super::chunk::{Chunk, Delta, WireUsage};
use crate::exchange::Decoder;
use crate::fault::Fault;

#[derive(Default)]
pub(crate) struct ChatDecoder {
    turn: usize,
    cap: Option<u64>,
    text: String,
    calls: Calls,
    refused: bool,
    stop: Option<StopReason>,
    usage: Option<Usage>,
    closed: bool,
}

impl ChatDecoder {
    pub(crate) fn new(settings: &Settings, request: Request<'_>) -> Self {
        let turn = request.history.messages().len();
        Self { turn, cap: settings.max_output_tokens, ..Self::default() }
    }

    /// Takes a chunk or a whole answer, and says whether it held a choice.
    fn take(&mut self, json: &[u8]) -> Result<bool, Fault> {
        // Checking the encoding once is faster than letting the parser check each string.
        let text = str::from_utf8(json).map_err(unreadable)?;
        let chunk: Chunk<'_> = serde_json::from_str(text).map_err(unreadable)?;
        if chunk.error.is_some() {
            return Err(Fault::reported(json));
        }
        self.usage = chunk.usage.and_then(WireUsage::disjoint).or(self.usage);
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(false) };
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

    fn add(
        &mut self,
        delta: Delta<'_>,
        add_call: fn(&mut Calls, &Piece<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.text.extend([delta.content.get(), delta.refusal.get()]);
        self.refused |= !delta.refusal.get().is_empty();
        for call in delta.tool_calls.into_iter().flatten() {
            let function = call.function.unwrap_or_default();
            let arguments = &function.arguments().map_err(unreadable)?;
            let (id, name) = (call.id.get(), function.name.get());
            add_call(&mut self.calls, &Piece { index: call.index, id, name, arguments })?;
        }
        Ok(())
    }
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &[u8]) -> Result<(), Fault> {
        self.closed |= data == b"[DONE]";
        if !self.closed {
            self.take(data)?;
        }
        Ok(())
    }

    fn whole(&mut self, body: &[u8]) -> Result<(), Fault> {
        self.closed = true;
        if self.take(body)? { Ok(()) } else { Err(Fault::foreign(body)) }
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn closed(&self) -> bool {
        self.closed
    }

    fn finish(&mut self) -> Option<Reply> {
        // Some servers omit the finish reason and some omit `[DONE]`, so either will do.
        let stop = self.stop.take().or(self.closed.then_some(StopReason::Finished))?;
        let calls = mem::take(&mut self.calls).finish(self.turn);
        // vLLM has passed off a call that the cap cut as a finished one.
        let at_cap = self.usage.zip(self.cap).is_some_and(|(used, cap)| used.output_tokens >= cap);
        let stop = match stop {
            _ if self.refused => StopReason::Refused,
            StopReason::Finished if at_cap && !calls.is_empty() => StopReason::Truncated,
            stop => stop,
        };
        let text = (!self.text.is_empty()).then(|| ReplyPart::Text(self.text.clone()));
        let parts = text.into_iter().chain(calls.into_iter().map(ReplyPart::Call));
        let mut reply = Reply::new(parts.collect(), stop);
        reply.usage = self.usage;
        Some(reply)
    }
}

fn stop_reason(finish_reason: &str) -> Option<StopReason> {
    Some(match finish_reason {
        "" => return None,
        "stop" | "tool_calls" => StopReason::Finished,
        "length" => StopReason::Truncated,
        "content_filter" => StopReason::Refused,
        other => StopReason::Other(other.to_owned()),
    })
}

fn unreadable(error: impl Display) -> Fault {
    Fault::malformed(format!("it is not valid Chat Completions ({error})"))
}
