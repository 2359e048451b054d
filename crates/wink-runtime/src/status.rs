//! Where a run stands, and what drives it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// A live process is working on it.
    Running,
    /// It returned valid output.
    Completed,
    /// It cannot go on as it is.
    Failed,
    /// A limit, a quota, an outage, a signal or a crash halted it, or it is a new fork.
    Stopped,
    /// It needs an approval or an answer, and holds no process meanwhile.
    Waiting,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What decides a run's next move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunKind {
    /// A model, in wink's own loop.
    #[default]
    Model,
    /// A [harness](crate::Harness), such as a vendor's program, which keeps its own conversation.
    Harness,
    /// A client to which the agent's tools are served, as over MCP.
    Served,
    /// A flow's function, which starts stages and has no conversation.
    Flow,
    /// Several attempts at one task, each of which is a child. It has no conversation either.
    Attempts,
}

impl RunKind {
    /// Whether the run has messages and steps of its own, and not only children.
    pub fn has_conversation(self) -> bool {
        !matches!(self, Self::Flow | Self::Attempts)
    }
}
