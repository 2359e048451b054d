//! Runs an agent: asks the model, makes each tool call a transaction, and journals every step.
//!
//! An [`Agent`] is a checked definition. A [`Runner`] has the model and the store, and starts
//! or [resumes](Runner::resume) any number of runs on a tokio runtime. A stored run can also be
//! [read](StoredRun), [replayed](Replay) and [forked](Fork).
//!
//! ```
//! use serde_json::json;
//! use wink_journal::MemoryStore;
//! use wink_prompt::{Prompt, Section, tool};
//! use wink_runtime::{Agent, Runner};
//! use wink_testkit::ScriptedModel;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let roll = tool("roll", "Roll a die.", async |(), _| Ok(4));
//! let section = Section::new("task", "Task", "Roll once and report.").tool(roll);
//! let agent = Agent::new(Prompt::builder("games", "dice").section(section).output::<u8>().build()?)?;
//!
//! let model = ScriptedModel::new().call("roll", json!({})).text("4");
//! let outcome = Runner::new(model, MemoryStore::new()).run(&agent, ()).await?;
//! assert_eq!(outcome.into_output()?, 4);
//! # Ok(())
//! # }
//! ```

mod agent;
mod arguments;
mod catalogue;
pub mod children;
mod clock;
mod compaction;
mod conversation;
mod deferred;
mod deletion;
mod driver;
mod error;
mod failover;
mod feedback;
mod follow;
mod fork;
mod gateway;
mod harness;
mod input;
mod interrupt;
mod journal;
mod machine;
mod meter;
mod metered;
mod outcome;
mod overrides;
mod refusal;
mod repeats;
mod replay;
mod reports;
mod rewind;
mod run;
mod run_error;
mod runner;
mod spend;
mod state;
mod status;
mod stored;
mod summary;
mod telemetry;
mod waiter;
mod wording;

pub use agent::Agent;
pub use catalogue::{
    cancel, cancel_unstarted, find_run, list_children, list_descendants, list_runs,
};
#[doc(inline)]
pub use children::{ChildEvent, ChildProgress};
pub use clock::SystemClock;
pub use conversation::{AddToolsError, Conversation, ConversationHandle, Turn, TurnEvent};
pub use deferred::{
    Deferred, DeferredCall, DeferredStatus, Perform, PerformError, Performed, Withheld,
};
pub use deletion::{delete_run, prune, prune_including_unapplied, unapplied_work};
pub use driver::SentBack;
pub use error::{ReadError, SchemaError, StartError};
pub use follow::{EventReader, RunEvent};
pub use fork::{Fork, ForkError};
pub use harness::{Harness, HarnessSession, SessionConfig, TurnInput};
pub use input::{
    DecideError, Decision, InputHandler, Pending, PendingKind, RecordedDecision, decide, decide_as,
};
pub use journal::export;
pub use outcome::Outcome;
pub use overrides::StageOverrides;
pub use refusal::Refusal;
pub use replay::{Divergence, Replay, Replayed};
pub use rewind::{Rewind, Rewound};
pub use run::{IfStored, Run};
pub use run_error::{ErrorDetail, ErrorKind, RunError};
pub use runner::Runner;
pub use spend::{Cost, SpendFigures, SpendReport, SpendRow, count_spend, daily_spend};
pub use status::{RunKind, Status};
pub use stored::{CallStatus, HeldRun, StoredCall, StoredReply, StoredRun};
pub use summary::Summary;
pub use telemetry::SPAN_TARGET;
pub use waiter::Waiter;

type Result<T, E = RunError> = std::result::Result<T, E>;
