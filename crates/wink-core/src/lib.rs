//! The vocabulary that every wink crate shares: messages, usage, limits, time and the
//! [`Model`] trait.
//!
//! Nothing here needs an async runtime. The serde forms of these types are part of
//! the journal format.

mod budget;
mod clock;
mod day;
mod deadline;
mod digest;
mod experiment;
mod history;
mod id;
mod limits;
mod media;
mod message;
mod model;
mod model_error;
mod prices;
mod profile;
mod tool_spec;
mod usage;

pub use budget::{Budget, CostReservation, Exhausted};
pub use clock::{Clock, InvalidTimestamp, Timestamp};
pub use day::Day;
pub use deadline::Deadline;
pub use digest::{Digest, InvalidDigest};
pub use experiment::Experiment;
pub use futures_core::future::BoxFuture;
pub use history::History;
pub use id::{InvalidRunId, RunId};
pub use limits::Limits;
pub use media::{Document, Image, MediaError};
pub use message::{Content, Message, Opaque, Part, ReplyPart, ToolCall, ToolResult};
pub use model::{Model, ModelEvent, ModelStream, Reply, Request, StopReason, ToolChoice};
pub use model_error::{ModelError, ModelErrorKind, Retry};
pub use prices::Prices;
pub use profile::Profile;
pub use tool_spec::{Effect, ToolSpec};
pub use usage::Usage;

/// Why a reducer, a seed or a provider of resources refused. Any error converts to it, and so does a string.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
