//! What a run writes to its journal, and reading it back.

mod codec;
mod entry;
mod kin;
mod ledger;
mod reader;
mod writer;

pub(crate) use self::kin::{ChildSpent, Descent, FlowNoted};
pub(crate) use entry::{
    CheckFinished, Entry, GivenFeedback, HistoryCompacted, InputGiven, InputRequested,
    MessageAdded, ModelConsulted, PromptRendered, Purpose, RunEnded, RunForked, RunStarted, Terms,
    ToolFinished, ToolStarted, Unrun,
};
pub(crate) use ledger::{Ledger, millis};
pub(crate) use reader::{Journal, Recorded};
pub(crate) use writer::Writer;
