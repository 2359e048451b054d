//! `wink view`: a page on loopback that shows a store, and changes nothing.

mod catalogue;
mod changes;
mod checks;
mod optimizations;
mod run;
mod site;
mod step;
mod token;
mod waiting;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use wink_agents::RunId;
use wink_agents::evals::Report;

use crate::Result;
use crate::args::{Global, ViewArgs};
use crate::signals::Signals;

const USUAL_PORT: u16 = 7465;

type Shared = State<Arc<Global>>;

/// What a route of the API gives.
struct Answer(Result<Value>);

pub(crate) async fn serve(args: &ViewArgs, global: &Global) -> Result<()> {
    global.existing_store()?;
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match (bind(args.port.unwrap_or(USUAL_PORT)).await, args.port) {
        (Ok(listener), _) => listener,
        (Err(_), None) => bind(0).await?,
        (Err(cause), Some(port)) => {
            let fault = format!("cannot listen on port {port} ({cause})");
            return Err(format!("{fault}: give another --port").into());
        }
    };
    let stop = Signals::catch()?.any();
    let token = token::random()?;
    let url = format!("http://{}/?token={token}", listener.local_addr()?);
    global.print(&json!({"url": url}), [url])?;
    global.note(format_args!("showing {}; Ctrl-C stops", global.store()));
    tokio::select! {
        served = axum::serve(listener, site::around(token::require(&token, api(global.clone())))) => Ok(served?),
        () = stop => Ok(()),
    }
}

fn api(global: Global) -> Router {
    let runs = async |State(v): Shared, Query(filter)| Answer(catalogue::page(&v, &filter).await);
    let run = async |State(v): Shared, Path(id)| Answer(run::outline(&v, &id).await);
    let step = async |State(v): Shared, Path((id, n))| Answer(step::detail(&v, &id, n).await);
    let changes = async |State(v): Shared, Path(id)| Answer(changes::of_run(&v, &id).await);
    let checks = async |State(v): Shared, Path(id)| Answer(checks::of_run(&v, &id).await);
    Router::new()
        .route("/api/runs", get(runs))
        .route("/api/runs/{id}", get(run))
        .route("/api/runs/{id}/steps/{step}", get(step))
        .route("/api/runs/{id}/changes", get(changes))
        .route("/api/runs/{id}/checks", get(checks))
        .route("/api/evals", get(async |State(v): Shared| Answer(reports(&v).await)))
        .route(
            "/api/evals/{id}",
            get(async |State(v): Shared, Path(id)| Answer(report(&v, &id).await)),
        )
        .route(
            "/api/optimizations",
            get(async |State(v): Shared| Answer(optimizations::all(&v).await)),
        )
        .route(
            "/api/optimizations/{id}",
            get(async |State(v): Shared, Path(id)| Answer(optimizations::one(&v, &id).await)),
        )
        .route(
            "/api/optimizations/{id}/candidates/{at}",
            get(async |State(v): Shared, Path((id, at))| {
                Answer(optimizations::diffs(&v, &id, at).await)
            }),
        )
        .with_state(Arc::new(global))
}

async fn reports(global: &Global) -> Result<Value> {
    Ok(json!(Report::list(&global.existing_store()?).await?))
}

async fn report(global: &Global, id: &RunId) -> Result<Value> {
    Ok(json!(Report::load(&global.existing_store()?, id).await?))
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let (status, body) = match self.0 {
            Ok(value) => (StatusCode::OK, value),
            Err(failure) => (StatusCode::NOT_FOUND, json!({"error": failure.message})),
        };
        (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
    }
}
