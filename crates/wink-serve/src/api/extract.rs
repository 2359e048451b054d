//! Reading a request's path and body, with errors that name the field.

use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::time::timeout;
use wink_core::RunId;
use wink_internal::numbers::check_numbers;
use wink_internal::text::bytes_without_bom;

use super::{ApiError, Result};

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// The run that the path names.
pub(super) struct Id(pub(super) RunId);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let id = segment(parts, "id").await.parse();
        id.map(Self).map_err(|error| ApiError::new(StatusCode::NOT_FOUND, error).at("id"))
    }
}

/// The part of the path that is called `name`. The prefix that the routes are nested in may have others.
pub(super) async fn segment(parts: &mut Parts, name: &str) -> String {
    let all = Path::<Vec<(String, String)>>::from_request_parts(parts, &()).await;
    let named = all.into_iter().flat_map(|all| all.0).rfind(|(key, _)| key == name);
    named.map(|(_, value)| value).unwrap_or_default()
}

/// A body that is a JSON object, whatever its content type says.
pub(super) struct Object(pub(super) Map<String, Value>);

impl<S: Send + Sync> FromRequest<S> for Object {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let bytes = read_body(request.into_body(), MAX_BODY_BYTES).await?;
        let bytes = bytes_without_bom(&bytes);
        let object = serde_json::from_slice(bytes).map_err(|cause| {
            ApiError::malformed(format!("the body is no JSON object in UTF-8: {cause}"))
        })?;
        let exact = check_numbers(&String::from_utf8_lossy(bytes));
        exact.map_err(|error| ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, error))?;
        Ok(Self(object))
    }
}

impl Object {
    pub(super) fn parse<T: DeserializeOwned>(self) -> Result<T> {
        serde_path_to_error::deserialize(Value::Object(self.0)).map_err(|error| {
            let (path, cause) = (error.path().to_string(), error.inner().to_string());
            // The path of a field that is missing is that of its object.
            let missing = cause.strip_prefix("missing field `").and_then(|it| it.strip_suffix('`'));
            let field = missing.unwrap_or(&path);
            ApiError::malformed(format!("{field}: {cause}")).at(field)
        })
    }
}

pub(super) async fn read_body(body: Body, max_bytes: usize) -> Result<Bytes> {
    let read = timeout(BODY_TIMEOUT, to_bytes(body, max_bytes)).await.map_err(|_| {
        ApiError::new(StatusCode::REQUEST_TIMEOUT, format!("send the body within {BODY_TIMEOUT:?}"))
    })?;
    read.map_err(|_| {
        let message =
            format!("the body is over {} MiB: put data in the workspace", max_bytes >> 20);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    })
}
