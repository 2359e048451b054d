//! The page and its files, which are built into the binary.

use axum::Router;
use axum::extract::OriginalUri;
use axum::http::{Uri, header};
use axum::response::{Html, IntoResponse, Redirect};
use axum::routing::get;

use crate::headers;

const INDEX: &str = include_str!("assets/index.html");
const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const FILES: &[(&str, &str, &str)] = &[
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("/style.css", STYLE, include_str!("assets/style.css")),
    ("/inbox.css", STYLE, include_str!("assets/inbox.css")),
    ("/card.js", SCRIPT, include_str!("assets/card.js")),
    ("/changes.js", SCRIPT, include_str!("assets/changes.js")),
    ("/checks.js", SCRIPT, include_str!("assets/checks.js")),
    ("/controls.js", SCRIPT, include_str!("assets/controls.js")),
    ("/decide.js", SCRIPT, include_str!("assets/decide.js")),
    ("/decisions.js", SCRIPT, include_str!("assets/decisions.js")),
    ("/delivery.js", SCRIPT, include_str!("assets/delivery.js")),
    ("/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/evals.js", SCRIPT, include_str!("assets/evals.js")),
    ("/format.js", SCRIPT, include_str!("assets/format.js")),
    ("/http.js", SCRIPT, include_str!("assets/http.js")),
    ("/inbox.js", SCRIPT, include_str!("assets/inbox.js")),
    ("/main.js", SCRIPT, include_str!("assets/main.js")),
    ("/optimizations.js", SCRIPT, include_str!("assets/optimizations.js")),
    ("/page.js", SCRIPT, include_str!("assets/page.js")),
    ("/place.js", SCRIPT, include_str!("assets/place.js")),
    ("/result.js", SCRIPT, include_str!("assets/result.js")),
    ("/run.js", SCRIPT, include_str!("assets/run.js")),
    ("/runs.js", SCRIPT, include_str!("assets/runs.js")),
    ("/session.js", SCRIPT, include_str!("assets/session.js")),
    ("/signin.js", SCRIPT, include_str!("assets/signin.js")),
    ("/spend.js", SCRIPT, include_str!("assets/spend.js")),
    ("/step.js", SCRIPT, include_str!("assets/step.js")),
    ("/waiting.js", SCRIPT, include_str!("assets/waiting.js")),
];

pub(crate) fn router(has_sign_in: bool) -> Router {
    let body = if has_sign_in { "<body data-sign-in>" } else { "<body>" };
    let index = Html(INDEX.replace("<body>", body));
    let named = Router::new().route("/index.html", get(index.clone()));
    let root = async move |OriginalUri(uri)| match redirect(&uri) {
        Some(redirect) => redirect.into_response(),
        None => index.into_response(),
    };
    let site = FILES.iter().fold(named.route("/", get(root)), |site, &(path, kind, text)| {
        site.route(path, get(([(header::CONTENT_TYPE, kind)], text)))
    });
    headers::add_to(site)
}

/// At `/wink`, relative URLs would miss the prefix. axum does not route `/wink/` to a router that is
/// nested there, so the page is opened by its file name.
fn redirect(uri: &Uri) -> Option<Redirect> {
    let last = uri.path().rsplit('/').next().filter(|last| !last.is_empty())?;
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Some(Redirect::temporary(&format!("./{last}/index.html{query}")))
}
