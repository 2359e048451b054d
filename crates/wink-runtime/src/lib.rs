//! Runs an agent: asks the model, makes each tool call a transaction, and journals every step.
//!
//! An [`Agent`] is a checked definition. A [`Runner`] has the model and the store, and starts
//! any number of runs on a tokio runtime.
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

mod advisers;
mod agent;
mod clock;
mod driver;
mod error;
mod gateway;
mod interrupt;
mod journal;
mod machine;
mod metered;
mod outcome;
mod repeats;
mod run;
mod runner;
mod summary;
mod validator;
mod wording;

pub use agent::Agent;
pub use clock::SystemClock;
pub use error::{ErrorKind, ReadError, RunError, SchemaError, StartError};
pub use journal::{StoredCall, StoredRun, list_runs};
pub use outcome::Outcome;
pub use run::Run;
pub use runner::Runner;
pub use summary::{Status, Summary};
