//! `POST /v1/hooks/REPOSITORY`. A forge waits only seconds, so its event is queued and nothing more.

use std::time::{Duration, SystemTime};

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::extract::{read_body, segment};
use super::{Api, ApiError, Result};
use crate::jobs::JobEvent;

const MAX_BODY_BYTES: usize = 5 << 20;
/// How long after a labelling its webhook may come. A poll finds one whose webhook is later.
const MAX_LATENESS: Duration = Duration::from_mins(1);

pub(super) async fn receive(
    State(api): State<Api>,
    request: Request,
) -> Result<(StatusCode, Json<Value>)> {
    let (mut parts, body) = request.into_parts();
    let name = segment(&mut parts, "repository").await;
    let repository = api.context.repositories.get(&name);
    let Some((repository, secret)) =
        repository.and_then(|it| Some((it, it.webhook_secret.as_ref()?)))
    else {
        let message = "no repository of that name takes webhooks: check its `webhook_secret_env`";
        return Err(ApiError::new(StatusCode::NOT_FOUND, message).at("repository"));
    };
    let body = read_body(body, MAX_BODY_BYTES).await?;
    let header = |name: &str| Some(parts.headers.get(name)?.to_str().ok()?.to_owned());
    let event = repository.forge.read_webhook(secret, header, &body).map_err(|error| {
        let status = if error.is_unauthorized() {
            StatusCode::UNAUTHORIZED
        } else {
            StatusCode::BAD_REQUEST
        };
        ApiError::new(status, error)
    })?;
    // Only what is signed counts, so that a stranger cannot use up the forge's rate.
    api.check_rate(&format!("repository `{name}`"))?;
    let is_queued = match event {
        Some(event) => {
            JobEvent::queue_all(&api.context, &name, &event, SystemTime::now() - MAX_LATENESS)
                .await?
        }
        None => false,
    };
    Ok((
        if is_queued { StatusCode::ACCEPTED } else { StatusCode::OK },
        Json(json!({"queued": is_queued})),
    ))
}
