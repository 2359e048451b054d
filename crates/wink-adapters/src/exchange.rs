//! One request and its streamed reply, for any protocol.

use bytes::Bytes;
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use wink_core::{ModelEvent, Reply, Usage};
use wink_internal::surrogates::mend;

use crate::Result;
use crate::endpoint::Endpoint;
use crate::fault::{Cause, RequestError};
use crate::retry::asked_wait;
use crate::secrets::public_url;
use crate::sse::{Framer, shallow};
use crate::watchdog::{Timeouts, Watchdog};

const MAX_ERROR_BYTES: usize = 64 << 10;

/// A protocol's reader of one reply. It does no I/O.
pub(crate) trait Decoder: Send {
    /// Takes the data of one event.
    fn event(&mut self, data: &[u8]) -> Result<()>;

    /// Takes a whole JSON answer that came in place of a stream.
    fn whole(&mut self, body: &[u8]) -> Result<()>;

    /// The reply's text so far, which only grows.
    fn text(&self) -> &str;

    /// Whether the server has said that no more events follow.
    fn closed(&self) -> bool;

    /// The tokens that the server has reported so far, which it bills even if the reply then fails.
    fn usage(&self) -> Option<Usage>;

    /// Why the reply is unusable, if the server said so and then went on.
    fn failure(&mut self) -> Option<RequestError> {
        None
    }

    /// The reply, if enough of it came to know that nothing is missing.
    fn finish(&mut self) -> Option<Reply>;
}

async fn rejection(mut response: Response, mut watchdog: Watchdog) -> RequestError {
    let status = response.status();
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let target = header(LOCATION.as_str()).and_then(|target| response.url().join(target).ok());
    if let Some(target) = target.filter(|_| status.is_redirection()) {
        let detail = format!("it redirects to {}, which is not followed", public_url(&target));
        return RequestError { detail, ..RequestError::status(status.as_u16(), b"") };
    }
    let retry_after = asked_wait(response.headers());
    let may_retry = header("x-should-retry") != Some("false");

    // The status alone is worth reporting, so a body that breaks off is not a further fault.
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = watchdog.watch(response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    let fault = RequestError::status(status.as_u16(), &body);
    RequestError { retry_after: retry_after.or(fault.retry_after), may_retry, ..fault }
}

/// A request that the server has accepted, and is answering.
pub(crate) struct Exchange<'a> {
    response: Response,
    watchdog: Watchdog,
    reading: ReplyReader<'a>,
    /// How many bytes of the text have been passed on.
    shown: usize,
    /// The finished reply, held back until the last of its text has been passed on.
    reply: Option<Reply>,
}

impl<'a> Exchange<'a> {
    pub(crate) async fn open(
        endpoint: &Endpoint,
        timeouts: Timeouts,
        body: Bytes,
        decoder: Box<dyn Decoder + 'a>,
    ) -> Result<Self> {
        let mut watchdog = Watchdog::start(timeouts);
        let response = watchdog.watch(endpoint.post(body)).await?;
        if !response.status().is_success() {
            return Err(Box::pin(rejection(response, watchdog)).await);
        }
        Ok(Self { response, watchdog, reading: ReplyReader::new(decoder), shown: 0, reply: None })
    }

    pub(crate) fn usage(&self) -> Option<Usage> {
        self.reading.decoder.usage()
    }

    pub(crate) async fn next(&mut self) -> Result<ModelEvent> {
        loop {
            // Text that came only in whole items is passed on at the end.
            let whole = self.reply.as_ref().filter(|_| self.shown == 0).map(Reply::text);
            let text = whole.as_deref().unwrap_or(self.reading.decoder.text());
            if let Some(unseen) = text.get(self.shown..).filter(|unseen| !unseen.is_empty()) {
                self.shown = text.len();
                return Ok(ModelEvent::Text(unseen.to_owned()));
            }
            if let Some(reply) = self.reply.take() {
                return Ok(ModelEvent::Done(reply));
            }
            // A connection is reused only if its body is read to the end, but that is not worth
            // a long wait.
            if self.reading.decoder.closed() {
                self.watchdog.hurry();
            }
            match self.watchdog.watch(self.response.chunk()).await {
                Ok(Some(chunk)) => self.reading.push(&chunk)?,
                ended => {
                    let kind = self.response.headers().get(CONTENT_TYPE);
                    let is_stream =
                        kind.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
                    self.reply = Some(self.reading.end(ended.err(), is_stream)?);
                }
            }
        }
    }
}

/// From the bytes of a body to a reply.
pub(crate) struct ReplyReader<'a> {
    framer: Framer,
    decoder: Box<dyn Decoder + 'a>,
}

impl<'a> ReplyReader<'a> {
    pub(crate) fn new(decoder: Box<dyn Decoder + 'a>) -> Self {
        Self { framer: Framer::default(), decoder }
    }

    pub(crate) fn push(&mut self, chunk: &[u8]) -> Result<()> {
        self.framer.push(chunk, &mut |data| self.decoder.event(&mend(data)))
    }

    /// The reply, once the body has ended or been `broken` off.
    pub(crate) fn end(&mut self, broken: Option<RequestError>, is_stream: bool) -> Result<Reply> {
        match self.framer.flush(&mut |data| self.decoder.event(&mend(data))) {
            // A last event that does not parse was cut short, which the decoder judges below.
            Err(fault) if fault.cause != Cause::Malformed => return Err(fault),
            _ => {}
        }
        if let (Some(body), None) = (self.framer.unframed(), &broken) {
            if body.starts_with(b"{") {
                self.decoder.whole(shallow(&mend(body))?)?;
            } else if !is_stream && !body.is_empty() {
                return Err(RequestError::foreign(body));
            }
        }
        if let Some(fault) = self.decoder.failure() {
            return Err(fault);
        }
        let cut = || broken.unwrap_or_else(|| RequestError::broken("the stream ended too early"));
        self.decoder.finish().ok_or_else(cut)
    }
}
