//! Refusing a request that is not addressed to loopback by name.
//!
//! A hostile site can point its own name at loopback, but cannot make a browser send ours.

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header, uri::Authority};
use axum::middleware::map_request;

const OURS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// Makes `site` refuse a request with any other `Host`.
pub(super) fn require_loopback(site: Router) -> Router {
    site.layer(map_request(admit))
}

async fn admit(request: Request) -> Result<Request, (StatusCode, &'static str)> {
    let host = request.headers().get(header::HOST).map(HeaderValue::as_bytes);
    let host = host.and_then(|host| Authority::try_from(host).ok());
    if host.is_some_and(|host| OURS.iter().any(|it| host.host().eq_ignore_ascii_case(it))) {
        Ok(request)
    } else {
        Err((StatusCode::FORBIDDEN, "Open the viewer as 127.0.0.1 or localhost.\n"))
    }
}
