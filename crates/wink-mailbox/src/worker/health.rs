//! Liveness, readiness and metrics over HTTP.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use super::gauges::Gauges;
use super::metrics::scrape;

type Loops = Arc<[Arc<Gauges>]>;

pub(super) fn routes(loops: Loops) -> Router {
    Router::new()
        .route("/health/live", get(async || status(true)))
        .route(
            "/health/ready",
            get(async |all: State<Loops>| status(all.iter().all(|g| g.is_ready()))),
        )
        .route("/metrics", get(metrics))
        .with_state(loops)
}

fn status(is_healthy: bool) -> impl IntoResponse {
    let (code, body) = if is_healthy {
        (StatusCode::OK, r#"{"status":"healthy"}"#)
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"unhealthy"}"#)
    };
    (code, [(CONTENT_TYPE, "application/json")], body)
}

async fn metrics(State(loops): State<Loops>) -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], scrape(&loops).await)
}
