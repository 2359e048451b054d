//! Why a route gives nothing, and the response that says so.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use wink_evals::EvalError;
use wink_journal::StoreError;
use wink_launch::LaunchError;
use wink_runtime::ReadError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    /// The path or the query is malformed.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// The store failed, or what it holds cannot be read.
    #[error(transparent)]
    Unreadable(Box<dyn std::error::Error + Send + Sync>),
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, code) = match self {
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, "invalid"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::Unreadable(_) => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        };
        let body = json!({"error": {"code": code, "message": self.to_string()}});
        (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
    }
}

impl From<PathRejection> for Error {
    fn from(rejection: PathRejection) -> Self {
        Self::Invalid(rejection.body_text())
    }
}

impl From<QueryRejection> for Error {
    fn from(rejection: QueryRejection) -> Self {
        Self::Invalid(rejection.body_text())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NotFound(id) => Self::NotFound(format!("there is no run `{id}`")),
            _ => Self::Unreadable(error.into()),
        }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Store(error) => error.into(),
            ReadError::NotARun { .. } => Self::NotFound(error.to_string()),
            _ => Self::Unreadable(error.into()),
        }
    }
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        match error {
            LaunchError::Read(error) => error.into(),
            _ => Self::Unreadable(error.into()),
        }
    }
}

impl From<EvalError> for Error {
    fn from(error: EvalError) -> Self {
        match error {
            EvalError::Store(error) => error.into(),
            // The id is that of something else, or of an eval that has not finished.
            _ => Self::NotFound(error.to_string()),
        }
    }
}

impl From<wink_prompt::BuildError> for Error {
    fn from(error: wink_prompt::BuildError) -> Self {
        Self::Unreadable(error.into())
    }
}

impl From<wink_session::SessionError> for Error {
    fn from(error: wink_session::SessionError) -> Self {
        Self::Unreadable(error.into())
    }
}
