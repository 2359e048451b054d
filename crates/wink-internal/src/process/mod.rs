//! Child processes that never outlive their parent, with bounded output.

mod capture;
mod child;
mod program;
mod server;
mod watchdog;

pub use capture::Capture;
pub use child::{Finished, descendants, pid, run, run_watched};
pub use program::{command_in, find_program};
pub use server::{GRACE, Process};
