//! The secret that keeps the machine's other users from reading the runs.
//!
//! It is no cookie, because a browser sends those to every port of a host.

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::map_request_with_state;
use serde::Deserialize;
use wink_agents::Digest;

use crate::Result;

const REFUSAL: &str = "Open the whole address that the viewer printed, with its token.\n";

#[derive(Deserialize)]
struct AccessToken {
    token: String,
}

pub(super) fn random() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| format!("cannot make a token: {cause}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Makes `api` refuse a request that has `token` neither as a bearer token nor in its query.
pub(super) fn require(token: &str, api: Router) -> Router {
    // Digests are compared, so that the time taken says nothing of the token.
    api.route_layer(map_request_with_state(Digest::of(token), admit))
}

async fn admit(
    State(wanted): State<Digest>,
    request: Request,
) -> Result<Request, (StatusCode, &'static str)> {
    let header = request.headers().get(header::AUTHORIZATION);
    let in_header = header.and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    let in_query = Query::<AccessToken>::try_from_uri(request.uri()).ok();
    let given = in_header.or(in_query.as_ref().map(|query| query.token.as_bytes()));
    if given.map(Digest::of) == Some(wanted) {
        Ok(request)
    } else {
        Err((StatusCode::UNAUTHORIZED, REFUSAL))
    }
}
