//! The serving end of the protocol, which knows nothing of runs.
//!
//! A background task speaks the protocol. It ends when the sender of the offer is dropped, which
//! is all that stopping an endpoint takes.

mod handler;
mod http;
mod stdio;
mod wire;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use wink_core::{Effect, ToolCall, ToolResult, ToolSpec};

use self::handler::{Handler, Offer};

/// Past this many waiting calls, no more input is read.
const MAX_QUEUED_CALLS: usize = 256;

/// How long a client that reads nothing can hold up [`Endpoint::close`].
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// A call's place in the queue. It is taken on arrival, as requests are then handled in any order.
type QueueSlot = oneshot::Receiver<IncomingCall>;

/// Serves MCP, and hands out each `tools/call`. Dropping it stops it.
///
/// Clients are kept waiting until the first [`offer`](Self::offer).
///
/// ```no_run
/// use wink_core::{Effect, ToolResult, ToolSpec};
///
/// # async fn serve() {
/// let mut endpoint = wink_mcp::Endpoint::stdio();
/// let echo = ToolSpec::new("echo", "Repeats its arguments.", serde_json::json!({}));
/// endpoint.offer("Say it again.", [(echo, Effect::ReadOnly)]);
/// while let Some(incoming) = endpoint.next_call().await {
///     let result = ToolResult::ok(&incoming.call().id, incoming.call().arguments.as_str());
///     incoming.answer(result);
/// }
/// endpoint.close().await;
/// # }
/// ```
#[derive(derive_more::Debug)]
#[debug("Endpoint({:?})", self.address)]
pub struct Endpoint {
    offer: watch::Sender<Option<Offer>>,
    queue: mpsc::Receiver<QueueSlot>,
    head: Option<QueueSlot>,
    address: Option<SocketAddr>,
    task: JoinHandle<()>,
}

impl Endpoint {
    /// Serves on this process's stdin and stdout. Nothing else may use them.
    ///
    /// # Panics
    ///
    /// Panics outside a tokio runtime.
    pub fn stdio() -> Self {
        Self::start(None, stdio::serve)
    }

    /// Serves streamable HTTP on `port` of 127.0.0.1, or with 0 on a free one. With a `token`, each
    /// request must bear it. Requests for another host, or from another origin, are refused.
    ///
    /// # Errors
    ///
    /// Fails if the port cannot be had, or the token is not one or more visible ASCII characters.
    pub async fn http(port: u16, token: Option<&str>) -> io::Result<Self> {
        let site = http::HttpListener::bind(port, token).await?;
        Ok(Self::start(Some(site.address), |handler, queue| site.serve(handler, queue)))
    }

    fn start<F>(
        address: Option<SocketAddr>,
        serve: impl FnOnce(Handler, mpsc::Sender<QueueSlot>) -> F,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (offer, offered) = watch::channel(None);
        let (arrivals, queue) = mpsc::channel(MAX_QUEUED_CALLS);
        let task = tokio::spawn(serve(Handler::new(offered), arrivals));
        Self { offer, queue, head: None, address, task }
    }

    /// Where clients reach it, if it serves HTTP.
    pub fn url(&self) -> Option<String> {
        self.address.map(|address| format!("http://{address}{}", http::PATH))
    }

    /// Sets the instructions and the tools. A client hears that the tools have changed just before
    /// its next answer, or at once if it has subscribed.
    pub fn offer(&self, instructions: &str, tools: impl IntoIterator<Item = (ToolSpec, Effect)>) {
        let tools: Vec<_> = tools.into_iter().collect();
        self.offer.send_modify(|offer| {
            let edition =
                offer.as_ref().map_or(0, |old| old.edition + u64::from(old.tools != tools));
            *offer = Some(Offer { instructions: instructions.to_owned(), tools, edition });
        });
    }

    /// The next call, in order of arrival, whether or not its tool is offered. One that its client
    /// has given up is passed over. `None` means that no more can come.
    ///
    /// Dropping the future loses no call.
    pub async fn next_call(&mut self) -> Option<IncomingCall> {
        loop {
            let place = match &mut self.head {
                Some(place) => place,
                head => head.insert(self.queue.recv().await?),
            };
            let incoming = place.await.ok().filter(|incoming| !incoming.reply.is_closed());
            self.head = None;
            if incoming.is_some() {
                return incoming;
            }
        }
    }

    /// Refuses calls from now on. Those that have arrived are still handed out.
    pub fn stop_accepting(&mut self) {
        self.queue.close();
    }

    /// Stops it, and waits until the answers that were given have been sent.
    pub async fn close(self) {
        let Self { offer, queue, head, task, .. } = self;
        drop((offer, queue, head));
        _ = tokio::time::timeout(CLOSE_TIMEOUT, task).await;
    }
}

/// A call that a client waits on. If it is dropped, the client is told that it has no result.
#[derive(Debug)]
#[must_use = "a client waits for the answer"]
pub struct IncomingCall {
    call: ToolCall,
    reply: oneshot::Sender<ToolResult>,
}

impl IncomingCall {
    /// What is asked. No other call to this endpoint has its id.
    pub fn call(&self) -> &ToolCall {
        &self.call
    }

    /// Sends `result`, whatever its `call_id`, unless the client has given up.
    pub fn answer(self, result: ToolResult) {
        _ = self.reply.send(result);
    }
}
