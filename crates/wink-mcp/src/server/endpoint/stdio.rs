//! The standard streams.

use std::io;

use futures_util::FutureExt;
use futures_util::future::Shared;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{DuplexStream, Stdout};
use tokio::sync::mpsc;
use wink_core::BoxFuture;

use super::QueueSlot;
use super::handler::{Handler, SlotSender};

pub(super) async fn serve(handler: Handler, queue: mpsc::Sender<QueueSlot>) {
    let lines =
        AsyncRwTransport::new(crate::digits::keeping(tokio::io::stdin()), tokio::io::stdout());
    let stopped = handler.clone().stopped().boxed().shared();
    match rmcp::serve_server(handler, Ordered { lines, queue: Some(queue), stopped }).await {
        Ok(service) => _ = service.waiting().await,
        Err(error) => tracing::debug!(event = "mcp.session_failed", %error, "no MCP session began"),
    }
}

/// Queues calls in the order of their lines. It also hides the end of input from the SDK, which
/// would give the calls in hand only a few seconds more.
struct Ordered {
    lines: AsyncRwTransport<RoleServer, DuplexStream, Stdout>,
    /// Until the input ends.
    queue: Option<mpsc::Sender<QueueSlot>>,
    stopped: Shared<BoxFuture<'static, ()>>,
}

impl Ordered {
    /// Dropping the future loses no message.
    async fn read(&mut self) -> Option<ClientJsonRpcMessage> {
        let queue = self.queue.as_ref()?;
        // Nothing else sends, so there is still room later. A permit that was kept would stop a
        // closed queue from ending.
        drop(queue.reserve().await);
        let Some(mut message) = self.lines.receive().await else {
            self.queue = None;
            return None;
        };
        if let ClientJsonRpcMessage::Request(request) = &mut message
            && matches!(request.request, ClientRequest::CallToolRequest(_))
        {
            let (sender, place) = SlotSender::new();
            _ = queue.try_send(place);
            request.request.extensions_mut().insert(sender);
        }
        Some(message)
    }
}

impl Transport<RoleServer> for Ordered {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let stopped = self.stopped.clone();
        tokio::select! {
            biased;
            () = stopped => None,
            Some(message) = self.read() => Some(message),
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
