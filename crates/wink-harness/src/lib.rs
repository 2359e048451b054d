//! Runs an agent on a vendor's loop: Claude Code, Codex, OpenCode, Copilot, or any program that
//! speaks the Agent Client Protocol. Unix only.
//!
//! ```no_run
//! use wink_harness::Vendor;
//! use wink_runtime::Runner;
//!
//! # async fn run(agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
//! let vendor = Vendor::builder("codex:gpt-5.5").build()?;
//! let runner = Runner::on_harness(vendor, wink_journal::MemoryStore::new());
//! println!("{}", runner.run(&agent, ()).await?.output()?);
//! # Ok(())
//! # }
//! ```

mod builder;
mod capability;
mod dialect;
mod fault;
mod link;
mod own;
mod programs;
mod session;
mod vendor;
mod wording;

pub use builder::{VendorBuilder, VendorError};
pub(crate) use capability::Capability;
pub use own::vendor_tools;
pub use vendor::Vendor;
