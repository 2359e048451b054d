//! Agents and flows defined in TOML. `wink docs keys` lists the keys.
//!
//! [`AgentFile::load`] reads and builds a file in one step. [`AgentFile::read`] only parses it,
//! which starts nothing. To offer your own tools to a file, build it with your own [`Suites`].

mod builders;
mod catalogue;
mod cycle;
mod definition;
mod document;
mod engine;
mod engine_error;
mod error;
mod file;
mod flow;
mod gates;
mod mounts;
mod names;
mod needs;
mod outline;
mod params;
mod parsed;
mod programs;
mod providers;
mod revision;
mod schema;
mod servers;
mod source;
mod suite;
mod suites;
mod tables;
mod trust;
mod values;

pub use engine::Engine;
pub use engine_error::EngineError;
pub use error::FileError;
pub use file::{AgentFile, StageFile};
pub use flow::function::StageRunners;
pub use parsed::ParsedFile;
pub use suite::{Suite, SuiteContext};
pub use suites::Suites;

type Result<T, E = FileError> = std::result::Result<T, E>;
