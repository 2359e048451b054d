//! A request as a Chat Completions body.

use bytes::Bytes;
use serde_json::{Map, Value, json};
use wink_core::{Message, Request, ToolSpec};

use super::message::WireMessage;
use crate::body::{self, Json, MARKER};
use crate::schema::{Dialect, Rewritten, StrictLimits};
use crate::settings::Settings;
use crate::workaround::{Workaround, Workarounds};
use crate::{Result, ToolUse};

#[derive(Clone, PartialEq)]
struct Key {
    name: String,
    echoes_reasoning: bool,
    workarounds: Workarounds,
}

pub(crate) fn encode(
    settings: &Settings,
    request: Request<'_>,
    workarounds: Workarounds,
) -> Result<Bytes> {
    let messages = request.history.messages();
    let marks_cache = settings.marks_cache(workarounds);
    // `next` follows `before`, and the media of the results that end those go between.
    let follow = |json: &mut Json, before: &[Message], next: Option<&Message>| {
        let media = WireMessage::result_media(before);
        let user_follows = media.is_some() || matches!(next, Some(Message::User(_)));
        let ends_in_result = matches!(before.last(), Some(Message::Tool(_)));
        if user_follows && ends_in_result && workarounds.has(Workaround::ReplyAfterResults) {
            json.item(&json!({"role": "assistant", "content": "I have the results."}));
        }
        if let Some(media) = media {
            json.item(&media);
        }
    };
    let extend = |json: &mut Json, (): &mut (), from: usize| {
        if json.is_empty() {
            settings.open(json, request.history, settings.keys_cache(workarounds));
            if !workarounds.has(Workaround::NoUsageOption) {
                json.raw(r#","stream_options":{"include_usage":true}"#);
            }
            system(json.raw(r#","messages":["#), request.history.instructions(), marks_cache);
        }
        for (index, message) in messages.iter().enumerate().skip(from) {
            if !matches!(message, Message::Tool(_)) {
                follow(json, &messages[..index], Some(message));
            }
            // Claude's thinking is signed over all that came before it.
            let is_stale = settings.is_claude && index < request.history.carried();
            let workarounds =
                if is_stale { workarounds.with(Workaround::NoReasoning) } else { workarounds };
            if let Some(message) = WireMessage::of(message, settings, workarounds) {
                json.item(&message);
                if marks_cache && body::ends_request(messages, index + 1) {
                    json.mark_cache();
                }
            }
        }
    };
    let close = |json: &mut Json| {
        follow(json, messages, None);
        options(json.raw("]"), settings, request, workarounds);
    };
    let key = Key {
        name: settings.name.clone(),
        echoes_reasoning: settings.echoes_reasoning,
        workarounds,
    };
    body::build(request.history, &key, extend, close)
}

fn system(json: &mut Json, instructions: &str, marks_cache: bool) {
    if instructions.is_empty() {
        return;
    }
    json.raw(r#"{"role":"system","content":"#);
    if marks_cache {
        json.raw(r#"[{"type":"text","text":"#).value(instructions).raw(MARKER).raw("}]}");
    } else {
        json.value(instructions).raw("}");
    }
}

fn options(json: &mut Json, settings: &Settings, request: Request<'_>, workarounds: Workarounds) {
    let dialect = Dialect::OpenAi.when(settings.is_strict(workarounds));
    let mut options = Map::new();
    let mut set = |key: &str, value| _ = options.insert(key.to_owned(), value);
    if let Some(cap) = settings.cap(request, workarounds) {
        // OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
        let is_new = settings.native != workarounds.has(Workaround::OtherCapName);
        set(if is_new { "max_completion_tokens" } else { "max_tokens" }, cap.into());
    }
    if let Some(choice) = settings.choice(request) {
        json.raw(r#","tools":"#)
            .raw(&settings.tools.encode(request.tools, dialect, settings.is_claude, tool).json);
        match choice {
            ToolUse::Auto => {}
            ToolUse::None => set("tool_choice", "none".into()),
            ToolUse::Required => set("tool_choice", "required".into()),
            ToolUse::Tool(name) => {
                set("tool_choice", json!({"type": "function", "function": {"name": name}}));
            }
        }
    }
    let output = request.output_schema.filter(|_| !workarounds.has(Workaround::NoOutputFormat));
    match output.and_then(|schema| dialect.rewrite_output(schema, StrictLimits::of(dialect))) {
        Some(_) if workarounds.has(Workaround::JsonMode) => {
            set("response_format", json!({"type": "json_object"}));
        }
        Some(Rewritten { schema, strict }) => {
            let format = json!({"name": "output", "strict": strict, "schema": schema});
            set("response_format", json!({"type": "json_schema", "json_schema": format}));
        }
        None => {}
    }
    if let Some(effort) = &settings.reasoning_effort {
        set("reasoning_effort", effort.as_str().into());
    }
    settings.close(json, options, request);
}

fn tool(spec: &ToolSpec, Rewritten { schema, strict }: Rewritten) -> Value {
    let mut function =
        json!({"name": spec.name(), "description": spec.description(), "parameters": schema});
    if strict {
        function["strict"] = true.into();
    }
    json!({"type": "function", "function": function})
}
