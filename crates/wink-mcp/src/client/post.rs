//! Posting a tool call, or a request for the list of tools. The SDK parses a plain JSON answer as it reads
//! it, which rounds long numbers.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};
use rmcp::model::{JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::common::http_header::JSON_MIME_TYPE;
use rmcp::transport::common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_client::StreamableHttpPostResponse;
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError};
use sse_stream::SseStream;

use super::fault::HttpError;
use crate::digits::{self, MAX_MESSAGE_BYTES};

/// Sends `call` in `session`, and gives what the SDK would, but for the digits.
pub(super) async fn send(
    call: RequestBuilder,
    session: Option<&str>,
) -> Result<StreamableHttpPostResponse, HttpError> {
    let call = call.header(ACCEPT, format!("{EVENT_STREAM_MIME_TYPE}, {JSON_MIME_TYPE}"));
    let call = session.iter().fold(call, |call, id| call.header(HEADER_SESSION_ID, *id));
    let response = call.send().await?;
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let [is_stream, is_json] = [EVENT_STREAM_MIME_TYPE, JSON_MIME_TYPE]
        .map(|kind| media_type.is_some_and(|it| it.to_ascii_lowercase().starts_with(kind)));
    match response.status() {
        StatusCode::ACCEPTED | StatusCode::NO_CONTENT => Ok(StreamableHttpPostResponse::Accepted),
        StatusCode::NOT_FOUND if session.is_some() => Err(HttpError::SessionExpired),
        StatusCode::UNAUTHORIZED => {
            Err(HttpError::AuthRequired(AuthRequiredError::new(String::new())))
        }
        StatusCode::FORBIDDEN if response.headers().contains_key(WWW_AUTHENTICATE) => {
            Err(HttpError::InsufficientScope(InsufficientScopeError::new(String::new(), None)))
        }
        status if status.is_success() && is_stream => {
            Ok(StreamableHttpPostResponse::Sse(events(response), None))
        }
        _ if is_json => Ok(StreamableHttpPostResponse::Json(message(response).await?, None)),
        status => Err(no_answer(status)),
    }
}

/// The body is not quoted, since an error page may repeat the URL.
fn no_answer(status: StatusCode) -> HttpError {
    HttpError::UnexpectedServerResponse(format!("HTTP {status}, with no answer in it").into())
}

/// The limit is on each event, since a long call may report its progress without end.
fn events(response: Response) -> BoxedSseResponse {
    let pending = Arc::new(AtomicUsize::new(0));
    let read = Arc::clone(&pending);
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        let fits = read.fetch_add(chunk.len(), Ordering::Relaxed) <= MAX_MESSAGE_BYTES;
        fits.then_some(chunk).ok_or_else(|| io::Error::from(io::ErrorKind::FileTooLarge))
    });
    let events = SseStream::from_bytes_stream(chunks);
    events.inspect_ok(move |_| pending.store(0, Ordering::Relaxed)).boxed()
}

async fn message(mut response: Response) -> Result<ServerJsonRpcMessage, HttpError> {
    let status = response.status();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_MESSAGE_BYTES {
            return Err(HttpError::ResponseBodyTooLarge { max_size: MAX_MESSAGE_BYTES });
        }
    }
    let body = digits::keep(&body);
    let is_answer = |message: &_| match message {
        JsonRpcMessage::Response(_) => status.is_success(),
        other => matches!(other, JsonRpcMessage::Error(_)),
    };
    serde_json::from_slice(&body).ok().filter(is_answer).ok_or_else(|| no_answer(status))
}
