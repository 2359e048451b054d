//! Telling whether a file has changed since a run began.
//!
//! Hashes are taken from parsed values, so comments, layout and the order of keys do not count.

use serde_json::{Map, Value, json};
use wink_core::Digest;

/// The keys that may change under a stored run. Every other key counts, including any new one.
/// A run's model, attempts and limits have their own rules, and a description is never sent.
const COSMETIC: [&str; 7] = [
    "model",
    "fallback_models",
    "attempts",
    "limits",
    "prices",
    "settings",
    "params/*/description",
];

/// A hash of all of `file` but its cosmetic keys, and `more` of those.
pub(crate) fn digest(mut file: Value, more: &[&str]) -> Digest {
    for path in COSMETIC.iter().chain(more) {
        remove(&mut file, path);
    }
    Digest::of_json(file)
}

fn remove(table: &mut Value, path: &str) {
    let Value::Object(table) = table else { return };
    match path.split_once('/') {
        None => _ = table.shift_remove(path),
        Some((key, rest)) => {
            let below = table.iter_mut().filter(|(name, _)| key == "*" || key == *name);
            below.for_each(|(_, inner)| remove(inner, rest));
        }
    }
}

// Runs of the first release stored a hash of just these keys, so the lists must never change.
const OF_FILE: &[&str] =
    &["policies", "feedback", "completion", "chapter_policy", "evaluate", "sandbox", "task"];
const OF_OUTPUT: &[&str] = &["max_repairs", "max_resumptions", "announce"];
const OF_TOOL: &[&str] = &["command", "env", "pass_env", "timeout_seconds", "approval", "sandbox"];
const OF_SERVER: &[&str] = &["command", "url", "env", "headers", "timeout_seconds", "approval"];
const OF_SECTION: &[&str] = &["policies", "enabled_if"];

pub(crate) fn format_1(file: &Value) -> String {
    let mut parts = Map::new();
    keep(&mut parts, "", file, OF_FILE);
    keep(&mut parts, "harness", &file["harness"], &["domains"]);
    keep(&mut parts, "output", &file["output"], OF_OUTPUT);
    for (name, tool) in file["tools"].as_object().into_iter().flatten() {
        keep(&mut parts, &format!("tools/{name}"), tool, OF_TOOL);
    }
    for (name, server) in file["mcp"].as_object().into_iter().flatten() {
        keep(&mut parts, &format!("mcp/{name}"), server, OF_SERVER);
    }
    keep_below(&mut parts, "sections", file);
    Digest::of_json(json!(parts)).to_string()
}

fn keep(parts: &mut Map<String, Value>, place: &str, table: &Value, keys: &[&str]) {
    let found = keys.iter().filter_map(|key| Some((key, table.get(key)?)));
    parts.extend(found.map(|(key, value)| (format!("{place}:{key}"), value.clone())));
}

fn keep_below(parts: &mut Map<String, Value>, place: &str, table: &Value) {
    let lists = ["sections", "chapters", "children"].into_iter();
    for entry in lists.filter_map(|list| table[list].as_array()).flatten() {
        let place = format!("{place}/{}", entry["key"]);
        keep(parts, &place, entry, OF_SECTION);
        keep_below(parts, &place, entry);
    }
}
