//! Serving agents from queues.
//!
//! Each agent has a queue of [`Request`]s, named `ns/key`. A request's id is its run's id, so a
//! request that is delivered again, after its [`Worker`] has died, continues from the journal.
//!
//! ```
//! use wink_journal::MemoryStore;
//! use wink_mailbox::MemoryBroker;
//! use wink_mailbox::worker::{Client, Request, Worker};
//! # use wink_prompt::{Prompt, Section};
//! # use wink_runtime::{Agent, Runner};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let section = Section::new("task", "Task", "Greet ${name}.");
//! # let agent = Agent::new(Prompt::builder("demo", "greet").param("name").section(section).build()?)?;
//! # let model = wink_testkit::ScriptedModel::new().text("Hello!");
//! let (broker, store) = (MemoryBroker::new(), MemoryStore::new());
//! let client = Client::new(broker.clone(), store.clone(), "demo/greet")?;
//! let request = Request::new("r1".parse()?).param("name", "world");
//! client.submit(&request).await?;
//!
//! let worker = Worker::new(Runner::new(model, store), &agent, broker)?;
//! worker.until_drained().run(std::future::pending()).await?;
//!
//! let response = client.wait(&request.id).await?;
//! assert_eq!(response.run.and_then(|run| run.output), Some("Hello!".into()));
//! # Ok(())
//! # }
//! ```

mod activity;
mod attempt;
mod builder;
mod client;
mod folders;
mod gauges;
mod health;
mod job;
mod lease;
mod metrics;
mod outage;
mod parked;
mod request;
mod serve;
mod service;
mod verdict;

pub use builder::{OnChange, Worker};
pub use client::{Client, ClientError};
pub use folders::AllowedFolders;
pub use job::{Job, JobError};
pub use request::{Request, Response};
pub use service::Service;

pub use crate::Source;
