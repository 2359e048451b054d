//! Failures of the protocol and its transports, in plain words. None repeats a URL, which may hold
//! a key.

use std::error::Error;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

const CLOSED: &str = "the connection closed";
const TOO_LARGE: &str = "its answer is larger than 16 MiB";

pub(super) fn at_start(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => in_transport(error),
        ClientInitializeError::ConnectionClosed(_) => CLOSED.to_owned(),
        ClientInitializeError::ResponseTooLarge { .. } => TOO_LARGE.to_owned(),
        other => other.to_string(),
    }
}

/// Whether the server answered the handshake with an error, and not one about its token.
pub(super) fn is_refusal(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::JsonRpcError(_) => true,
        ClientInitializeError::TransportError { error, .. } => {
            match error.error.downcast_ref::<HttpError>() {
                Some(HttpError::Client(cause)) => cause.is_status(),
                cause => matches!(cause, Some(HttpError::UnexpectedServerResponse(_))),
            }
        }
        _ => false,
    }
}

pub(super) fn in_request(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("{} (error {})", error.message, error.code.0),
        ServiceError::TransportSend(error) => in_transport(error),
        ServiceError::TransportClosed => CLOSED.to_owned(),
        ServiceError::ResponseTooLarge { .. } => TOO_LARGE.to_owned(),
        other => other.to_string(),
    }
}

/// Whether the request is known not to have reached a tool.
pub(super) fn is_undelivered(error: &ServiceError) -> bool {
    let ServiceError::TransportSend(error) = error else { return false };
    match error.error.downcast_ref::<HttpError>() {
        Some(HttpError::Client(cause)) => cause.is_connect(),
        Some(HttpError::AuthRequired(_) | HttpError::InsufficientScope(_)) => true,
        _ => false,
    }
}

fn in_transport(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<HttpError>() {
        Some(HttpError::Client(cause)) => {
            let causes = std::iter::successors(cause.source(), |&cause| cause.source());
            let root = causes.last().map(ToString::to_string);
            let status = cause.status().map(|status| format!("HTTP {status}"));
            root.or(status).unwrap_or_else(|| "the request failed".to_owned())
        }
        Some(HttpError::AuthRequired(_)) => "it wants a valid token (HTTP 401)".to_owned(),
        Some(HttpError::InsufficientScope(_)) => "the token lacks a scope (HTTP 403)".to_owned(),
        Some(HttpError::ResponseBodyTooLarge { .. }) => TOO_LARGE.to_owned(),
        Some(HttpError::UnexpectedServerResponse(text)) => text.to_string(),
        Some(other) => other.to_string(),
        None => CLOSED.to_owned(),
    }
}
