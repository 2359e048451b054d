//! The `[harness]` table.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::Seconds;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[harness]` table")]
pub(crate) struct Harness {
    /// Variables to set.
    pub(crate) env: BTreeMap<String, String>,
    /// Variables to pass on.
    pub(crate) pass_env: Vec<String>,
    /// The hosts that its commands may reach.
    pub(crate) domains: Vec<String>,
    /// Its longest silence.
    pub(crate) idle_seconds: Option<Seconds>,
}
