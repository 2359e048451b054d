//! Streamable HTTP on loopback. There are no sessions, and a reply is plain JSON unless a
//! notification has to come first.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_request_with_state;
use axum::response::IntoResponse;
use rmcp::model::Extensions;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use wink_core::Digest;

use super::QueueSlot;
use super::handler::Handler;

pub(super) const PATH: &str = "/mcp";

/// The same as for a line on stdio.
const MAX_BODY_BYTES: usize = 16 << 20;

pub(super) struct HttpListener {
    listener: TcpListener,
    pub(super) address: SocketAddr,
    /// Digests are compared, so that the time taken says nothing of the token.
    token: Option<Digest>,
}

impl HttpListener {
    pub(super) async fn bind(port: u16, token: Option<&str>) -> io::Result<Self> {
        if token.is_some_and(|text| text.is_empty() || !text.bytes().all(|b| b.is_ascii_graphic()))
        {
            let fault = "the token must be one or more visible ASCII characters, with no spaces";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, fault));
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { address: listener.local_addr()?, listener, token: token.map(Digest::of) })
    }

    pub(super) async fn serve(self, mut handler: Handler, queue: mpsc::Sender<QueueSlot>) {
        let stopped = handler.clone().stopped();
        handler.queue = Some(queue);
        let hosts = ["127.0.0.1", "localhost"];
        let mut config = StreamableHttpServerConfig::default();
        (config.legacy_session_mode, config.json_response) = (false, true);
        config.max_request_body_bytes = MAX_BODY_BYTES;
        config.allowed_hosts = hosts.map(str::to_owned).into();
        config.allowed_origins =
            hosts.map(|host| format!("http://{host}:{}", self.address.port())).into();
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
        let router = Router::new()
            .route_service(PATH, service)
            .layer(axum::middleware::map_request(keep_digits))
            .layer(map_request_with_state(self.token, admit));
        // This retries every error of the listener, and so never fails.
        _ = axum::serve(self.listener, router).with_graceful_shutdown(stopped).await;
    }
}

/// Marks a request whose client cannot read a stream.
#[derive(Clone)]
struct OnlyJson;

pub(super) fn takes_only_json(request: &Extensions) -> bool {
    request.get::<Parts>().is_some_and(|parts| parts.extensions.get::<OnlyJson>().is_some())
}

async fn admit(
    State(token): State<Option<Digest>>,
    mut request: Request,
) -> Result<Request, impl IntoResponse> {
    // It is removed, as the SDK can log what is left.
    let header = request.headers_mut().remove(AUTHORIZATION);
    let presented = header.as_ref().and_then(|value| value.to_str().ok()?.split_once(' '));
    let presented = presented.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if token.is_some() && token != presented.map(|(_, text)| Digest::of(text.trim())) {
        let remedy = "send the header `Authorization: Bearer TOKEN`, with the server's token";
        return Err((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], remedy));
    }
    let names_stream =
        |value: &HeaderValue| value.to_str().is_ok_and(|v| v.contains("event-stream"));
    if !request.headers().get_all(ACCEPT).iter().any(names_stream) {
        // The SDK insists on both.
        let both = HeaderValue::from_static("application/json, text/event-stream");
        request.headers_mut().insert(ACCEPT, both);
        request.extensions_mut().insert(OnlyJson);
    }
    Ok(request)
}

async fn keep_digits(request: Request) -> Result<Request, StatusCode> {
    let (mut head, body) = request.into_parts();
    let body =
        axum::body::to_bytes(body, MAX_BODY_BYTES).await.or(Err(StatusCode::PAYLOAD_TOO_LARGE))?;
    head.headers.remove(axum::http::header::CONTENT_LENGTH);
    Ok(Request::from_parts(head, crate::digits::keep(&body).into()))
}
