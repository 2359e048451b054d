//! What every protocol needs to know to write a request and read its reply.

use serde::Deserialize;
use serde_json::{Map, Value};
use wink_core::{Message, Opaque, ReplyPart, Request, ToolChoice};

use crate::body::Json;
use crate::tools::ToolCache;

/// What an author asks of a model that has tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolUse {
    /// The model decides.
    #[default]
    Auto,
    /// It never calls one.
    None,
    /// It must call some tool, until it has. Forcing every reply would leave it no way to answer.
    Required,
    /// It must call this tool, until it has called one.
    Tool(String),
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent trait of the server")]
pub(crate) struct Settings {
    /// The whole model string, which tags opaque data.
    pub(crate) name: String,
    /// The server's name for the model.
    pub(crate) model: String,
    pub(crate) temperature: Option<f64>,
    pub(crate) profile: wink_core::Profile,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) reasoning_effort: Option<String>,
    pub(crate) tool_use: ToolUse,
    pub(crate) extra_body: Map<String, Value>,
    pub(crate) honours_tool_choice: bool,
    pub(crate) strict: bool,
    pub(crate) echoes_reasoning: bool,
    /// Whether the model is the protocol's vendor's own.
    pub(crate) native: bool,
    pub(crate) tools: ToolCache,
}

impl Settings {
    /// The tool choice to send, or `None` if the tools are to be left out.
    pub(crate) fn choice(&self, request: Request<'_>) -> Option<&ToolUse> {
        let has_called =
            || request.history.messages().iter().any(|m| matches!(m, Message::Tool(_)));
        let choice = match &self.tool_use {
            _ if request.tool_choice == ToolChoice::None => &ToolUse::None,
            ToolUse::Tool(name) if request.tools.iter().all(|tool| tool.name() != name) => {
                &ToolUse::Auto
            }
            ToolUse::Required | ToolUse::Tool(_) if has_called() => &ToolUse::Auto,
            choice => choice,
        };
        let is_ignored = *choice == ToolUse::None && !self.honours_tool_choice;
        (!request.tools.is_empty() && !is_ignored).then_some(choice)
    }

    pub(crate) fn tools_sent(&self, request: Request<'_>) -> usize {
        self.choice(request).map_or(0, |_| request.tools.len())
    }

    /// The data of `part`, if it is opaque and came from this model.
    pub(crate) fn own<'a>(&self, part: &'a ReplyPart) -> Option<&'a Value> {
        match part {
            ReplyPart::Opaque(Opaque { model, data, .. }) if *model == self.name => Some(data),
            _ => None,
        }
    }

    /// Ends a body with `options`, the temperature, and the author's extra fields over both.
    pub(crate) fn close(&self, json: &mut Json, mut options: Map<String, Value>) {
        options.extend(self.temperature.map(|value| ("temperature".to_owned(), value.into())));
        overlay(&mut options, &self.extra_body);
        for (key, value) in &options {
            json.raw(",").value(key).raw(":").value(value);
        }
        json.raw("}");
    }
}

fn overlay(base: &mut Map<String, Value>, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(extra)) => overlay(base, extra),
            _ => _ = base.insert(key.clone(), value.clone()),
        }
    }
}
