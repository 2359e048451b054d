//! The JSON of an override file. Fields that wink does not know are kept, in `rest`.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use wink_core::Digest;

use crate::Visibility;

/// The version that is written. Version 1 is a subset of it.
pub(super) const VERSION: u64 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object")]
pub(super) struct Document {
    pub(super) version: u64,
    pub(super) ns: String,
    pub(super) prompt_key: String,
    pub(super) tag: String,
    #[serde(default, deserialize_with = "nullable")]
    pub(super) sections: BTreeMap<String, SectionEntry>,
    #[serde(default, deserialize_with = "nullable")]
    pub(super) tools: BTreeMap<String, ToolEntry>,
    #[serde(default, deserialize_with = "nullable")]
    pub(super) task_example_overrides: Vec<TaskExampleEntry>,
    #[serde(flatten)]
    pub(super) rest: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `expected_hash` and `body`")]
pub(super) struct SectionEntry {
    pub(super) expected_hash: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<String>,
    /// Without it, as in the original's files, `expected_hash` alone guards the summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expected_summary_hash: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) visibility: Option<Visibility>,
    #[serde(flatten)]
    pub(super) rest: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `expected_contract_hash`")]
pub(super) struct ToolEntry {
    pub(super) expected_contract_hash: Digest,
    pub(super) description: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub(super) param_descriptions: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) example_overrides: Vec<ExampleEntry>,
    #[serde(flatten)]
    pub(super) rest: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `action`")]
pub(super) struct ExampleEntry {
    pub(super) action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) index: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expected_hash: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) input: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) output: Option<String>,
    #[serde(flatten)]
    pub(super) rest: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Modify,
    Remove,
    Append,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `path`")]
pub(super) struct TaskExampleEntry {
    pub(super) path: Vec<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Document {
    /// The text that Python's `json.dump(sort_keys=True, indent=2)` gives, and a final newline, so
    /// that a file shared with the original does not churn.
    pub(super) fn to_json(&self) -> String {
        let mut value = serde_json::json!(self);
        value["version"] = VERSION.into();
        value.sort_all_objects();
        let mut text = String::new();
        for unit in format!("{value:#}\n").encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => text.push(byte.into()),
                _ => _ = write!(text, "\\u{unit:04x}"),
            }
        }
        text
    }
}
