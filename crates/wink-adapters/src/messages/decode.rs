//! A Messages answer as a [`Reply`].

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use wink_core::{Reply, ReplyPart, StopReason, ToolCall, Usage};

use crate::Result;
use crate::exchange::Decoder;
use crate::fault::RequestError;
use crate::reply::{Turn, room_for_more};
use crate::sse::shallow;
use crate::wire::{self, Tagged, Text};

type Fields = Map<String, Value>;

#[derive(Deserialize)]
struct Start {
    message: Whole,
}

#[derive(Deserialize)]
struct Whole {
    content: Option<Vec<Box<RawValue>>>,
    stop_reason: Option<String>,
    #[serde(default)]
    stop_details: Value,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct BlockStart {
    index: Option<i64>,
    content_block: Box<RawValue>,
}

/// A call's arguments as they were written, since parsing them could round a number.
#[derive(Deserialize)]
struct Input {
    input: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct BlockDelta<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    delta: Delta<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta<'a> {
    #[serde(borrow)]
    text: Text<'a>,
    #[serde(borrow)]
    thinking: Text<'a>,
    #[serde(borrow)]
    signature: Text<'a>,
    #[serde(borrow)]
    partial_json: Text<'a>,
}

#[derive(Deserialize)]
struct MessageDelta {
    delta: Whole,
    usage: Option<Counts>,
}

/// Running totals, already disjoint. Each report replaces the counts that it has.
#[derive(Clone, Copy, Default, Deserialize)]
struct Counts {
    #[serde(rename = "input_tokens")]
    input: Option<u64>,
    #[serde(rename = "cache_read_input_tokens")]
    read: Option<u64>,
    #[serde(rename = "cache_creation_input_tokens")]
    written: Option<u64>,
    #[serde(rename = "output_tokens")]
    output: Option<u64>,
}

/// A content block as it started, with its deltas so far.
struct Block {
    index: Option<i64>,
    fields: Fields,
    whole_input: Option<Box<RawValue>>,
    input: String,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    wire::parse("Messages", json)
}

#[derive(Default)]
pub(crate) struct MessagesDecoder<'a> {
    turn: Turn<'a>,
    text: String,
    blocks: Vec<Block>,
    counts: Counts,
    stop: Option<StopReason>,
    closed: bool,
}

impl<'a> MessagesDecoder<'a> {
    pub(crate) fn new(turn: Turn<'a>) -> Self {
        Self { turn, ..Self::default() }
    }

    fn take(&mut self, message: Whole) -> Result<()> {
        for block in message.content.into_iter().flatten() {
            self.start(None, &block)?;
        }
        self.count(message.usage);
        let Some(reason) = message.stop_reason.filter(|reason| !reason.is_empty()) else {
            return Ok(());
        };
        self.stop = Some(match reason.as_str() {
            "end_turn" | "tool_use" | "stop_sequence" => StopReason::Finished,
            "max_tokens" => StopReason::Truncated,
            "refusal" => {
                self.explain(&message.stop_details)?;
                StopReason::Refused
            }
            "pause_turn" => StopReason::Paused,
            // Neither leaves a reply that can be used.
            "model_context_window_exceeded" | "schema_enforcement_failed" => {
                return Err(RequestError {
                    billed: self.usage(),
                    ..RequestError::stopped(&reason)
                });
            }
            _ => StopReason::Other(reason),
        });
        Ok(())
    }

    /// Adds the reason for a refusal to the reply's text.
    fn explain(&mut self, details: &Value) -> Result<()> {
        let category = details["category"].as_str().map(|it| format!("(category: {it})"));
        let words = details["explanation"].as_str().into_iter().chain(category.as_deref());
        let reason = words.collect::<Vec<_>>().join(" ");
        if reason.is_empty() {
            return Ok(());
        }
        let text = if self.text.is_empty() { reason } else { format!("\n\n{reason}") };
        let block = json!({"type": "text", "text": text}).to_string();
        self.start(None, parse(block.as_bytes())?)
    }

    fn count(&mut self, new: Option<Counts>) {
        let new = new.unwrap_or_default();
        let old = self.counts;
        let (input, output) = (new.input.or(old.input), new.output.or(old.output));
        let (read, written) = (new.read.or(old.read), new.written.or(old.written));
        self.counts = Counts { input, read, written, output };
    }

    fn start(&mut self, index: Option<i64>, block: &RawValue) -> Result<()> {
        room_for_more(self.blocks.len())?;
        let fields: Fields = parse(block.get().as_bytes())?;
        let Input { input: whole_input } = parse(block.get().as_bytes())?;
        self.text.extend(fields.get("text").and_then(Value::as_str));
        self.blocks.push(Block { index, fields, whole_input, input: String::new() });
        Ok(())
    }

    fn extend(&mut self, BlockDelta { index, delta }: &BlockDelta<'_>) -> Result<()> {
        let block = self.blocks.iter_mut().rfind(|block| index.is_none() || block.index == *index);
        let block = block
            .ok_or_else(|| RequestError::malformed("it continues a block that never started"))?;
        block.input.push_str(delta.partial_json.get());
        self.text.push_str(delta.text.get());
        let pieces =
            [("text", &delta.text), ("thinking", &delta.thinking), ("signature", &delta.signature)];
        for (key, piece) in pieces.into_iter().filter(|(_, piece)| !piece.get().is_empty()) {
            match block.fields.get_mut(key) {
                Some(Value::String(known)) => known.push_str(piece.get()),
                _ => _ = block.fields.insert(key.to_owned(), piece.get().into()),
            }
        }
        Ok(())
    }

    fn part(&self, Block { mut fields, whole_input, input, .. }: Block) -> ReplyPart {
        let text = |key| fields.get(key).and_then(Value::as_str).unwrap_or_default();
        match text("type") {
            "text" => ReplyPart::Text(text("text").to_owned()),
            "tool_use" => {
                let whole = whole_input.filter(|_| input.is_empty());
                let arguments = whole.map_or(input, |whole| whole.get().to_owned());
                ReplyPart::Call(ToolCall::new(text("id"), text("name"), arguments))
            }
            _ => {
                // The server's own tools stream their input too.
                let input = shallow(input.as_bytes()).and_then(parse).ok();
                fields.extend(input.map(|input| ("input".to_owned(), input)));
                self.turn.opaque(json!({"tools": self.turn.tools, "block": fields}))
            }
        }
    }
}

impl Decoder for MessagesDecoder<'_> {
    fn event(&mut self, data: &[u8]) -> Result<()> {
        if self.closed || data == b"[DONE]" {
            return Ok(());
        }
        let Tagged { kind, error } = parse(data)?;
        match kind.get() {
            kind if kind == "error" || error.is_some() => return Err(RequestError::reported(data)),
            "message_start" => self.take(parse::<Start>(data)?.message)?,
            "content_block_start" => {
                let BlockStart { index, content_block } = parse(data)?;
                self.start(index, &content_block)?;
            }
            "content_block_delta" => self.extend(&parse(data)?)?,
            "message_delta" => {
                let MessageDelta { delta, usage } = parse(data)?;
                self.count(usage);
                self.take(delta)?;
            }
            "message_stop" => self.closed = true,
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &[u8]) -> Result<()> {
        if parse::<Tagged<'_>>(body)?.error.is_some() {
            return Err(RequestError::reported(body));
        }
        let message: Whole = parse(body)?;
        if message.content.is_none() {
            return Err(RequestError::foreign(body));
        }
        self.closed = true;
        self.take(message)
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn closed(&self) -> bool {
        self.closed
    }

    fn usage(&self) -> Option<Usage> {
        let Counts { input, read, written, output } = self.counts;
        let mut usage = Usage::new(input?, output?);
        (usage.cache_read_tokens, usage.cache_write_tokens) =
            (read.unwrap_or(0), written.unwrap_or(0));
        Some(usage)
    }

    fn finish(&mut self) -> Option<Reply> {
        let stop = self.closed.then(|| self.stop.take().unwrap_or(StopReason::Finished))?;
        // A paused reply is resent as the last message, which may end in neither thinking nor space.
        let is_thought = |block: &mut Block| {
            let kind = block.fields.get("type").and_then(Value::as_str);
            kind.is_some_and(|kind| kind.ends_with("thinking"))
        };
        while stop == StopReason::Paused && self.blocks.pop_if(is_thought).is_some() {}
        let blocks = std::mem::take(&mut self.blocks);
        let mut parts: Vec<_> = blocks.into_iter().map(|block| self.part(block)).collect();
        if let (StopReason::Paused, Some(ReplyPart::Text(text))) = (&stop, parts.last_mut()) {
            text.truncate(text.trim_end().len());
        }
        Some(self.turn.reply(parts, stop, self.usage()))
    }
}
