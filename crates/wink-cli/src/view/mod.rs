//! `wink view`: a page on loopback that shows a store, and changes nothing.

mod catalogue;
mod run;
mod site;
mod step;
mod token;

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
use wink_agents::journal::Store;

use crate::args::{Global, ViewArgs};
use crate::failure::Failure;
use crate::signals::Signals;
use crate::terminal::{self, note};

const USUAL_PORT: u16 = 7465;

struct Viewer {
    global: Global,
}

type Shared = State<Arc<Viewer>>;

/// What a route of the API gives.
struct Answer(Result<Value, Failure>);

pub(crate) async fn serve(args: &ViewArgs, global: &Global) -> Result<(), Failure> {
    let viewer = Viewer { global: global.clone() };
    viewer.store()?;
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match (bind(args.port.unwrap_or(USUAL_PORT)).await, args.port) {
        (Ok(listener), _) => listener,
        (Err(_), None) => bind(0).await?,
        (Err(cause), Some(port)) => {
            return Err(
                format!("cannot listen on port {port} ({cause}): give another --port").into()
            );
        }
    };
    let stop = Signals::catch()?.any();
    let token = token::random()?;
    let url = format!("http://{}/?token={token}", listener.local_addr()?);
    if global.json {
        terminal::json(&json!({"url": url}))?;
    } else {
        terminal::report([url])?;
    }
    if global.is_chatty() {
        note(format_args!("showing {}; Ctrl-C stops", global.store()));
    }
    tokio::select! {
        served = axum::serve(listener, site::around(token::require(&token, api(viewer)))) => Ok(served?),
        () = stop => Ok(()),
    }
}

fn api(viewer: Viewer) -> Router {
    let runs = async |State(v): Shared, Query(filter)| Answer(catalogue::page(&v, &filter).await);
    let run = async |State(v): Shared, Path(id)| Answer(run::outline(&v, &id).await);
    let step = async |State(v): Shared, Path((id, n))| Answer(step::detail(&v, &id, n).await);
    Router::new()
        .route("/api/runs", get(runs))
        .route("/api/runs/{id}", get(run))
        .route("/api/runs/{id}/steps/{step}", get(step))
        .route("/api/evals", get(async |State(v): Shared| Answer(v.reports().await)))
        .route(
            "/api/evals/{id}",
            get(async |State(v): Shared, Path(id)| Answer(v.report(&id).await)),
        )
        .with_state(Arc::new(viewer))
}

impl Viewer {
    /// It is opened for each request, as it may be made, or deleted and made again, at any time.
    fn store(&self) -> Result<Arc<dyn Store>, Failure> {
        self.global.existing_store()
    }

    async fn reports(&self) -> Result<Value, Failure> {
        let store = self.store()?;
        Ok(json!(Report::list(&store).await?))
    }

    async fn report(&self, id: &RunId) -> Result<Value, Failure> {
        let store = self.store()?;
        Ok(json!(Report::load(&store, id).await?))
    }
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
