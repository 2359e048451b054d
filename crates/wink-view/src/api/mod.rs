//! The JSON behind the page. No route changes a run.

mod catalogue;
mod changes;
mod checks;
mod decisions;
mod error;
mod evals;
mod inbox;
mod optimizations;
mod run;
mod spend;
mod step;
mod text;
mod waiting;

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use serde_json::Value;
use wink_core::RunId;

use self::catalogue::Filter;
use self::error::Error;
use self::spend::Period;
use crate::{Viewer, headers};

type Result<T, E = Error> = std::result::Result<T, E>;
type Shared = State<Arc<Viewer>>;
/// The parts of a path. A mistake in them is kept, to be answered in JSON like any other.
type Parts<T = RunId> = Result<Path<T>, PathRejection>;

/// One route of the viewer's [API](Viewer::api).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// Its path, as axum writes it. `{id}` is text; `{step}` and `{at}` are whole numbers.
    pub path: &'static str,
    /// What it gives, in one line.
    pub summary: &'static str,
}

pub(crate) fn routes() -> Vec<Route> {
    handlers().into_iter().map(|(path, summary, _)| Route { path, summary }).collect()
}

pub(crate) fn router(viewer: Viewer) -> Router {
    let add = |router: Router<_>, (path, _, handler)| router.route(path, handler);
    headers::add_to(handlers().into_iter().fold(Router::new(), add).with_state(Arc::new(viewer)))
}

/// Each route's path, summary and handler.
fn handlers() -> [(&'static str, &'static str, MethodRouter<Arc<Viewer>>); 13] {
    [
        (
            "/api/inbox",
            "Every request that waits for a person",
            get(async |v: Shared| json(inbox::all(&v).await)),
        ),
        (
            "/api/runs",
            "A page of the list of runs",
            get(async |v: Shared, filter: Result<Query<Filter>, QueryRejection>| {
                json(catalogue::page(&v, &filter?.0).await)
            }),
        ),
        (
            "/api/runs/{id}",
            "A run, with a line for each step, its decisions and its delivery",
            get(async |v: Shared, id: Parts| json(run::outline(&v, &id?.0).await)),
        ),
        (
            "/api/runs/{id}/steps/{step}",
            "One step's messages and calls, and the state and files that it left",
            get(async |v: Shared, parts: Parts<(RunId, u32)>| {
                let (id, step) = parts?.0;
                json(step::detail(&v, &id, step).await)
            }),
        ),
        (
            "/api/runs/{id}/changes",
            "A run's diff and its deferred calls",
            get(async |v: Shared, id: Parts| json(changes::of_id(&v, &id?.0).await)),
        ),
        (
            "/api/runs/{id}/checks",
            "A run's verifications and its proof",
            get(async |v: Shared, id: Parts| json(checks::of_id(&v, &id?.0).await)),
        ),
        (
            "/api/runs/{id}/result",
            "A run's output, diff and checks together, for approving its delivery",
            get(async |v: Shared, id: Parts| json(inbox::result(&v, &id?.0).await)),
        ),
        (
            "/api/spend",
            "Spend, tokens and outcomes for each agent and day",
            get(async |v: Shared, period: Result<Query<Period>, QueryRejection>| {
                json(spend::report(&v, period?.0).await)
            }),
        ),
        (
            "/api/evals",
            "The reports of all evals",
            get(async |v: Shared| json(evals::all(&v).await)),
        ),
        (
            "/api/evals/{id}",
            "One eval's report, with its samples",
            get(async |v: Shared, id: Parts| json(evals::one(&v, &id?.0).await)),
        ),
        (
            "/api/optimizations",
            "All optimizations",
            get(async |v: Shared| json(optimizations::all(&v).await)),
        ),
        (
            "/api/optimizations/{id}",
            "One optimization, with its candidates",
            get(async |v: Shared, id: Parts| json(optimizations::one(&v, &id?.0).await)),
        ),
        (
            "/api/optimizations/{id}/candidates/{at}",
            "How a candidate differs from its parent and from the original",
            get(async |v: Shared, parts: Parts<(RunId, usize)>| {
                let (id, at) = parts?.0;
                json(optimizations::diffs(&v, &id, at).await)
            }),
        ),
    ]
}

fn json(body: Result<Value>) -> Result<Response> {
    Ok(([(header::CONTENT_TYPE, "application/json")], body?.to_string()).into_response())
}
