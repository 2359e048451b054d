//! Errors as JSON: `{"error": {"code", "message", "field"}}`.

use std::fmt::Display;
use std::time::Duration;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use wink_core::RunId;
use wink_journal::StoreError;
use wink_launch::{LaunchError, OrderError};
use wink_mailbox::MailboxError;
use wink_runtime::ReadError;

use crate::ServeError;

pub(super) struct ApiError {
    status: StatusCode,
    message: String,
    field: Option<String>,
    retry_after: Option<Duration>,
}

impl ApiError {
    pub(super) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), field: None, retry_after: None }
    }

    /// For what cannot be read.
    pub(super) fn malformed(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// For a value that does not fit the agent, the run or the server.
    pub(super) fn unfit(field: &str, message: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message).at(field)
    }

    pub(super) fn conflict(message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub(super) fn no_run(id: &RunId) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no run `{id}`: GET /v1/runs lists them"))
    }

    pub(super) fn at(self, field: impl Display) -> Self {
        Self { field: Some(field.to_string()), ..self }
    }

    pub(super) fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self { status, message, field, retry_after } = self;
        let code = status.canonical_reason().unwrap_or_default().to_lowercase().replace(' ', "_");
        let body = json!({"error": {"code": code, "message": message, "field": field}});
        let mut response = (status, Json(body)).into_response();
        if let Some(wait) = retry_after {
            response.headers_mut().insert(RETRY_AFTER, (wait.as_secs() + 1).into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<ServeError> for ApiError {
    fn from(error: ServeError) -> Self {
        match &error {
            ServeError::Launch(LaunchError::Read(
                ReadError::Store(StoreError::NotFound(id)) | ReadError::NotARun { id, .. },
            )) => Self::no_run(id),
            _ if error.is_transient() => {
                tracing::warn!(event = "api.unavailable", %error, "cannot answer a request now");
                let wait = error.retry_after().unwrap_or_default();
                Self::new(StatusCode::SERVICE_UNAVAILABLE, error).retry_after(wait)
            }
            ServeError::Refused(_) | ServeError::Unknown { .. } => Self::conflict(error),
            _ => {
                tracing::error!(event = "api.request_failed", %error, "cannot answer a request");
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
            }
        }
    }
}

impl From<OrderError> for ApiError {
    fn from(error: OrderError) -> Self {
        Self::unfit(error.field, &error)
    }
}

macro_rules! through_serve {
    ($($error:ty),*) => {$(
        impl From<$error> for ApiError {
            fn from(error: $error) -> Self {
                ServeError::from(error).into()
            }
        }
    )*};
}

through_serve!(LaunchError, MailboxError, ReadError, std::io::Error);
