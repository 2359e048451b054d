//! Listing, showing and cancelling runs.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::{Map, Value};
use wink_core::RunId;
use wink_launch::json;
use wink_runtime::{Status, StoredRun, Summary, list_runs};

use super::extract::{Id, Object};
use super::{Api, ApiError, Result};
use crate::context::Context;
use crate::jobs::Delivery;

const USUAL_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    limit: Option<String>,
    status: Option<Status>,
    agent: Option<String>,
    before: Option<RunId>,
}

pub(super) async fn list(
    State(api): State<Api>,
    given: Result<Query<Map<String, Value>>, QueryRejection>,
) -> Result<Json<Vec<Summary>>> {
    let given = given.map_err(|error| ApiError::malformed(error.body_text()))?;
    let Filter { limit, status, agent, before } = Object(given.0).parse()?;
    let limit = limit.map_or(Some(USUAL_LIMIT), |text| text.parse().ok());
    let limit = limit.filter(|limit| (1..=MAX_LIMIT).contains(limit)).ok_or_else(|| {
        ApiError::malformed(format!("limit: give a whole number from 1 to {MAX_LIMIT}")).at("limit")
    })?;

    let mut query = wink_journal::Query::default();
    query.limit = Some(limit);
    // The run that a page begins after may be another agent's.
    query.agent = agent.clone().filter(|_| before.is_none());
    // A store lists only from its newest run on, so this looks further back until the page is full.
    loop {
        let listed = list_runs(api.context.store(), query.clone()).await?;
        let is_all = query.limit.is_none_or(|asked| listed.len() < asked as usize);
        let mut runs = listed.into_iter().flatten();
        let missing = before.as_ref().filter(|id| !runs.any(|run| run.id == **id));
        let runs = runs.filter(|run| status.is_none_or(|status| run.status == status));
        let runs = runs.filter(|run| agent.as_ref().is_none_or(|agent| run.agent == *agent));
        let page: Vec<_> = runs.take(limit as usize).collect();
        match missing {
            Some(id) if is_all => return Err(ApiError::no_run(id).at("before")),
            None if is_all || page.len() == limit as usize => return Ok(Json(page)),
            _ => query.limit = query.limit.and_then(|asked| asked.checked_mul(4)),
        }
    }
}

pub(super) async fn show(State(api): State<Api>, Id(id): Id) -> Result<Json<Value>> {
    describe(&api.context, &id).await.map(Json)
}

/// The object of `wink show --json`.
pub(super) async fn describe(context: &Context, id: &RunId) -> Result<Value> {
    // In this order, since a worker stores the run before it removes the request.
    let queued = context.launcher.queued(id, None).await?;
    match (StoredRun::load(context.store(), id).await, queued) {
        (Err(error), Some(queued)) if error.is_not_found() => Ok(json::queued(id, &queued)),
        (run, queued) => Ok(json::run(context.store(), &run?, queued.as_ref()).await?),
    }
}

pub(super) async fn diff(State(api): State<Api>, Id(id): Id) -> Result<impl IntoResponse> {
    let is_queued = api.context.launcher.queued(&id, None).await?.is_some();
    let patch = match StoredRun::load(api.context.store(), &id).await {
        Err(error) if error.is_not_found() && is_queued => Vec::new(),
        run => run?.changes().patch(),
    };
    Ok(([(CONTENT_TYPE, "text/x-diff; charset=utf-8")], patch))
}

pub(super) async fn cancel(State(api): State<Api>, Id(id): Id) -> Result<Json<Summary>> {
    let run = api.context.launcher.cancel(&id).await?;
    Delivery::wake(&api.context, &run).await?;
    Ok(Json(run))
}
