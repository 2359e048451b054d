//! One request and its streamed reply, for any protocol.

use bytes::Bytes;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use wink_core::{ModelEvent, ModelStream, Reply};

use crate::endpoint::Endpoint;
use crate::fault::{Cause, Fault};
use crate::secrets::public_url;
use crate::sse::Framer;
use crate::watchdog::{Timeouts, Watchdog};

const MAX_ERROR_BYTES: usize = 64 << 10;

/// A protocol's reader of one reply. It does no I/O.
pub(crate) trait Decoder: Send + 'static {
    /// Takes the data of one event.
    fn event(&mut self, data: &[u8]) -> Result<(), Fault>;

    /// Takes a whole JSON answer that came in place of a stream.
    fn whole(&mut self, body: &[u8]) -> Result<(), Fault>;

    /// The reply's text so far, which only grows.
    fn text(&self) -> &str;

    /// Whether the server has said that no more events follow.
    fn closed(&self) -> bool;

    /// The reply, if enough of it came to know that nothing is missing.
    fn finish(&mut self) -> Option<Reply>;
}

/// Posts `body` when first polled, and streams what `decoder` makes of the answer.
pub(crate) fn stream<D: Decoder>(
    endpoint: &Endpoint,
    timeouts: Timeouts,
    body: Bytes,
    decoder: D,
) -> ModelStream<'_> {
    let reading = async move {
        let mut watchdog = Watchdog::start(timeouts);
        let response = watchdog.watch(endpoint.post(body)).await?;
        if !response.status().is_success() {
            return Err(rejection(response, watchdog).await);
        }
        let framer = Framer::default();
        let reader = Reader { response, watchdog, framer, decoder, shown: 0, reply: None };
        Ok(stream::try_unfold(Some(Box::new(reader)), async |reader| {
            let Some(mut reader) = reader else { return Ok(None) };
            let event = reader.next().await?;
            let more = matches!(event, ModelEvent::Text(_));
            Ok(Some((event, more.then_some(reader))))
        }))
    };
    reading.try_flatten_stream().map_err(|fault| endpoint.explain(&fault)).boxed()
}

async fn rejection(mut response: Response, mut watchdog: Watchdog) -> Fault {
    let status = response.status();
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let target = header(LOCATION.as_str()).and_then(|target| response.url().join(target).ok());
    if let Some(target) = target.filter(|_| status.is_redirection()) {
        let detail = format!("it redirects to {}, which is not followed", public_url(&target));
        return Fault { detail, ..Fault::status(status.as_u16(), false, b"") };
    }
    let may_retry = header("x-should-retry") != Some("false");

    // The status alone is worth reporting, so a body that breaks off is not a further fault.
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = watchdog.watch(response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    Fault::status(status.as_u16(), may_retry, &body)
}

struct Reader<D> {
    response: Response,
    watchdog: Watchdog,
    framer: Framer,
    decoder: D,
    /// How many bytes of the text have been passed on.
    shown: usize,
    /// The finished reply, held back until the last of its text has been passed on.
    reply: Option<Reply>,
}

impl<D: Decoder> Reader<D> {
    async fn next(&mut self) -> Result<ModelEvent, Fault> {
        loop {
            if let unseen @ 1.. = self.decoder.text().len() - self.shown {
                let text = self.decoder.text()[self.shown..].to_owned();
                self.shown += unseen;
                return Ok(ModelEvent::Text(text));
            }
            if let Some(reply) = self.reply.take() {
                return Ok(ModelEvent::Done(reply));
            }
            // A connection is reused only if its body is read to the end, but that is not worth
            // a long wait.
            if self.decoder.closed() {
                self.watchdog.hurry();
            }
            match self.watchdog.watch(self.response.chunk()).await {
                Ok(Some(chunk)) => {
                    self.framer.push(&chunk, &mut |data| self.decoder.event(data))?;
                }
                Ok(None) => self.reply = Some(self.end(None)?),
                Err(fault) => self.reply = Some(self.end(Some(fault))?),
            }
        }
    }

    /// The reply, once the body has ended or been `broken` off.
    fn end(&mut self, broken: Option<Fault>) -> Result<Reply, Fault> {
        match self.framer.flush(&mut |data| self.decoder.event(data)) {
            // A last event that does not parse was cut short, which the decoder judges below.
            Err(fault) if fault.cause != Cause::Malformed => return Err(fault),
            _ => {}
        }
        if let (Some(body), None) = (self.framer.unframed(), &broken) {
            let kind = self.response.headers().get(CONTENT_TYPE);
            let streamed = kind.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
            if body.starts_with(b"{") {
                self.decoder.whole(body)?;
            } else if !streamed && !body.is_empty() {
                return Err(Fault::foreign(body));
            }
        }
        let cut = || broken.unwrap_or_else(|| Fault::broken("the stream ended too early"));
        self.decoder.finish().ok_or_else(cut)
    }
}
