//! The HTTP transport.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, ExponentialBackoff};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpPostResponse,
};

use super::fault::HttpError;
use super::{McpClient, post};
use crate::digits;

type Headers = HashMap<HeaderName, HeaderValue>;

/// The error continues "the server …".
pub(super) fn transport(
    url: &str,
    client: &McpClient,
) -> Result<StreamableHttpClientTransport<Correlating>, String> {
    let http = wink_internal::http::client("its address", url)
        .map_err(|cause| format!("cannot be reached: {cause}"))?;
    let mut headers = Headers::new();
    for (name, value) in &client.headers {
        let (Ok(header), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(format!("cannot be sent the header {name:?}: check its name and value"));
        };
        value.set_sensitive(true);
        headers.insert(header, value);
    }
    // This is for picking up a broken stream of answers. It never sends a call again.
    let mut resuming = ExponentialBackoff::default();
    (resuming.max_times, resuming.base_duration) = (Some(3), Duration::from_millis(200));
    let mut config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers)
        .max_concurrent_requests(256);
    config.retry_config = Arc::new(resuming);
    Ok(StreamableHttpClientTransport::with_client(Correlating(http), config))
}

/// Gives an error the id of the request whose POST it answers. Servers refuse a request before they
/// read its id, and rmcp would drop that error and wait for ever. rmcp's default size limits hold.
#[derive(Clone)]
pub(super) struct Correlating(reqwest::Client);

impl StreamableHttpClient for Correlating {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let id = match &message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let mut response = match &message {
            JsonRpcMessage::Request(it)
                if matches!(
                    it.request,
                    ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_)
                ) =>
            {
                let call = self.0.post(&*uri).headers(headers.into_iter().collect());
                post::send(call.json(&message), session.as_deref()).await?
            }
            _ => self.0.post_message(uri, message, session, token, headers).await?,
        };
        if let StreamableHttpPostResponse::Json(JsonRpcMessage::Error(error), _) = &mut response {
            error.id = id;
        }
        Ok(match response {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(keeping_digits(events), session)
            }
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        self.0.get_stream(uri, session, last_event, token, headers).await.map(keeping_digits)
    }
}

fn keeping_digits(events: BoxedSseResponse) -> BoxedSseResponse {
    Box::pin(events.map_ok(|mut event| {
        event.data =
            event.data.and_then(|data| String::from_utf8(digits::keep(data.as_bytes())).ok());
        event
    }))
}
