//! Who is asking, whether they may, and how often.

use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use axum::{Extension, Json};
use governor::clock::Clock;

use super::{Api, ApiError, Result};
use crate::{Role, Token};

/// Lets a request through if its token has `role` or a higher one, and gives the handler that token.
pub(super) async fn require(
    State((api, role)): State<(Api, Role)>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    // Whoever asks is not known yet, and is told nothing of the store.
    let token = api.context.tokens.check(bearer(request.headers())).await.map_err(|error| {
        tracing::error!(event = "api.tokens_unreadable", %error, "cannot read the tokens");
        ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "cannot check tokens now: see the server's log",
        )
    })?;
    let token = token.ok_or_else(|| {
        let remedy = "send `Authorization: Bearer TOKEN`, with a token from `wink token create`";
        ApiError::new(
            StatusCode::UNAUTHORIZED,
            format!("the token is missing or not valid: {remedy}"),
        )
    })?;
    api.check_rate(&format!("token `{}`", token.name))?;
    if token.role < role {
        let message =
            format!("this needs the role {role}, and `{}` has {}", token.name, token.role);
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    request.extensions_mut().insert(token);
    Ok(next.run(request).await)
}

/// The secret that a request carries, or nothing.
pub(super) fn bearer(headers: &HeaderMap) -> &str {
    let value = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    value.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |it| it.1.trim())
}

pub(super) async fn me(Extension(token): Extension<Token>) -> Json<Token> {
    Json(token)
}

impl Api {
    /// Counts a request of `sender`.
    pub(super) fn check_rate(&self, sender: &String) -> Result<()> {
        self.limiter.check_key(sender).map_err(|until| {
            let message =
                format!("the {sender} is over its rate: wait, or raise `requests_per_second`");
            let wait = until.wait_time_from(self.limiter.clock().now());
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, message).retry_after(wait)
        })
    }
}
