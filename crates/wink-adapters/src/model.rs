//! The public model type, which joins a protocol to an endpoint and tries until it has a reply.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::sync::SemaphorePermit;
use tracing::Span;
use wink_core::{Model, ModelError, ModelErrorKind, ModelEvent, ModelStream, Reply, ReplyPart};
use wink_core::{Request, Retry, StopReason, Usage};

use crate::endpoint::Endpoint;
use crate::exchange::Exchange;
use crate::fault::RequestError;
use crate::media::WithoutMedia;
use crate::protocol::Protocol;
use crate::reply::Turn;
use crate::settings::Settings;
use crate::truncation::Watch;
use crate::watchdog::Timeouts;
use crate::{ConfigError, HttpModelBuilder, Limiter, Result, Retries};

/// The model that a string such as `openai:gpt-5` or `ollama:qwen3:8b` names, with its server and
/// key from the environment. [`HttpModel::builder`] has more settings.
///
/// # Errors
/// If the prefix is unknown, a variable is unusable, or a vendor's own server has no key.
pub fn model(model: &str) -> Result<HttpModel, ConfigError> {
    HttpModel::builder(model).build()
}

/// A [`Model`] behind an HTTP API. Clones share one pool of connections and one [`Limiter`].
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
}

impl Inner {
    fn encode(&self, request: Request<'_>, substitute: Option<&WithoutMedia>) -> Result<Bytes> {
        let mut sent = request;
        sent.history = substitute.map_or(request.history, |it| &it.history);
        self.protocol.encode(&self.settings, sent)
    }

    /// Fills in the fields of the runtime's `chat` span that only an adapter knows.
    fn describe(&self, span: &Span) {
        let url = self.endpoint.url();
        let most = self.settings.max_output_tokens;
        span.record("server.address", url.host_str())
            .record("server.port", url.port_or_known_default().map(i64::from))
            .record("gen_ai.request.stream", true)
            .record("gen_ai.request.temperature", self.settings.temperature)
            .record("gen_ai.request.max_tokens", most.and_then(|most| i64::try_from(most).ok()));
    }
}

impl HttpModel {
    /// Starts to configure the model that a string such as `openai:gpt-5` names.
    pub fn builder(model: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(model.into())
    }

    /// The base URL in use, without credentials or query, so that it can be stored and shown.
    /// [`HttpModelBuilder::base_url`] takes it back.
    pub fn base_url(&self) -> &str {
        self.0.endpoint.base_url()
    }
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.0.settings.name
    }

    fn profile(&self) -> wink_core::Profile {
        self.0.settings.profile
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let model = &*self.0;
        model.describe(&Span::current());
        let substitute = WithoutMedia::kept_in(request.history, self.name());
        let body = match model.encode(request, substitute.as_deref()) {
            Ok(body) => body,
            Err(fault) => return stream::iter([Err(model.endpoint.explain(&fault))]).boxed(),
        };
        let (failed, waited, billed, wait, open) = Default::default();
        let attempts =
            Attempts { model, request, substitute, body, failed, waited, billed, wait, open };
        let events = stream::try_unfold(Some(Box::new(attempts)), async |attempts| {
            let Some(mut attempts) = attempts else { return Ok(None) };
            let event = attempts.next().await?;
            let is_last = matches!(event, ModelEvent::Done(_));
            Ok(Some((event, (!is_last).then_some(attempts))))
        });
        events.boxed()
    }
}

/// The tries at one request.
struct Attempts<'a> {
    model: &'a Inner,
    request: Request<'a>,
    substitute: Option<Box<WithoutMedia>>,
    body: Bytes,
    failed: u32,
    waited: Duration,
    /// What failed attempts were charged for, which the reply must own up to.
    billed: Usage,
    /// The wait that has been announced and not yet made.
    wait: Option<Duration>,
    open: Option<(Exchange<'a>, Option<SemaphorePermit<'a>>)>,
}

impl Attempts<'_> {
    async fn next(&mut self) -> Result<ModelEvent, ModelError> {
        let fault = match self.advance().await {
            Ok(event) => return Ok(event),
            Err(fault) => fault,
        };
        let reported = self.open.take().and_then(|(exchange, _)| exchange.usage());
        self.failed += 1;
        self.billed += fault.billed.or(reported).unwrap_or_default();
        let error = self.model.endpoint.explain(&fault).with_usage(self.billed);
        if self.drop_media(&fault) {
            return Ok(ModelEvent::Retrying(Retry::new(self.failed + 1, Duration::ZERO, error)));
        }
        let deadline = self.request.deadline;
        let wait = self.model.retries.wait(self.failed, self.waited, fault.retry_after, deadline);
        let Some(wait) = wait.filter(|_| fault.kind == ModelErrorKind::Unavailable) else {
            return Err(error);
        };
        if fault.is_overload() {
            self.model.limiter.pause(wait);
        }
        (self.wait, self.waited) = (Some(wait), self.waited.saturating_add(wait));
        Ok(ModelEvent::Retrying(Retry::new(self.failed + 1, wait, error)))
    }

    /// Whether the next try goes without media that may have caused `fault`.
    fn drop_media(&mut self, fault: &RequestError) -> bool {
        let sent = self.substitute.as_ref().map_or(self.request.history, |it| &it.history);
        let Some(substitute) = WithoutMedia::after(fault, &self.model.settings.name, sent) else {
            return false;
        };
        let Ok(body) = self.model.encode(self.request, Some(&substitute)) else { return false };
        (self.substitute, self.body) = (Some(substitute), body);
        true
    }

    async fn advance(&mut self) -> Result<ModelEvent> {
        let Inner { protocol, settings, endpoint, timeouts, limiter, .. } = self.model;
        let (exchange, _) = if let Some(open) = &mut self.open {
            open
        } else {
            if let Some(wait) = self.wait.take() {
                tokio::time::sleep(wait).await;
            }
            let permit = limiter.admit().await;
            let decoder = protocol.decoder(Turn::new(settings, self.request));
            let exchange = Exchange::open(endpoint, *timeouts, self.body.clone(), decoder).await?;
            self.open.insert((exchange, permit))
        };
        let mut event = exchange.next().await?;
        if let ModelEvent::Done(reply) = &mut event {
            self.check_prompt_was_whole(reply)?;
            if let Some(substitute) = self.substitute.take() {
                self.request.history.keep_encoded(substitute);
            }
            self.redact(reply);
            reply.usage.iter_mut().for_each(|usage| *usage += self.billed);
            reply.failed_usage = self.billed;
        }
        Ok(event)
    }

    /// A refusal or an odd stop reason becomes an error message, and may be a gateway's words.
    fn redact(&self, reply: &mut Reply) {
        let endpoint = &self.model.endpoint;
        match &mut reply.stop {
            StopReason::Other(reason) => *reason = endpoint.redact(reason),
            StopReason::Refused => {}
            _ => return,
        }
        for part in &mut reply.parts {
            if let ReplyPart::Text(text) = part {
                *text = endpoint.redact(text);
            }
        }
    }

    fn check_prompt_was_whole(&self, reply: &Reply) -> Result<()> {
        let Inner { settings, truncation, .. } = self.model;
        let Some(usage) = reply.usage else { return Ok(()) };
        let tools = settings.tools_sent(self.request);
        let checked = truncation.check(&settings.name, self.request, tools, usage.total_input());
        checked.map_err(|fault| RequestError { billed: Some(usage), ..fault })
    }
}
