//! A named variant of an agent.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One way to run an agent, to be compared with others. The serde form is permanent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Experiment {
    /// What reports call it.
    pub name: String,
    /// The tag of the overrides to apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The model, such as `ollama:qwen3`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Settings of the author's own.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub flags: Map<String, Value>,
}

impl Experiment {
    /// An experiment that changes nothing yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), tag: None, model: None, flags: Map::new() }
    }

    /// Sets the tag.
    pub fn with_tag(self, tag: impl Into<String>) -> Self {
        Self { tag: Some(tag.into()), ..self }
    }

    /// Sets the model.
    pub fn with_model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Sets one flag.
    pub fn with_flag(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.flags.insert(name.into(), value.into());
        self
    }
}
