//! Tells whether a change made an agent better.
//!
//! An [`Eval`] runs each sample of a [`Dataset`] on each [`Variant`] of an agent, has a [`Scorer`]
//! mark the runs, and gives a [`Report`]. Every sample is a stored run whose id follows from all
//! that went into it, so an eval that is started again pays only for what is missing.
//!
//! ```
//! use wink_evals::{Dataset, Eval, Variant, scorers};
//! # use wink_prompt::{Prompt, Section};
//! # use wink_runtime::{Agent, Runner};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let section = Section::new("task", "Task", "Name the capital of ${country}.");
//! # let agent = Agent::new(Prompt::builder("atlas", "capital").param("country").section(section).build()?)?;
//! # let model = wink_testkit::ScriptedModel::new().text("Lima").text("Sydney");
//! # let runner = Runner::new(model, wink_journal::MemoryStore::new());
//! let csv = "id,country,expected\npe,Peru,Lima\nau,Australia,Canberra";
//! let dataset: Dataset = Dataset::parse("capitals.csv", csv)?;
//!
//! let eval = Eval::new(&dataset, scorers::exact()).variant(Variant::new("today", &runner, &agent));
//! let report = eval.run().await?;
//! assert_eq!(report.experiments[0].passed, 1);
//! # Ok(())
//! # }
//! ```

mod answers;
pub mod atif;
mod dataset;
mod documents;
mod error;
mod eval;
mod host_files;
mod inputs;
mod marking;
mod mounts;
pub mod optimize;
mod plan;
mod regression;
mod report;
mod running;
mod score;
pub mod scorers;
mod stats;
mod text;
mod variant;

pub use dataset::{Dataset, DatasetError, Sample, append};
pub use error::EvalError;
pub use eval::{Eval, Progress};
pub use mounts::Mounts;
pub use plan::is_eval_run;
pub use regression::Regression;
pub use report::{Comparison, ExperimentResult, Latency, Report, SampleResult};
pub use score::{Score, ScoreError, Scorer, Trial};
pub use variant::Variant;
pub use wink_mailbox::Source;

type Result<T, E = EvalError> = std::result::Result<T, E>;
