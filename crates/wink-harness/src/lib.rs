//! Runs an agent on a vendor's loop: Claude Code, Codex, OpenCode, Copilot, or any program that
//! speaks the Agent Client Protocol. Unix only.
//!
//! ```no_run
//! use wink_harness::Vendor;
//! use wink_runtime::Runner;
//!
//! # async fn run(agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
//! let vendor = Vendor::builder("codex:gpt-6.2-sol").build()?;
//! let runner = Runner::on_harness(vendor, wink_journal::MemoryStore::new());
//! println!("{}", runner.run(&agent, ()).await?.output()?);
//! # Ok(())
//! # }
//! ```

mod builder;
mod capability;
mod connection;
mod errors;
mod kind;
mod own_tools;
mod preflight;
mod programs;
mod protocol;
mod session;
mod vendor;
mod vendor_error;
mod wording;

pub use builder::VendorBuilder;
pub(crate) use capability::Capability;
pub use own_tools::vendor_tools;
pub use vendor::Vendor;
pub use vendor_error::{VendorError, VendorErrorKind};

type Result<T, E = wink_core::ModelError> = std::result::Result<T, E>;
