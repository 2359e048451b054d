//! A Responses answer as a [`Reply`].
//!
//! Servers get `output_index` and item ids wrong, so whole items are trusted over deltas: first
//! those of `output_item.done`, then the terminal event's. Deltas fill in only what neither has.

use serde_json::json;
use serde_json::value::RawValue;
use wink_core::{Reply, ReplyPart, StopReason, ToolCall, Usage};

use super::event::{Delta, EndEvent, Item, Response, item_json, leading_type, parse};
use crate::Result;
use crate::exchange::Decoder;
use crate::fault::RequestError;
use crate::reply::{Turn, room_for_more};
use crate::wire::{InclusiveUsage, Tagged};

/// The kinds of item whose fields are read.
const READ_KINDS: [&str; 2] = ["message", "function_call"];

#[derive(Default)]
pub(crate) struct ResponsesDecoder<'a> {
    turn: Turn<'a>,
    text: String,
    /// The parts of the whole items so far, and how many items those were.
    parts: Vec<ReplyPart>,
    items: usize,
    /// The calls that were announced, by item id, with their deltas.
    announced: Vec<(String, ToolCall)>,
    /// What an item said about the reply: that it refused, or was cut.
    verdict: Option<StopReason>,
    ending: Option<(StopReason, Option<Usage>)>,
}

impl<'a> ResponsesDecoder<'a> {
    pub(crate) fn new(turn: Turn<'a>) -> Self {
        Self { turn, ..Self::default() }
    }

    /// `json` gives the item's text, which is kept if the item is reasoning.
    fn add_item<'j>(
        &mut self,
        item: Item<'_>,
        json: impl FnOnce() -> Result<&'j [u8]>,
    ) -> Result<()> {
        room_for_more(self.items)?;
        self.items += 1;
        match item.kind.get() {
            "message" | "function_call" => {}
            "reasoning" => {
                self.parts.push(self.turn.opaque(parse(json()?)?));
                return Ok(());
            }
            _ => return Ok(()),
        }
        if item.status.get() == "incomplete" {
            self.verdict.get_or_insert(StopReason::Truncated);
        }
        if item.kind.get() == "function_call" {
            self.parts.push(ReplyPart::Call(item.call()?));
            return Ok(());
        }
        if !item.phase.get().is_empty() {
            self.parts.push(self.turn.opaque(json!({"phase": item.phase.get()})));
        }
        let pieces = item.content.unwrap_or_default();
        if pieces.iter().any(|piece| !piece.refusal.get().is_empty()) {
            self.verdict = Some(StopReason::Refused);
        }
        let text = pieces.iter().flat_map(|piece| [piece.text.get(), piece.refusal.get()]);
        self.parts.push(ReplyPart::Text(text.collect()));
        Ok(())
    }

    fn announce(&mut self, event: &[u8]) -> Result<()> {
        let item = Item::of_event(event, &["function_call"])?;
        if item.kind.get() == "function_call" {
            room_for_more(self.announced.len())?;
            self.announced.push((item.id.get().to_owned(), item.call()?));
        }
        Ok(())
    }

    fn add_arguments(&mut self, Delta { delta, item_id }: &Delta<'_>) {
        let named = self.announced.iter().rposition(|(id, _)| id == item_id.get());
        if let Some(at) = named.or(self.announced.len().checked_sub(1)) {
            self.announced[at].1.arguments.push_str(delta);
        }
    }

    /// `status` is what the terminal event's name implies.
    fn end(&mut self, response: Response<'_>, status: &str) -> Result<()> {
        let status =
            [response.status.get(), status].into_iter().rfind(|s| !matches!(*s, "" | "completed"));
        if response.error.is_some() || status == Some("failed") {
            let billed = response.usage.and_then(InclusiveUsage::disjoint);
            let fault = RequestError::reported(
                response.error.map_or("the response failed", RawValue::get).as_bytes(),
            );
            return Err(RequestError { billed, ..fault });
        }
        let output = response.output.unwrap_or_default();
        if output.len() > self.items {
            (self.parts, self.items) = (Vec::new(), 0);
            for json in output.iter().map(|item| item.get().as_bytes()) {
                self.add_item(Item::of(json, &READ_KINDS)?, || Ok(json))?;
            }
        }
        let stop = match (status, response.incomplete_details["reason"].as_str()) {
            (None, _) => StopReason::Finished,
            (_, Some("content_filter")) => StopReason::Refused,
            (Some("incomplete"), None | Some("max_output_tokens")) => StopReason::Truncated,
            (Some(status), reason) => StopReason::Other(reason.unwrap_or(status).to_owned()),
        };
        self.ending = Some((stop, response.usage.and_then(InclusiveUsage::disjoint)));
        Ok(())
    }
}

impl Decoder for ResponsesDecoder<'_> {
    fn event(&mut self, data: &[u8]) -> Result<()> {
        if self.closed() || data == b"[DONE]" {
            return Ok(());
        }
        let tagged;
        let kind = if let Some(kind) = leading_type(data) {
            kind
        } else {
            tagged = parse::<Tagged<'_>>(data)?;
            if tagged.error.is_some() { "error" } else { tagged.kind.get() }
        };
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "error" => return Err(RequestError::reported(data)),
            "output_text.delta" => self.text.push_str(&parse::<Delta<'_>>(data)?.delta),
            "refusal.delta" => {
                self.verdict = Some(StopReason::Refused);
                self.text.push_str(&parse::<Delta<'_>>(data)?.delta);
            }
            "function_call_arguments.delta" => self.add_arguments(&parse(data)?),
            "output_item.added" => self.announce(data)?,
            "output_item.done" => {
                self.add_item(Item::of_event(data, &READ_KINDS)?, || item_json(data))?;
            }
            status @ ("completed" | "incomplete" | "failed") => {
                self.end(parse::<EndEvent<'_>>(data)?.response, status)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &[u8]) -> Result<()> {
        let response: Response<'_> = parse(body)?;
        if response.output.is_none() && response.error.is_none() {
            return Err(RequestError::foreign(body));
        }
        self.end(response, "")
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn closed(&self) -> bool {
        self.ending.is_some()
    }

    fn usage(&self) -> Option<Usage> {
        self.ending.as_ref()?.1
    }

    fn finish(&mut self) -> Option<Reply> {
        let (stop, usage) = self.ending.take()?;
        let mut parts = std::mem::take(&mut self.parts);
        let whole_calls = parts.iter().filter(|part| matches!(part, ReplyPart::Call(_))).count();
        if !parts.iter().any(|part| matches!(part, ReplyPart::Text(text) if !text.is_empty())) {
            let first_call = parts.iter().position(|part| matches!(part, ReplyPart::Call(_)));
            parts.insert(first_call.unwrap_or(parts.len()), ReplyPart::Text(self.text.clone()));
        }
        parts.extend(
            self.announced.drain(..).skip(whole_calls).map(|(_, call)| ReplyPart::Call(call)),
        );
        // Ollama and llama-server call a reply that the cap cut `completed`.
        let at_cap = self.turn.reached_cap(usage).then_some(StopReason::Truncated);
        let stop = match (self.verdict.take(), stop) {
            (Some(StopReason::Refused), _) => StopReason::Refused,
            (verdict, StopReason::Finished) => verdict.or(at_cap).unwrap_or(StopReason::Finished),
            (_, stop) => stop,
        };
        Some(self.turn.reply(parts, stop, usage))
    }
}
