//! The `wink` command line: a thin layer over `wink-agents`.
//!
//! Results go to stdout; progress, logs and errors go to stderr.

mod args;
mod commands;
mod exit;
mod logging;
mod progress;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Cli;
use crate::exit::{Exit, Failure};

fn main() -> ExitCode {
    let cli = Cli::parse();
    let log_format = cli.global.log_format;
    let exit = execute(cli).unwrap_or_else(|failure| {
        logging::error(log_format, &failure.message);
        failure.exit
    });
    ExitCode::from(exit as u8)
}

fn execute(cli: Cli) -> Result<Exit, Failure> {
    logging::start(&cli.global)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(commands::dispatch(cli));
    // A tool that timed out may still be blocked on a thread, and is not worth waiting for.
    runtime.shutdown_background();
    exit
}
