//! How a tool is described to a model and to the runtime.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a model is told about a tool. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    name: Arc<str>,
    description: Arc<str>,
    parameters: Arc<Value>,
}

impl ToolSpec {
    /// Describes a tool whose arguments match the JSON Schema `parameters`.
    pub fn new(name: &str, description: &str, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters: parameters.into() }
    }

    /// The name that the model calls.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the tool does, for the model.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of the arguments.
    pub fn parameters(&self) -> &Value {
        &self.parameters
    }
}

/// What a tool touches, which decides how it is scheduled and journalled.
///
/// ```
/// use wink_core::Effect;
///
/// // As agent files and journals spell it.
/// assert_eq!(serde_json::from_str::<Effect>(r#""read_only""#)?, Effect::ReadOnly);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Changes no file and nothing outside the run, though it may dispatch events. Consecutive
    /// calls run concurrently.
    ReadOnly,
    /// Changes only the run's state and workspace, so a failure undoes all of it.
    Transactional,
    /// Starts a child run, which journals its own effects. Consecutive calls run concurrently, and
    /// one whose file changes conflict with an earlier one's fails.
    Delegating,
    /// Acts on the outside world, but not during the run. A call is only queued, and is performed
    /// when the run is applied.
    Deferred,
    /// Acts on the outside world, and is safe to repeat with the same idempotency key.
    Idempotent,
    /// Acts on the outside world, and must not be repeated by accident.
    #[default]
    External,
}
