//! Following a program's tool calls, whose details come in pieces.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::dialect::{Announced, Event, Move, Out, Performed, Permit, Refusal, items, rpc, text};
use crate::own::Kind;
use crate::programs::SERVER;

#[derive(Default)]
pub(super) struct Uses {
    ours: Vec<String>,
    /// The calls under way, each with the latest value of every field but its title.
    open: HashMap<String, Value>,
}

impl Uses {
    pub(super) fn new(ours: Vec<String>) -> Self {
        Self { ours, open: HashMap::new() }
    }

    /// Notes what `update` says of a call.
    pub(super) fn update(&mut self, update: &Value) -> Event {
        let id = text(&update["toolCallId"]);
        if !is_over(update) {
            let call = self.note(update);
            let arguments = call.get("rawInput").cloned().unwrap_or_else(|| json!({}));
            let (id, name) = (id.to_owned(), text(&call["title"]).to_owned());
            return Event::Announced(Announced { id, name, arguments });
        }
        self.open.remove(id);
        let raw = &update["rawOutput"];
        let texts = items(&update["content"]).filter_map(|part| part["content"]["text"].as_str());
        let output = match texts.collect::<Vec<_>>().join("\n") {
            output if !output.is_empty() => output,
            _ => raw["content"].as_str().or(raw["message"].as_str()).unwrap_or_default().to_owned(),
        };
        Event::Performed(Performed {
            id: id.to_owned(),
            output,
            has_failed: update["status"] == "failed",
        })
    }

    fn note(&mut self, news: &Value) -> &Value {
        let id = text(&news["toolCallId"]).to_owned();
        let known = self.open.entry(id).or_insert_with(|| json!({"title": news["title"]}));
        for key in ["kind", "rawInput", "locations", "content"] {
            if ![Value::Null, json!({}), json!([])].contains(&news[key]) {
                known[key] = news[key].clone();
            }
        }
        known
    }

    pub(super) fn permission(&mut self, id: &Value, params: &Value, out: &mut Out) {
        let choose = |kind: &str| {
            let outcome = match items(&params["options"]).find(|option| option["kind"] == kind) {
                Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
                None => json!({"outcome": "cancelled"}),
            };
            rpc::response(id, &json!({"outcome": outcome}))
        };
        let call = self.note(&params["toolCall"]).clone();
        let title = text(&call["title"]);
        let kind = match text(&call["kind"]) {
            "other" | "" if self.is_ours(title) => return out.send(choose("allow_once")),
            "read" | "search" => Kind::Read,
            "edit" | "delete" | "move" => Kind::Edit,
            // What cannot be told is taken for the most that it could be.
            _ => Kind::Execute,
        };
        let paths = items(&call["locations"]).filter_map(|place| place["path"].as_str());
        let input = call
            .get("rawInput")
            .cloned()
            .unwrap_or_else(|| json!({"title": title, "content": call["content"]}));
        out.emit(Event::Move(Move::Permit(Box::new(Permit {
            id: text(&params["toolCall"]["toolCallId"]).to_owned(),
            kind,
            // A title is often a description, and differs between two makings of one call.
            tool: call["kind"].as_str().unwrap_or("other").to_owned(),
            input,
            paths: paths.filter(|_| kind != Kind::Execute).map(str::to_owned).collect(),
            grant: choose("allow_once"),
            refusal: Refusal::Bare(choose("reject_once")),
        }))));
    }

    /// Each program joins the names of a server and its tool in its own way.
    fn is_ours(&self, title: &str) -> bool {
        self.ours.iter().any(|tool| {
            let joined = title.strip_suffix(tool).map(|server| server.trim_start_matches("mcp"));
            joined
                .is_some_and(|server| server.trim_matches(['_', '-', '/', '.', ':', ' ']) == SERVER)
                || title == format!("{tool} ({SERVER} MCP Server)")
        })
    }
}

pub(super) fn is_over(update: &Value) -> bool {
    matches!(text(&update["status"]), "completed" | "failed")
}
