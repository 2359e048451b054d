//! The page's files, and the rules that every request and response is held to.

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header, uri::Authority};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 16] = [
    ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("/style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
    ("/main.js", SCRIPT, include_str!("assets/main.js")),
    ("/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/format.js", SCRIPT, include_str!("assets/format.js")),
    ("/page.js", SCRIPT, include_str!("assets/page.js")),
    ("/runs.js", SCRIPT, include_str!("assets/runs.js")),
    ("/run.js", SCRIPT, include_str!("assets/run.js")),
    ("/step.js", SCRIPT, include_str!("assets/step.js")),
    ("/place.js", SCRIPT, include_str!("assets/place.js")),
    ("/waiting.js", SCRIPT, include_str!("assets/waiting.js")),
    ("/changes.js", SCRIPT, include_str!("assets/changes.js")),
    ("/checks.js", SCRIPT, include_str!("assets/checks.js")),
    ("/evals.js", SCRIPT, include_str!("assets/evals.js")),
    ("/optimizations.js", SCRIPT, include_str!("assets/optimizations.js")),
];
/// The page can load only its own files, and cannot turn a string into markup.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'";

/// The whole site, given its `api`.
pub(super) fn around(api: Router) -> Router {
    let site = FILES.into_iter().fold(api, |site, (path, kind, text)| {
        site.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)))
    });
    site.layer(middleware::from_fn(guard))
}

/// A hostile site can point its own name at loopback, but cannot make a browser send ours.
async fn guard(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).map(HeaderValue::as_bytes);
    let host = host.and_then(|host| Authority::try_from(host).ok());
    let ours = ["127.0.0.1", "localhost", "[::1]"];
    let is_ours = |host: Authority| ours.iter().any(|it| host.host().eq_ignore_ascii_case(it));
    let mut response = if host.is_some_and(is_ours) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open the viewer as 127.0.0.1 or localhost.\n").into_response()
    };
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("cross-origin-resource-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
