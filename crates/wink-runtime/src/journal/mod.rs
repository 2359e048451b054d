//! What a run writes to its journal, and reading it back.

mod codec;
mod entry;
mod stored;
mod writer;

pub(crate) use entry::{
    Entry, GivenFeedback, MessageAdded, PromptRendered, Purpose, RunStarted, StoredEvent,
    ToolFinished, ToolStarted,
};
pub use stored::{StoredCall, StoredRun, list_runs};
pub(crate) use writer::Writer;
