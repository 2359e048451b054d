//! Answering each request, on either transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Implementation,
    InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use wink_core::{Effect, ToolCall, ToolResult, ToolSpec};

use super::{IncomingCall, QueueSlot, http, wire};

type Result<T, E = ErrorData> = std::result::Result<T, E>;

const NOT_TAKEN: &str = "The server is shutting down, so this call did not run.";
const NO_RESULT: &str = "The server stopped before this call had a result.";

type Context = RequestContext<RoleServer>;

#[derive(Clone)]
pub(super) struct Offer {
    pub(super) instructions: String,
    pub(super) tools: Vec<(ToolSpec, Effect)>,
    /// How often the tools have changed.
    pub(super) edition: u64,
}

/// What fills a [`QueueSlot`]. It travels with its request, whose extensions must be `Clone`.
#[derive(Clone)]
pub(super) struct SlotSender(Arc<Mutex<Option<oneshot::Sender<IncomingCall>>>>);

impl SlotSender {
    pub(super) fn new() -> (Self, QueueSlot) {
        let (sender, place) = oneshot::channel();
        (Self(Arc::new(Mutex::new(Some(sender)))), place)
    }

    fn fill(&self, incoming: IncomingCall) -> Option<()> {
        self.0.lock().take()?.send(incoming).ok()
    }
}

#[derive(Clone)]
pub(super) struct Handler {
    offer: watch::Receiver<Option<Offer>>,
    /// Where to queue calls that come with no [`SlotSender`].
    pub(super) queue: Option<mpsc::Sender<QueueSlot>>,
    calls: Arc<AtomicU64>,
    /// The latest edition that came with an answer.
    announced: Arc<AtomicU64>,
}

impl Handler {
    pub(super) fn new(offer: watch::Receiver<Option<Offer>>) -> Self {
        Self { offer, queue: None, calls: Arc::default(), announced: Arc::default() }
    }

    /// Completes once the endpoint is closed or dropped.
    pub(super) async fn stopped(mut self) {
        while self.offer.changed().await.is_ok() {}
    }

    async fn offered(&self) -> Result<Offer> {
        let offer = self.offer.clone().wait_for(Option::is_some).await.ok().and_then(|o| o.clone());
        offer.ok_or_else(|| ErrorData::internal_error("the server could not start", None))
    }

    fn edition(&self) -> u64 {
        self.offer.borrow().as_ref().map_or(0, |offer| offer.edition)
    }

    async fn enqueue(&self, incoming: IncomingCall, context: &Context) -> Option<()> {
        if let Some(sender) = context.extensions.get::<SlotSender>() {
            return sender.fill(incoming);
        }
        let (sender, place) = SlotSender::new();
        sender.fill(incoming)?;
        self.queue.as_ref()?.send(place).await.ok()
    }

    /// Clients of the revisions without `initialize` may be sent only what they subscribe to.
    async fn announce(&self, context: &Context) {
        let edition = self.edition();
        if context.protocol_version().is_none_or(|version| version.has_initialize())
            && !http::takes_only_json(&context.extensions)
            && self.announced.fetch_max(edition, Ordering::Relaxed) < edition
        {
            _ = context.peer.notify_tool_list_changed().await;
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let offers = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        let mut info = ServerConfig::new(offers.build())
            .with_server_info(Implementation::new("wink", env!("CARGO_PKG_VERSION")));
        let instructions = self.offer.borrow().as_ref().map(|offer| offer.instructions.clone());
        info.instructions = instructions.filter(|text| !text.is_empty());
        info
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult> {
        self.offered().await?;
        context.peer.set_peer_info(request.clone());
        self.negotiate_initialize(&request)
    }

    async fn discover(&self, _: Context) -> Result<DiscoverResult> {
        self.offered().await?;
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, self.get_info()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult> {
        let tools = self.offered().await?.tools;
        Ok(ListToolsResult::with_all_items(tools.iter().map(wire::tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse> {
        let id = format!("call-{}", self.calls.fetch_add(1, Ordering::Relaxed) + 1);
        let arguments = Value::Object(request.arguments.unwrap_or_default()).to_string();
        let (reply, answer) = oneshot::channel();
        let incoming = IncomingCall { call: ToolCall::new(&id, request.name, arguments), reply };
        let answered = async {
            self.enqueue(incoming, &context).await.ok_or(NOT_TAKEN)?;
            answer.await.or(Err(NO_RESULT))
        };
        let Some(result) = context.ct.run_until_cancelled(answered).await else {
            return Ok(wire::result(&ToolResult::error(id, "The call was cancelled.")).into());
        };
        self.announce(&context).await;
        Ok(wire::result(&result.unwrap_or_else(|why| ToolResult::error(id, why))).into())
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        // The SDK narrows this to the capabilities.
        Some(asked.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<()> {
        let mut offer = self.offer.clone();
        let mut known = self.edition();
        let relay = async {
            while offer.changed().await.is_ok() {
                if std::mem::replace(&mut known, self.edition()) < known {
                    _ = context.sink().notify_tool_list_changed().await;
                }
            }
        };
        context.request_context().ct.run_until_cancelled(relay).await;
        Ok(())
    }
}
