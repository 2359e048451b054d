//! Tools: typed for their authors, erased for the runtime.

mod context;
mod error;
mod example;
mod function;
mod output;
mod set;

use std::time::Duration;

pub use context::{CallReport, Context, ContextBuilder};
pub use error::ToolError;
pub use example::ToolExample;
pub(crate) use example::write_examples;
pub use function::{FnTool, tool};
pub use output::{ToolOutput, ToolValue};
use serde_json::Value;
pub(crate) use set::Seed;
pub use set::Toolset;
use wink_core::{BoxError, BoxFuture, Effect, ToolSpec};

/// What [`Tool::call`] returns.
pub type ToolFuture<'a> = BoxFuture<'a, Result<ToolOutput, ToolError>>;

/// Something that a model can call. [`tool`] makes one from a typed function.
///
/// A call is a transaction: what it does through its [`Context`] commits only if it returns `Ok`.
/// The future is dropped when the call times out or the run is stopped.
///
/// ```
/// use wink_prompt::{Tool, tool};
///
/// let ping = tool("ping", "Says whether the service is up.", async |(), _| Ok("up"));
/// assert_eq!(ping.spec().name(), "ping");
/// ```
pub trait Tool: Send + Sync + 'static {
    /// What the model is told.
    fn spec(&self) -> &ToolSpec;

    /// What a [small](wink_core::Profile::Small) model is told instead. It may offer fewer arguments.
    ///
    /// Stored runs and overrides know the tool by this one, so while it stays the same, the
    /// [`spec`](Self::spec) can be reworded and can gain optional arguments.
    fn brief_spec(&self) -> &ToolSpec {
        self.spec()
    }

    /// Runs one call. `arguments` have been validated against the [`spec`](Self::spec).
    fn call(&self, arguments: Value, context: Context) -> ToolFuture<'_>;

    /// What the tool touches.
    fn effect(&self) -> Effect {
        Effect::External
    }

    /// How long a call may take. `None` leaves it to the runtime, which allows ten minutes.
    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// Checks that it can work on this machine with a run's `resources`, before the run starts or
    /// resumes. It is asked for every run, so it should remember whatever is slow to find out.
    ///
    /// # Errors
    ///
    /// Refuses the run, saying what is missing and the remedy.
    fn ready(&self, resources: &crate::resources::Scope) -> Result<(), BoxError> {
        let _ = resources;
        Ok(())
    }

    /// Calls to show in the prompt.
    fn examples(&self) -> Vec<ToolExample> {
        Vec::new()
    }

    /// Whether its schema is known to be valid, as one derived from a Rust type is. Such a schema
    /// is compiled at the tool's first call. Any other is compiled when the agent is made.
    fn has_trusted_schema(&self) -> bool {
        false
    }
}
