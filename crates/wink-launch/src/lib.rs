//! The one way from a definition and serialisable settings to a run.
//!
//! A [`Launcher`] chooses the model or harness, applies the overrides of a tag, merges limits and
//! mounts the workspace. It stores those choices with the run, so that any program, including the
//! `wink` command line, can resume, fork, replay, prove or apply it.
//!
//! ```no_run
//! use serde_json::json;
//! use wink_launch::{Definition, Launcher, RunSettings};
//! use wink_mailbox::Backend;
//!
//! # async fn review() -> Result<(), Box<dyn std::error::Error>> {
//! let launcher = Launcher::new(Backend::in_memory());
//! let definition = Definition::load("agent.toml")?;
//! let settings = RunSettings::new().with_model("ollama:qwen3").with_tag("terse").with_workspace(".");
//! let outcome = launcher.start(&definition, json!({"focus": "races"}), &settings)?.await?;
//!
//! // The run remembers its agent file, its model and its tag.
//! let again = launcher.resume(&outcome.summary().id, &RunSettings::new()).await?;
//! again.message("Now fix the first one.").await?;
//! # Ok(())
//! # }
//! ```

mod apply;
mod attempts;
mod definition;
mod doctor;
mod engines;
mod error;
mod experiments;
pub mod json;
mod launcher;
#[cfg(feature = "evals")]
mod optimized;
mod order;
mod overrides;
mod plan;
mod prove;
#[cfg(feature = "evals")]
mod regression;
mod requests;
mod saved;
mod served;
mod settings;
mod standing;
mod start;
pub mod state;
mod stored;
#[cfg(feature = "evals")]
mod variants;
mod versions;
mod worker;

pub use apply::{Apply, ApplySettings, Written};
pub use definition::Definition;
pub use doctor::Check;
pub use error::{LaunchError, MissingAgent, Untrusted};
pub use experiments::Experiments;
pub use launcher::{Launcher, Notice, Storage};
#[cfg(feature = "evals")]
pub use optimized::SavedOverrides;
pub use order::{Order, OrderExperiment, OrderWorkspace};
pub use overrides::AppliedOverrides;
pub use requests::{OrderError, RequestBuilder};
pub use saved::{SavedRun, SavedSettings};
pub use served::ServedRun;
pub use settings::RunSettings;
pub use standing::Queued;
pub use stored::{Decided, REPLY_LABEL};

type Result<T, E = LaunchError> = std::result::Result<T, E>;
