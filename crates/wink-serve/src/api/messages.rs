//! `POST /v1/runs/ID/messages`: one more turn for a run that has ended.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::sleep;
use wink_core::RunId;
use wink_launch::{Queued, SavedRun};
use wink_runtime::Status;

use super::extract::{Id, Object};
use super::runs::describe;
use super::{Api, ApiError, Result};
use crate::context::Context;
use crate::jobs::{Delivery, JobLabel, MESSAGE_LABEL, next_turn};

/// A worker keeps the request of a run for a moment after the run's end.
const TRIES: u32 = 40;
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    message: String,
    /// The sender's name for it, so that it can be sent again.
    id: Option<RunId>,
}

pub(super) async fn send(
    State(Api { context, .. }): State<Api>,
    Id(id): Id,
    body: Object,
) -> Result<(StatusCode, Json<Value>)> {
    let Body { message, id: key } = body.parse()?;
    if message.trim().is_empty() {
        return Err(ApiError::unfit("message", "`message` is blank: write something"));
    }
    let label = format!("{MESSAGE_LABEL}api-{}", key.map_or_else(RunId::random, Ok)?);
    let mut status = StatusCode::OK;
    for _ in 0..TRIES {
        let queued = context.launcher.queued(&id, None).await?;
        let saved = match context.launcher.find(&id).await? {
            None if queued.is_some() => return Err(busy(&id)),
            saved => saved.ok_or_else(|| ApiError::no_run(&id))?,
        };
        let waiting = queued.as_ref().and_then(Queued::request);
        // A request for a turn that another message has begun gives nothing.
        let waiting = waiting.filter(|it| it.turn > Some(saved.run.turns()));
        let mut labels = waiting.iter().map(|it| &it.labels).chain([saved.run.labels()]);
        if labels.any(|labels| labels.contains_key(&label)) {
            return Ok((status, Json(describe(&context, &id).await?)));
        }
        if JobLabel::awaits_delivery(&context, &saved) {
            Delivery::ensure(&context, saved.run.summary()).await?;
        }
        check_takes_message(&context, &saved)?;
        match queued {
            Some(queued) if queued.is_dead() => {
                let remedy = format!("send it again with `wink queue retry {id}`");
                return Err(ApiError::conflict(format!("its request is a dead letter: {remedy}")));
            }
            Some(_) => sleep(PAUSE).await,
            None => {
                let request =
                    next_turn(&context, &saved, message.clone()).await?.label(&label, true);
                context.submit(&saved.run.summary().agent, request)?.await?;
                status = StatusCode::ACCEPTED;
            }
        }
    }
    Err(busy(&id))
}

fn check_takes_message(context: &Context, saved: &SavedRun) -> Result<()> {
    let run = saved.run.summary();
    let obstacles = [
        (run.child.is_some(), "is a child: send the message to its parent"),
        (
            !run.kind.has_conversation(),
            "is a flow or makes attempts, so it takes none: submit a new run",
        ),
        (
            saved.is_imported,
            "was imported, so it does not choose what this server runs: use `wink resume`",
        ),
        (run.is_cancelled(), "was cancelled: submit a new run"),
        (!run.pending.is_empty(), "waits for a decision: make that first"),
        (matches!(run.status, Status::Running | Status::Waiting), "is at work: wait for its end"),
        (JobLabel::awaits_delivery(context, saved), "is being delivered: wait for its `delivery`"),
    ];
    if let Some((_, obstacle)) = obstacles.into_iter().find(|(holds, _)| *holds) {
        return Err(ApiError::conflict(format!("run `{}` {obstacle}", run.id)));
    }
    Ok(context.agent(&run.agent).map(drop)?)
}

fn busy(id: &RunId) -> ApiError {
    ApiError::conflict(format!("run `{id}` is queued: wait for its end"))
}
