//! Composes agents. A model hands a task to a helper with [`Delegation`], and an author writes
//! stages in plain async Rust with [`flow()`]. Either way a child is an ordinary journalled run.
//! To follow the progress of children, subscribe to `wink_runtime::ChildEvent` on the root run.
//!
//! ```
//! use serde_json::json;
//! use wink_flow::{Flow, flow};
//! use wink_prompt::{Prompt, Section};
//! use wink_runtime::{Agent, Runner};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let task = Section::new("task", "Task", "Translate into ${language}: ${text}");
//! let prompt = Prompt::builder("news", "translate").param("language").param("text");
//! let translate = Agent::new(prompt.section(task).build()?)?;
//!
//! let round_trip = flow("news", "round-trip", move |flow: Flow, (): ()| {
//!     let translate = translate.clone();
//!     async move {
//!         let params = json!({"language": "French", "text": "Hello."});
//!         let there = flow.stage("there", &translate, params).await?;
//!         let params = json!({"language": "English", "text": there.output()});
//!         Ok(flow.stage("back", &translate, params).await?.into_output())
//!     }
//! })?;
//!
//! let model = wink_testkit::ScriptedModel::new().text("Bonjour.").text("Good day.");
//! let runner = Runner::new(model, wink_journal::MemoryStore::new());
//! assert_eq!(runner.run(&round_trip, ()).await?.into_output()?, "Good day.");
//! # Ok(())
//! # }
//! ```

mod definition;
mod delegation;
mod error;
mod flow;
mod handle;
mod lineage;
mod stage;
mod talk;
mod transcript;

pub use definition::{DefinitionError, flow, flow_from};
pub use delegation::{Delegation, Helper};
pub use error::FlowError;
pub use flow::Flow;
pub use handle::Handle;
pub use stage::Stage;
pub use talk::Talk;
pub use transcript::Transcript;

type Result<T, E = FlowError> = std::result::Result<T, E>;
