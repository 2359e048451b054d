//! `tracing` logs on stderr, and spans to a collector.

mod json;
mod text;

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing_subscriber::filter::{FilterExt, LevelFilter, Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, fmt, registry};
use wink_agents::runtime::SPAN_TARGET;

use crate::Result;
use crate::args::{Global, LogFormat};
use crate::terminal::note;

/// Like the subscriber, this holds for the whole process.
static IS_JSON: AtomicBool = AtomicBool::new(false);

/// Spans are exported for as long as the result is kept.
pub(crate) fn start(global: &Global) -> Result<impl Sized + use<>> {
    let is_json = global.log_format == LogFormat::Json;
    IS_JSON.store(is_json, Relaxed);
    let filter = global.log.clone().or_else(|| std::env::var("RUST_LOG").ok());
    let filter = filter.as_deref().filter(|filter| !filter.is_empty());
    // What a server triggers and delivers is its progress.
    let usual = if global.quiet { "warn" } else { "warn,wink_serve=info" };
    let filter = filter.unwrap_or(if is_json { "info" } else { usual });
    let targets: Targets = filter.parse().map_err(|cause| {
        format!("bad log filter {filter:?} ({cause}): give a level, such as `--log debug`")
    })?;
    // It calls a client that has left an error, and logs whole messages.
    let targets = if filter.contains("rmcp") {
        targets
    } else {
        targets.with_target("rmcp", LevelFilter::OFF)
    };
    let layer = fmt::layer().with_writer(|| &crate::output::STDERR);
    let layer = if is_json {
        layer.json().with_span_list(false).map_event_format(json::WithEventName).boxed()
    } else {
        layer.fmt_fields(text::WithoutEventName).boxed()
    };
    // Those spans may hold content, so no filter lets them into the log.
    let is_log = filter_fn(|metadata| metadata.target() != SPAN_TARGET);
    let layer = layer.with_filter(targets.and(is_log.with_max_level_hint(LevelFilter::TRACE)));
    let subscriber = registry().with(layer);
    #[cfg(feature = "otlp")]
    let (subscriber, otlp) = {
        let otlp = wink_agents::otlp::Otlp::from_env();
        let export =
            otlp.as_ref().ok().and_then(Option::as_ref).map(wink_agents::otlp::Otlp::layer);
        (subscriber.with(export), otlp)
    };
    #[cfg(not(feature = "otlp"))]
    let otlp = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
        .into_iter()
        .find(|name| std::env::var_os(name).is_some())
        .map_or(Ok(()), |name| {
            Err(format!("{name} needs the feature `otlp`, which this build lacks"))
        });
    // This fails only in a program that has set its own subscriber, which then gets the logs.
    _ = tracing::subscriber::set_global_default(subscriber);
    Ok(otlp.inspect_err(|error| warning(error)).ok())
}

/// Whether the standard variable asks for content in spans.
pub(crate) fn wants_span_content() -> bool {
    let value = std::env::var("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    let value = value.unwrap_or_default().to_ascii_lowercase();
    matches!(value.trim(), "true" | "span_only" | "span_and_event")
}

/// As [`error`], for news that asks nothing of anybody.
pub(crate) fn info(message: impl Display) {
    if IS_JSON.load(Relaxed) {
        tracing::info!(event = "cli.info", "{message}");
    } else {
        note(message);
    }
}

/// As [`error`], for what a person must know to go on.
pub(crate) fn advice(message: impl Display) {
    if IS_JSON.load(Relaxed) && tracing::enabled!(tracing::Level::WARN) {
        tracing::warn!(event = "cli.advice", "{message}");
    } else {
        note(message);
    }
}

/// As [`error`], for a warning that no log filter may hide.
pub(crate) fn warning(message: impl Display) {
    if IS_JSON.load(Relaxed) && tracing::enabled!(tracing::Level::WARN) {
        tracing::warn!(event = "cli.warning", "{message}");
    } else {
        note(format_args!("warning: {message}"));
    }
}

/// Reports an error, keeping stderr all JSON if that is what its reader expects.
pub(crate) fn error(message: impl Display) {
    if IS_JSON.load(Relaxed) && tracing::enabled!(tracing::Level::ERROR) {
        tracing::error!(event = "cli.error", "{message}");
    } else {
        note(format_args!("error: {message}"));
    }
}
