//! A review as an agent's typed output.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A review of a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Review {
    /// What the change does, and what you think of it as a whole.
    pub summary: String,
    /// Each problem that the change has, the most serious first.
    pub findings: Vec<Finding>,
}

/// One problem that a change has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// The path of the file.
    pub path: String,
    /// The line in the new version of the file, counted from 1.
    #[serde(default, deserialize_with = "line_number")]
    pub line: Option<u32>,
    /// How serious it is, in one word, such as `high`, `medium` or `low`.
    pub severity: String,
    /// What is wrong, in one line.
    pub title: String,
    /// Why it matters, and how to mend it.
    #[serde(default)]
    pub body: String,
}

/// A line that no file has must not cost the whole review.
fn line_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let line = Value::deserialize(deserializer)?.as_u64();
    Ok(line.and_then(|line| u32::try_from(line).ok()).filter(|line| *line > 0))
}
