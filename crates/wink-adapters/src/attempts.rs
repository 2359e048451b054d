//! The tries at one request: again after a wait, or at once in a form that the server takes.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::SemaphorePermit;
use wink_core::{ModelError, ModelErrorKind, ModelEvent, Reply, ReplyPart};
use wink_core::{Request, Retry, StopReason, ToolChoice, Usage};

use crate::exchange::Exchange;
use crate::fault::{Cause, RequestError};
use crate::model::Inner;
use crate::reply::Turn;
use crate::substitute::{Omission, Substitute, is_stale};
use crate::truncation::{self, Watch};
use crate::workaround::Workarounds;
use crate::{Result, ToolUse};

/// A shorter body has too few tokens for some providers to cache.
const CACHED_BYTES: usize = 16 << 10;
/// A shorter body fits in any window.
const SMALL_BYTES: usize = 2 << 10;
/// One silence may be a lost connection. More would keep a run from its fallback for most of an hour.
const MAX_STALLED: u32 = 2;

pub(crate) struct Attempts<'a> {
    model: &'a Inner,
    request: Request<'a>,
    form: Form,
    body: Bytes,
    /// How many have been sent, and how many of those count against the model's retries.
    sent: u32,
    failed: u32,
    waited: Duration,
    /// How many have ended at the idle timeout.
    stalled: u32,
    /// What failed attempts were charged for, which the reply must own up to.
    billed: Usage,
    /// The wait that has been announced and not yet made.
    wait: Option<Duration>,
    open: Option<(Exchange<'a>, Option<SemaphorePermit<'a>>)>,
}

/// How the request that is sent differs from the caller's.
struct Form {
    workarounds: Workarounds,
    substitute: Option<Box<Substitute>>,
    /// Whether the tool choice and the output's schema are left as they were in the turns before, since
    /// providers drop the cached messages if either changes.
    keeps_cache: bool,
}

impl Form {
    fn of<'a>(&'a self, mut request: Request<'a>) -> Request<'a> {
        request.history = self.substitute.as_ref().map_or(request.history, |it| &it.history);
        if self.keeps_cache {
            (request.tool_choice, request.output_schema) = (ToolChoice::Auto, None);
        }
        request
    }
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(model: &'a Inner, request: Request<'a>) -> Result<Self> {
        let settings = &model.settings;
        let form = Form {
            workarounds: *model.workarounds.lock(),
            substitute: Substitute::kept_in(request.history, &settings.name),
            keeps_cache: request.favours_cache
                && settings.has_cache
                && settings.tool_use == ToolUse::Auto,
        };
        let (body, sent, failed, waited, stalled, billed, wait, open) = Default::default();
        let mut attempts =
            Self { model, request, form, body, sent, failed, waited, stalled, billed, wait, open };
        attempts.body = attempts.encode()?;
        if attempts.form.keeps_cache && attempts.body.len() < CACHED_BYTES {
            attempts.form.keeps_cache = false;
            attempts.body = attempts.encode()?;
        }
        Ok(attempts)
    }

    fn encode(&self) -> Result<Bytes> {
        let Inner { protocol, settings, .. } = self.model;
        protocol.encode(settings, self.form.of(self.request), self.form.workarounds)
    }

    pub(crate) async fn next(&mut self) -> Result<ModelEvent, ModelError> {
        let fault = match self.advance().await {
            Ok(event) => return Ok(event),
            Err(fault) => fault,
        };
        let reported = self.open.take().and_then(|(exchange, _)| exchange.usage());
        self.sent += 1;
        self.billed += fault.billed.or(reported).unwrap_or_default();
        let error = self.model.endpoint.explain(&fault).with_usage(self.billed);
        if let Some(how) = self.reform(&fault) {
            let error = error.with_remedy(&format!("Going on {how}."));
            return Ok(ModelEvent::Retrying(Retry::new(self.sent + 1, Duration::ZERO, error)));
        }
        self.failed += 1;
        self.stalled += u32::from(fault.cause == Cause::Silent);
        let deadline = self.request.deadline;
        let wait = self.model.retries.wait(self.failed, self.waited, fault.retry_after, deadline);
        let may_pass = fault.kind == ModelErrorKind::Unavailable || fault.cause == Cause::BadCall;
        let may_retry = may_pass && fault.may_retry && self.stalled < MAX_STALLED;
        let Some(wait) = wait.filter(|_| may_retry) else { return Err(error) };
        if fault.cause == Cause::BadCall && self.failed > 1 {
            self.substitute().remind();
            self.body = self.encode().map_err(|fault| self.model.endpoint.explain(&fault))?;
        }
        if fault.is_overload() {
            self.model.limiter.pause(wait);
        }
        (self.wait, self.waited) = (Some(wait), self.waited.saturating_add(wait));
        Ok(ModelEvent::Retrying(Retry::new(self.sent + 1, wait, error)))
    }

    /// Changes the request so that it avoids `fault`, if that can be done. Says how.
    fn reform(&mut self, fault: &RequestError) -> Option<&'static str> {
        if fault.cause == Cause::UnwantedCall {
            self.form.keeps_cache = false;
            self.body = self.encode().ok()?;
            return Some("with calls forbidden");
        }
        if is_stale(fault) {
            self.change_history(fault).or_else(|| self.work_around(fault))
        } else {
            self.work_around(fault).or_else(|| self.change_history(fault))
        }
    }

    fn work_around(&mut self, fault: &RequestError) -> Option<&'static str> {
        let tried = self.form.workarounds;
        for (workarounds, how) in tried.after(fault) {
            self.form.workarounds = workarounds;
            // The request may not have had what the server speaks of.
            if let Some(body) = self.encode().ok().filter(|body| *body != self.body) {
                self.body = body;
                return Some(how);
            }
        }
        self.form.workarounds = tried;
        None
    }

    fn change_history(&mut self, fault: &RequestError) -> Option<&'static str> {
        let omission = Omission::after(fault, self.form.of(self.request).history)?;
        let how = self.substitute().leave_out(omission);
        self.body = self.encode().ok()?;
        Some(how)
    }

    fn substitute(&mut self) -> &mut Substitute {
        let fresh = || Box::new(Substitute::of(self.request.history, &self.model.settings.name));
        self.form.substitute.get_or_insert_with(fresh)
    }

    async fn advance(&mut self) -> Result<ModelEvent> {
        let Inner { protocol, settings, endpoint, timeouts, limiter, .. } = self.model;
        let (exchange, _) = if let Some(open) = &mut self.open {
            open
        } else {
            if let Some(wait) = self.wait.take() {
                tokio::time::sleep(wait).await;
            }
            if self.model.truncation == Watch::EveryReply {
                Box::pin(self.check_fit()).await?;
            }
            let permit = limiter.admit().await;
            let turn = Turn::new(settings, self.form.of(self.request), self.form.workarounds);
            let exchange =
                Exchange::open(endpoint, *timeouts, self.body.clone(), protocol.decoder(turn));
            self.open.insert((exchange.await?, permit))
        };
        let mut event = exchange.next().await?;
        if let ModelEvent::Done(reply) = &mut event {
            self.check(reply).map_err(|fault| RequestError { billed: reply.usage, ..fault })?;
            self.remember();
            self.redact(reply);
            reply.usage.iter_mut().for_each(|usage| *usage += self.billed);
            reply.failed_usage = self.billed;
        }
        Ok(event)
    }

    /// Keeps for later requests what this one needed.
    fn remember(&mut self) {
        let mut known = self.model.workarounds.lock();
        *known = known.and(self.form.workarounds);
        if let Some(substitute) = self.form.substitute.take() {
            self.request.history.keep_encoded(substitute);
        }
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

    /// Ollama drops no message if there is only one. It cuts that, which its count then shows.
    fn check_fit(&self) -> impl Future<Output = Result<()>> + use<'a> {
        let Inner { settings, endpoint, window, .. } = self.model;
        let request = self.request;
        let may_lose = request.history.messages().len() > 1 && self.body.len() > SMALL_BYTES;
        async move {
            let window = if may_lose { window.known(endpoint).await } else { None };
            window.map_or(Ok(()), |window| {
                truncation::check_fit(&settings.name, request, settings.tools_sent(request), window)
            })
        }
    }

    fn check(&self, reply: &Reply) -> Result<()> {
        if self.form.keeps_cache && reply.calls().next().is_some() {
            let detail = "the model called a tool instead";
            return Err(RequestError::new(ModelErrorKind::BadReply, Cause::UnwantedCall, detail));
        }
        let Inner { settings, truncation, .. } = self.model;
        let Some(usage) = reply.usage else { return Ok(()) };
        let tools = settings.tools_sent(self.request);
        truncation.check(&settings.name, self.request, tools, usage.total_input())
    }
}
