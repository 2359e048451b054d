//! The `wink` command line, for agent files and for agents written in Rust.
//!
//! One call gives a binary every subcommand. Where one takes an `AGENT`, that is the key of one of
//! the binary's agents, or the path of an agent file.
//!
//! ```no_run
//! use wink_agents::prelude::*;
//!
//! fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
//!     let task = Section::new("task", "Task", "Write a haiku.");
//!     let poet = Agent::new(Prompt::builder("demo", "poet").section(task).build()?)?;
//!     Ok(wink_cli::main([poet.erased()]))
//! }
//! ```
//!
//! `erased` lets agents with different output types share the list, and keeps their checks. The
//! command line starts the runs, so bind any resources on the prompt.
//!
//! Results go to stdout; progress, logs and errors go to stderr.

mod args;
mod asking;
mod commands;
mod ending;
mod exit;
mod failure;
mod folder;
mod input;
mod logging;
mod output;
mod program;
mod progress;
mod queues;
#[cfg(test)]
#[cfg(feature = "serve")]
mod reference;
mod response;
mod signals;
mod terminal;
mod view;

pub use program::Program;

/// Runs the command that the process's arguments name, with `agents` built in, and returns the
/// exit code. [`Program`] can set more.
pub fn main(
    agents: impl IntoIterator<Item = wink_agents::runtime::Agent<serde_json::Value>>,
) -> std::process::ExitCode {
    Program::new(agents).main()
}

type Result<T, E = failure::Failure> = std::result::Result<T, E>;
