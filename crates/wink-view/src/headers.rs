//! The security headers of every response.

use axum::Router;
use axum::http::HeaderValue;
use axum::middleware::map_response;
use axum::response::Response;

/// The page can load only its own files, and cannot turn a string into markup.
const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Adds the headers to the routes of `router`, and to no others that it is merged with.
pub(crate) fn add_to(router: Router) -> Router {
    router.route_layer(map_response(async |mut response: Response| {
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
    }))
}
