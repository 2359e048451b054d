//! What a run writes to its journal, and reading it back.

mod children;
mod codec;
mod entry;
mod export;
mod files;
mod layers;
mod ledger;
pub(crate) mod migrate;
mod packer;
mod reader;
mod tally;
mod writer;

pub(crate) use entry::{
    CheckFinished, Edit, Entry, GivenFeedback, HistoryCompacted, InputGiven, InputPostponed,
    InputRequested, MessageAdded, ModelConsulted, NotRunReason, PromptRendered, Purpose, RunConfig,
    RunEnded, RunForked, RunStarted, ToolFinished, ToolStarted,
};
pub(crate) use layers::{Layer, LayerCache, StoredLayer};
pub(crate) use ledger::{Ledger, millis};
pub(crate) use reader::{Journal, Recorded};
pub(crate) use tally::{Tally, dollars, nanodollars};
pub(crate) use writer::{Released, Writer};

pub(crate) use self::children::{ChildOrigin, ChildSpent, FlowNoted};
pub(crate) use self::codec::Decoder;
pub use self::export::export;
