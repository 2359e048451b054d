//! One module for each table of an agent file. None of them knows the rest of the file.

pub(crate) mod attempts;
pub(crate) mod completion;
pub(crate) mod evaluate;
pub(crate) mod feedback;
pub(crate) mod harness;
pub(crate) mod mcp;
pub(crate) mod policies;
mod rule;
pub(crate) mod sandbox;
pub(crate) mod settings;
pub(crate) mod task;
pub(crate) mod verify;
