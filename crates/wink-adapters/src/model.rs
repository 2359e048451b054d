//! The public model type, which joins a protocol to an endpoint.

use std::sync::{Arc, Once};
use std::time::SystemTime;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tracing::Span;
use wink_core::{BoxFuture, Model, ModelEvent, ModelStream, Prices, Request};

use crate::attempts::Attempts;
use crate::catalogue::Entry;
use crate::endpoint::Endpoint;
use crate::protocol::Protocol;
use crate::settings::Settings;
use crate::truncation::Watch;
use crate::watchdog::Timeouts;
use crate::window::Window;
use crate::workaround::Workarounds;
use crate::{ConfigError, HttpModelBuilder, Limiter, Retries};

/// The model that a string such as `ollama:qwen3:8b` names, with its server and
/// key from the environment. [`HttpModel::builder`] has more settings.
///
/// # Errors
/// If the prefix is unknown, a variable is unusable, or a vendor's own server has no key.
pub fn model(model: &str) -> Result<HttpModel, ConfigError> {
    HttpModel::builder(model).build()
}

/// A [`Model`] behind an HTTP API. Clones share one pool of connections, one [`Limiter`], and what they
/// have learnt that the server refuses.
///
/// ```
/// let builder = wink_adapters::HttpModel::builder("chat:qwen3").temperature(0.2);
/// let model = builder.base_url("http://127.0.0.1:8080/v1").build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("HttpModel({:?}, {:?})", self.name(), self.base_url())]
pub struct HttpModel(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) protocol: Protocol,
    pub(crate) settings: Settings,
    pub(crate) endpoint: Endpoint,
    pub(crate) timeouts: Timeouts,
    pub(crate) retries: Retries,
    pub(crate) limiter: Limiter,
    pub(crate) truncation: Watch,
    pub(crate) window: Window,
    /// Blank for a model that the catalogue lacks.
    pub(crate) entry: Entry,
    /// Those that a reply has shown to be needed.
    pub(crate) workarounds: Mutex<Workarounds>,
    pub(crate) warned: Once,
}

impl Inner {
    /// Fills in the fields of the runtime's `chat` span that only an adapter knows.
    fn describe(&self, span: &Span, request: Request<'_>) {
        let url = self.endpoint.url();
        let most = self.settings.cap(request, *self.workarounds.lock());
        span.record("server.address", url.host_str())
            .record("server.port", url.port_or_known_default().map(i64::from))
            .record("gen_ai.request.stream", true)
            .record("gen_ai.request.temperature", self.settings.temperature)
            .record("gen_ai.request.max_tokens", most.and_then(|most| i64::try_from(most).ok()));
    }
}

impl HttpModel {
    /// Starts to configure the model that a string such as `ollama:qwen3` names.
    pub fn builder(model: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(model.into())
    }

    /// The base URL in use, without credentials or query, so that it can be stored and shown.
    /// [`HttpModelBuilder::base_url`] takes it back.
    pub fn base_url(&self) -> &str {
        self.0.endpoint.base_url()
    }

    /// A warning, if the [catalogue](crate::catalogue) says that its provider has shut it down. It is
    /// logged at the first request, which is sent all the same.
    pub fn retirement(&self) -> Option<String> {
        let entry = Some(&self.0.entry).filter(|entry| entry.is_retired(SystemTime::now()))?;
        let instead = entry.successor.as_deref().unwrap_or("a current model");
        let (name, day) = (self.name(), entry.retires.as_ref()?);
        Some(format!("{name} was due to be shut down on {day}: use {instead}"))
    }
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.0.settings.name
    }

    fn profile(&self) -> wink_core::Profile {
        self.0.settings.profile
    }

    fn prices(&self) -> Prices {
        self.0.entry.prices
    }

    fn context_tokens(&self) -> BoxFuture<'_, Option<u64>> {
        Box::pin(self.0.window.tokens(&self.0.endpoint))
    }

    fn max_output_tokens(&self) -> Option<u64> {
        let Inner { settings, workarounds, entry, .. } = &*self.0;
        settings
            .extra_cap()
            .or_else(|| settings.usual_cap(*workarounds.lock()))
            .or(entry.max_output)
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let model = &*self.0;
        model.describe(&Span::current(), request);
        model.warned.call_once(|| {
            self.retirement()
                .iter()
                .for_each(|it| tracing::warn!(event = "model.retiring", "{it}"));
        });
        let attempts = match Attempts::new(model, request) {
            Ok(attempts) => attempts,
            Err(fault) => return stream::iter([Err(model.endpoint.explain(&fault))]).boxed(),
        };
        let events = stream::try_unfold(Some(Box::new(attempts)), async |attempts| {
            let Some(mut attempts) = attempts else { return Ok(None) };
            let event = attempts.next().await?;
            let is_last = matches!(event, ModelEvent::Done(_));
            Ok(Some((event, (!is_last).then_some(attempts))))
        });
        events.boxed()
    }
}
