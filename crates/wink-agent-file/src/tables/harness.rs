//! The `[harness]` table.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::Seconds;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[harness]` table")]
pub(crate) struct Harness {
    /// Environment variables to set for the harness.
    pub(crate) env: BTreeMap<String, String>,
    /// The names of host variables that the harness inherits.
    pub(crate) pass_env: Vec<String>,
    /// The hosts that the harness's own commands may reach. Only Claude Code supports this.
    pub(crate) domains: Vec<String>,
    /// How long the harness may stay silent before it counts as hung. Default: 600.
    pub(crate) idle_seconds: Option<Seconds>,
}
