//! The HTTP API. Every route is listed once, in [`routes`], with the role that it needs.

mod auth;
mod decisions;
mod error;
mod events;
mod extract;
mod feed;
mod hooks;
mod messages;
mod openapi;
mod runs;
mod submit;

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use wink_view::Viewer;

use self::error::ApiError;
use self::feed::Feeds;
use crate::Role;
use crate::context::Context;

type Result<T, E = ApiError> = std::result::Result<T, E>;

/// How many seconds of its rate a token may use at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(5).unwrap();

/// What the handlers share.
#[derive(Clone)]
struct Api {
    context: Arc<Context>,
    feeds: Feeds,
    /// By the name of a token or a repository, so it has only as many keys as those.
    limiter: Arc<DefaultKeyedRateLimiter<String>>,
}

struct Route {
    method: Method,
    path: &'static str,
    /// `None` if it takes no token.
    role: Option<Role>,
    handler: MethodRouter<Api>,
}

fn routes() -> Vec<Route> {
    use Role::{Approver, Operator, Viewer};
    let all = [
        (Method::GET, "/v1/me", Some(Viewer), get(auth::me)),
        (Method::GET, "/v1/runs", Some(Viewer), get(runs::list)),
        (Method::POST, "/v1/runs", Some(Operator), post(submit::submit)),
        (Method::GET, "/v1/runs/{id}", Some(Viewer), get(runs::show)),
        (Method::GET, "/v1/runs/{id}/diff", Some(Viewer), get(runs::diff)),
        (Method::GET, "/v1/runs/{id}/events", Some(Viewer), get(events::follow)),
        (Method::POST, "/v1/runs/{id}/decisions", Some(Approver), post(decisions::decide)),
        (Method::POST, "/v1/runs/{id}/messages", Some(Operator), post(messages::send)),
        (Method::POST, "/v1/runs/{id}/cancel", Some(Operator), post(runs::cancel)),
        (Method::POST, "/v1/hooks/{repository}", None, post(hooks::receive)),
        (Method::GET, "/openapi.json", None, get(async || Json(openapi::description()))),
    ];
    all.into_iter()
        .map(|(method, path, role, handler)| Route { method, path, role, handler })
        .collect()
}

pub(crate) fn router(context: &Arc<Context>, viewer: Viewer, per_second: NonZeroU32) -> Router {
    let quota = Quota::per_second(per_second).allow_burst(per_second.saturating_mul(BURST_SECONDS));
    let limiter = Arc::new(RateLimiter::keyed(quota));
    let api = Api { context: Arc::clone(context), feeds: Feeds::default(), limiter };
    let require = |role| from_fn_with_state((api.clone(), role), auth::require);

    let own =
        routes().into_iter().fold(Router::new(), |router, Route { path, role, handler, .. }| {
            router.route(
                path,
                role.into_iter().fold(handler, |it, role| it.route_layer(require(role))),
            )
        });
    let viewer = viewer.with_sign_in();
    let not_allowed = "that route does not take this method: see /openapi.json";
    own.with_state(api.clone())
        .layer(map_response(never_cached))
        .merge(viewer.api().route_layer(require(Role::Viewer)))
        .merge(viewer.page())
        .method_not_allowed_fallback(async move || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, not_allowed)
        })
        .route(
            "/v1/{*unknown}",
            axum::routing::any(async || {
                ApiError::new(StatusCode::NOT_FOUND, "there is no such route: see /openapi.json")
            }),
        )
}

async fn never_cached(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
