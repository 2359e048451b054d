//! Sends the spans of runs, model calls and tool calls to an OpenTelemetry collector, as protobuf
//! over HTTP. The standard `OTEL_*` variables configure it.
//!
//! Spans are sent in batches from a thread of their own, so a run never waits for the collector.
//!
//! The spans are `tracing` spans at level `TRACE`, with the target `wink_genai`. Nothing is built
//! for them while no subscriber wants them. `wink_cli::main` sets up this export, unless the
//! program has set its own subscriber.
//!
//! To nest wink's spans in your program's traces, use your own `tracing-opentelemetry` layer
//! instead, and let `wink_genai=trace` through. The finish reasons are then JSON text, because
//! `tracing` has no lists.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry::{InstrumentationScope, StringValue, Value};
use opentelemetry_otlp::{RetryPolicy, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::registry::LookupSpan;
use wink_runtime::SPAN_TARGET;

const BATCH_TIMEOUT: Duration = Duration::from_secs(10);
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);
/// Receivers commonly refuse more than 4 MiB.
const REQUEST_BYTES: usize = 3_000_000;

/// An export of spans. Keep it until the program ends: dropping it sends the last spans, and
/// blocks for at most a second.
#[derive(Debug)]
#[must_use = "dropping it ends the export"]
pub struct Otlp(SdkTracerProvider);

impl Otlp {
    /// Exports to `OTEL_EXPORTER_OTLP_TRACES_ENDPOINT`, or else to `/v1/traces` under
    /// `OTEL_EXPORTER_OTLP_ENDPOINT`. Gives `None` if neither is set, `OTEL_SDK_DISABLED` is `true`
    /// or `OTEL_TRACES_EXPORTER` is `none`.
    ///
    /// # Errors
    ///
    /// Fails if the endpoint is no HTTP URL, gRPC is asked for, or HTTPS cannot be set up.
    pub fn from_env() -> Result<Option<Self>, OtlpError> {
        let is = |name, wanted| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        let is_disabled = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        let Some((name, mut url)) = setting("ENDPOINT").filter(|_| !is_disabled) else {
            return Ok(None);
        };
        if !name.contains("TRACES") {
            let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
            url = format!("{}/v1/traces{query}", base.trim_end_matches('/'));
        }
        if let Some((name, protocol)) = setting("PROTOCOL")
            && protocol.eq_ignore_ascii_case("grpc")
        {
            let remedy = "set it to http/protobuf, and use the collector's HTTP port";
            return Err(OtlpError(format!("{name} asks for gRPC: {remedy}")));
        }
        let client = wink_internal::http::client(&name, &url);
        let inner = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_http_client(client.map_err(|error| OtlpError(error.to_string()))?)
            .with_endpoint(url)
            // Retries would hold up the exit of every command while a collector is down.
            .with_retry_policy(RetryPolicy::disabled())
            .build()
            // The cause is left out, as it quotes the URL, which may hold a key.
            .map_err(|_| OtlpError(format!("{name} is not a usable URL: percent-encode it")))?;
        let exporter = Exporter { inner, is_failing: AtomicBool::new(false) };
        let provider = SdkTracerProvider::builder().with_resource(resource());
        Ok(Some(Self(provider.with_batch_exporter(exporter).build())))
    }

    /// The layer to add to a `tracing` subscriber. It takes wink's spans and nothing else, since
    /// log lines may quote content. Filter other layers one by one, so that it gets them.
    pub fn layer<S>(&self) -> impl Layer<S> + use<S>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        let scope = InstrumentationScope::builder("wink").with_version(env!("CARGO_PKG_VERSION"));
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer_with_scope(scope.build()))
            .with_location(false)
            .with_target(false)
            .with_threads(false)
            .with_tracked_inactivity(false)
            .with_filter(Targets::new().with_target(SPAN_TARGET, Level::TRACE))
    }
}

impl Drop for Otlp {
    fn drop(&mut self) {
        if self.0.shutdown_with_timeout(EXIT_TIMEOUT).is_err() {
            tracing::warn!(
                event = "otlp.flush_timed_out",
                "the OTLP collector is slow to answer, so the last spans may be lost"
            );
        }
    }
}

/// Why spans cannot be exported. The message names the variable and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("cannot export spans: {0}")]
pub struct OtlpError(String);

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The name and value of the variable for traces, or else of that for all signals.
fn setting(suffix: &str) -> Option<(String, String)> {
    ["TRACES_", ""].into_iter().find_map(|signal| {
        let name = format!("OTEL_EXPORTER_OTLP_{signal}{suffix}");
        variable(&name).map(|value| (name, value))
    })
}

/// What the variables say of the service, which is `wink` unless they name it.
fn resource() -> Resource {
    let found = Resource::builder().build();
    let name = found.get(&"service.name".into());
    if name.is_some_and(|name| !name.as_str().starts_with("unknown_service")) {
        return found;
    }
    Resource::builder().with_service_name("wink").build()
}

#[derive(Debug)]
struct Exporter {
    inner: opentelemetry_otlp::SpanExporter,
    is_failing: AtomicBool,
}

impl Exporter {
    /// The batching thread has no runtime, and the program's own may have ended.
    fn send(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| OTelSdkError::InternalFailure(error.to_string()))?;
        let sent = async { tokio::time::timeout(BATCH_TIMEOUT, self.inner.export(batch)).await };
        runtime.block_on(sent).unwrap_or(Err(OTelSdkError::Timeout(BATCH_TIMEOUT)))
    }
}

impl SpanExporter for Exporter {
    fn export(&self, mut batch: Vec<SpanData>) -> impl Future<Output = OTelSdkResult> + Send {
        batch.iter_mut().for_each(restore_list);
        let sent = requests(batch).into_iter().try_for_each(|spans| self.send(spans));
        let was_failing = self.is_failing.swap(sent.is_err(), Ordering::Relaxed);
        if let Err(error) = &sent
            && !was_failing
        {
            let remedy = "check the OTLP endpoint, whose HTTP port is usually 4318, its headers and \
                its certificate";
            tracing::warn!(event = "otlp.export_failed", %error, "spans are being lost: {remedy}");
        }
        // Told of the failure, the SDK would log it again for every batch.
        std::future::ready(Ok(()))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

/// Splits a batch, which the SDK bounds only by its count of spans, by its size.
fn requests(batch: Vec<SpanData>) -> Vec<Vec<SpanData>> {
    let mut requests = Vec::<Vec<_>>::new();
    let mut room = 0;
    for span in batch {
        let sizes =
            span.attributes.iter().map(|it| it.key.as_str().len() + it.value.as_str().len());
        let size: usize = sizes.sum();
        if let Some(request) = requests.last_mut().filter(|_| size <= room) {
            request.push(span);
        } else {
            requests.push(vec![span]);
            room = REQUEST_BYTES;
        }
        room = room.saturating_sub(size);
    }
    requests
}

/// The conventions want a list of finish reasons, which `tracing` can carry only as JSON.
fn restore_list(span: &mut SpanData) {
    for pair in &mut span.attributes {
        if pair.key.as_str() == "gen_ai.response.finish_reasons"
            && let Ok(list) = serde_json::from_str::<Vec<String>>(&pair.value.as_str())
        {
            let list: Vec<StringValue> = list.into_iter().map(Into::into).collect();
            pair.value = Value::Array(list.into());
        }
    }
}
