//! Why the gateway refused a call. The serde form is part of the journal format.

use serde::{Deserialize, Serialize};

/// Why the gateway refused a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Refusal {
    /// The agent has no such tool.
    UnknownTool,
    /// The tool's section is not open yet.
    ClosedSection,
    /// The latest message allows only other tools.
    NotAllowed,
    /// The arguments do not fit the tool's schema.
    InvalidArguments,
    /// A policy denied the call, or the changes that it made.
    Policy,
    /// A reason that only a later release knows.
    #[serde(other)]
    Unknown,
}
