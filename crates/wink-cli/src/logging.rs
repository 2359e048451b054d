//! `tracing` logs on stderr.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, fmt, registry};

use crate::args::{Global, LogFormat};
use crate::exit::Failure;

pub(crate) fn start(global: &Global) -> Result<(), Failure> {
    let is_json = global.log_format == LogFormat::Json;
    let filter = global.log.clone().or_else(|| std::env::var("RUST_LOG").ok());
    let filter = filter.as_deref().filter(|filter| !filter.is_empty());
    let filter = filter.unwrap_or(if is_json { "info" } else { "warn" });
    let targets: Targets = filter.parse().map_err(|cause| {
        format!("bad log filter {filter:?} ({cause}): give a level, such as `--log debug`")
    })?;
    let layer = fmt::layer().with_writer(std::io::stderr);
    let layer = if is_json { layer.json().with_span_list(false).boxed() } else { layer.boxed() };
    // This fails only in a program that has set its own subscriber, which then gets the logs.
    _ = tracing::subscriber::set_global_default(registry().with(layer).with(targets));
    Ok(())
}

/// As [`error`], for what a person must know to go on.
pub(crate) fn advice(format: LogFormat, message: &str) {
    if format == LogFormat::Json && tracing::enabled!(tracing::Level::WARN) {
        tracing::warn!("{message}");
    } else {
        crate::terminal::note(message);
    }
}

/// As [`error`], for a warning that no log filter may hide.
pub(crate) fn warning(format: LogFormat, message: &str) {
    if format == LogFormat::Json && tracing::enabled!(tracing::Level::WARN) {
        tracing::warn!("{message}");
    } else {
        crate::terminal::note(format_args!("warning: {message}"));
    }
}

/// Reports an error, keeping stderr all JSON if that is what its reader expects.
pub(crate) fn error(format: LogFormat, message: &str) {
    if format == LogFormat::Json && tracing::enabled!(tracing::Level::ERROR) {
        tracing::error!("{message}");
    } else {
        crate::terminal::note(format_args!("error: {message}"));
    }
}
