//! A request as a Messages body.
//!
//! Three cache markers are placed: on the instructions, which covers the tools before them, on the last
//! block, and on the last block of the request before.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use serde_json::{Map, Value, json};
use wink_core::{Content, Message, Part, ReplyPart, Request, ToolResult, ToolSpec};

use crate::body::{self, Json, MARKER};
use crate::schema::{Dialect, Rewritten, StrictLimits};
use crate::settings::Settings;
use crate::wire::{replayed, replayed_name};
use crate::workaround::{Workaround, Workarounds};
use crate::{Result, ToolUse};

/// Thinking is signed together with all that precedes it, so it goes back only while the tool
/// list is the one that it was written with. That list only grows, or is left out.
#[derive(Clone, PartialEq)]
struct Key {
    name: String,
    tools: usize,
    marks_cache: bool,
}

/// Call ids as this protocol needs them: of a few characters only, and unique in the conversation.
#[derive(Default)]
struct Ids {
    used: HashSet<String>,
    /// The latest call of each original id.
    renamed: HashMap<String, String>,
}

impl Ids {
    fn assign(&mut self, id: &str) -> String {
        let mut safe = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        while safe.is_empty() || self.used.contains(&safe) {
            safe = format!("{safe}_{}", self.used.len());
        }
        self.used.insert(safe.clone());
        self.renamed.insert(id.to_owned(), safe.clone());
        safe
    }
}

pub(crate) fn encode(
    settings: &Settings,
    request: Request<'_>,
    workarounds: Workarounds,
) -> Result<Bytes> {
    let history = request.history;
    let tools = settings.tools_sent(request);
    let messages = history.messages();
    let marks_cache = settings.marks_cache(workarounds);
    let extend = |json: &mut Json, ids: &mut Ids, from: usize| {
        if json.is_empty() {
            settings.open(json, history, false);
            if !history.instructions().trim().is_empty() {
                json.raw(r#","system":[{"type":"text","text":"#).value(history.instructions());
                json.raw(if marks_cache { MARKER } else { "" }).raw("}]");
            }
            json.raw(r#","messages":["#);
        }
        // The results of one reply share a message. They all come between two requests.
        let are_results =
            |a: &Message, b: &Message| matches!((a, b), (Message::Tool(_), Message::Tool(_)));
        let mut at = from;
        for group in messages[from..].chunk_by(are_results) {
            let signed_with = (at >= history.carried()).then_some(tools);
            at += group.len();
            let role = if matches!(group, [Message::Assistant(_)]) { "assistant" } else { "user" };
            let blocks: Vec<_> =
                group.iter().flat_map(|m| blocks(m, ids, settings, signed_with)).collect();
            if !blocks.is_empty() {
                json.item(&json!({"role": role, "content": blocks}));
                if marks_cache && body::ends_request(messages, at) {
                    json.mark_cache();
                }
            }
        }
    };
    let close = |json: &mut Json| options(json.raw("]"), settings, request, workarounds);
    body::build(history, &Key { name: settings.name.clone(), tools, marks_cache }, extend, close)
}

/// Thinking is signed over all that precedes it, so it is sent back only after the same `tools`,
/// and never if there are none because the conversation has been rewritten.
fn blocks(
    message: &Message,
    ids: &mut Ids,
    settings: &Settings,
    tools: Option<usize>,
) -> Vec<Value> {
    let reply_block = |part| match (part, settings.own(part)) {
        (ReplyPart::Text(text), _) => text_block(text),
        (ReplyPart::Call(call), _) => {
            let input: Value = replayed(call).parse().unwrap_or_else(|_| json!({}));
            let id = ids.assign(&call.id);
            Some(json!({"type": "tool_use", "id": id, "name": replayed_name(call), "input": input}))
        }
        (_, Some(data)) if tools.is_some_and(|tools| data["tools"] == tools) => {
            Some(data["block"].clone())
        }
        _ => None,
    };
    match message {
        Message::User(content) => match content_blocks(content) {
            blocks if blocks.is_empty() => text_block("(empty)").into_iter().collect(),
            blocks => blocks,
        },
        Message::Assistant(parts) => parts.iter().filter_map(reply_block).collect(),
        Message::Tool(result) => vec![result_block(result, ids)],
        _ => Vec::new(),
    }
}

fn result_block(ToolResult { call_id, content, is_error, .. }: &ToolResult, ids: &Ids) -> Value {
    let mut block =
        json!({"type": "tool_result", "tool_use_id": ids.renamed.get(call_id).unwrap_or(call_id)});
    let is_text = content.parts().iter().all(|part| matches!(part, Part::Text(_)));
    block["content"] = match content.text() {
        _ if !is_text => content_blocks(content).into(),
        text if text.trim().is_empty() => "(empty)".into(),
        text => text.into(),
    };
    if *is_error {
        block["is_error"] = true.into();
    }
    block
}

fn content_blocks(content: &Content) -> Vec<Value> {
    let block = |part: &Part| match part {
        Part::Text(text) => text_block(text),
        Part::Document(it) => {
            let source = json!({"type": "base64", "media_type": it.media_type, "data": it.base64});
            Some(json!({"type": "document", "source": source}))
        }
        Part::Image(image) => {
            let source =
                json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
            Some(json!({"type": "image", "source": source}))
        }
        _ => None,
    };
    content.parts().iter().filter_map(block).collect()
}

/// The server rejects a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn options(json: &mut Json, settings: &Settings, request: Request<'_>, workarounds: Workarounds) {
    let dialect = Dialect::Anthropic.when(settings.is_strict(workarounds));
    let mut options = Map::new();
    let mut config = Map::new();
    let mut set = |key: &str, value| _ = options.insert(key.to_owned(), value);
    set("max_tokens", settings.cap(request, workarounds).into());
    let mut left = StrictLimits::of(dialect);
    if let Some(choice) = settings.choice(request) {
        let tools = settings.tools.encode(request.tools, dialect, true, tool);
        json.raw(r#","tools":"#).raw(&tools.json);
        left = tools.left;
        match choice {
            ToolUse::Auto => {}
            ToolUse::None => set("tool_choice", json!({"type": "none"})),
            ToolUse::Required => set("tool_choice", json!({"type": "any"})),
            ToolUse::Tool(name) => set("tool_choice", json!({"type": "tool", "name": name})),
        }
    }
    // There is no loose mode here, so a schema that cannot be enforced is not sent.
    let output = request.output_schema.filter(|_| !workarounds.has(Workaround::NoOutputFormat));
    let output = output.and_then(|schema| dialect.rewrite_output(schema, left));
    if let Some(Rewritten { schema, strict: true }) = output {
        config.insert("format".to_owned(), json!({"type": "json_schema", "schema": schema}));
    }
    if let Some(effort) = &settings.reasoning_effort {
        if settings.thinks_adaptively {
            set("thinking", json!({"type": "adaptive"}));
        }
        config.insert("effort".to_owned(), effort.as_str().into());
    }
    if !config.is_empty() {
        set("output_config", config.into());
    }
    settings.close(json, options, request);
}

fn tool(spec: &ToolSpec, Rewritten { schema, strict }: Rewritten) -> Value {
    let mut tool =
        json!({"name": spec.name(), "description": spec.description(), "input_schema": schema});
    if strict {
        tool["strict"] = true.into();
    }
    tool
}
