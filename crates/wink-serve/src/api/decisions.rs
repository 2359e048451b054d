//! `POST /v1/runs/ID/decisions`. A decision is for one exact request, and is made once.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;
use wink_core::RunId;
use wink_internal::text::text_of;
use wink_journal::StoreError;
use wink_launch::LaunchError;
use wink_runtime::{DecideError, Decision, ReadError, RecordedDecision, Status, StoredRun};

use super::extract::{Id, Object};
use super::{Api, ApiError, Result};
use crate::Token;
use crate::context::Context;
use crate::jobs::Delivery;
use crate::tasks::forget_expiry;

/// A worker or another decision may hold the run for a moment.
const TRIES: u32 = 60;
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    id: String,
    decision: Verb,
    arguments: Option<serde_json::Map<String, Value>>,
    #[serde(default)]
    always: bool,
    reason: Option<String>,
    answer: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Allow,
    Deny,
    Answer,
}

impl Body {
    /// The decision, and the field that is at fault if it does not fit its request.
    fn decision(self) -> Result<(Decision, &'static str)> {
        let Self { decision: verb, arguments, always, reason, answer, .. } = self;
        let misplaced = [
            ("arguments", arguments.is_some() && (verb != Verb::Allow || always)),
            ("always", always && verb == Verb::Answer),
            ("reason", reason.is_some() && verb != Verb::Deny),
            ("answer", answer.is_some() && verb != Verb::Answer),
        ];
        if let Some((field, _)) = misplaced.into_iter().find(|(_, is_misplaced)| *is_misplaced) {
            return Err(ApiError::unfit(
                field,
                format!("`{field}` has no effect on this decision: leave it out"),
            ));
        }
        Ok(match (verb, arguments, answer) {
            (Verb::Allow, Some(arguments), _) => {
                (Decision::AllowWith(arguments.into()), "arguments")
            }
            (Verb::Allow, ..) => {
                (if always { Decision::AllowTool } else { Decision::Allow }, "decision")
            }
            (Verb::Deny, ..) if always => {
                (Decision::DenyTool(reason.unwrap_or_default()), "always")
            }
            (Verb::Deny, ..) => (Decision::Deny(reason.unwrap_or_default()), "reason"),
            (Verb::Answer, _, Some(answer)) => (Decision::Answer(answer), "answer"),
            (Verb::Answer, ..) => return Err(ApiError::unfit("answer", "give the `answer`")),
        })
    }
}

pub(super) async fn decide(
    State(Api { context, .. }): State<Api>,
    Extension(token): Extension<Token>,
    Id(id): Id,
    body: Object,
) -> Result<Json<Value>> {
    let body: Body = body.parse()?;
    let request = body.id.clone();
    let (decision, field) = body.decision()?;
    let mut tries = 0;
    loop {
        let run = StoredRun::load(context.store(), &id).await?;
        tries += 1;
        if !run.summary().pending.iter().any(|pending| pending.id == request) {
            let is_decided = run.decision_log().iter().any(|it| it.request.id == request);
            // While a run acts on one decision, the requests of its other children are not listed.
            if is_decided || run.summary().status != Status::Running {
                return settled(&run, &request, &decision);
            } else if tries >= TRIES {
                let message = "the run is at work, and takes a decision only when it waits again";
                return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message)
                    .retry_after(PAUSE * TRIES));
            }
            sleep(PAUSE).await;
            continue;
        }
        match record(&context, &id, &request, decision.clone(), &token.name).await {
            Ok(object) => return Ok(Json(object)),
            Err(LaunchError::Decide(error @ DecideError::Unfit(_))) => {
                return Err(ApiError::unfit(field, error));
            }
            Err(LaunchError::Decide(error @ DecideError::IsChild { .. })) => {
                return Err(ApiError::conflict(error));
            }
            Err(LaunchError::Decide(
                DecideError::NothingPending { .. }
                | DecideError::WhichCall { .. }
                | DecideError::Read(ReadError::Store(StoreError::Held(_) | StoreError::Fenced(_))),
            )) if tries < TRIES => sleep(PAUSE).await,
            Err(error) => return Err(error.into()),
        }
    }
}

async fn record(
    context: &Context,
    id: &RunId,
    request: &str,
    decision: Decision,
    by: &str,
) -> Result<Value, LaunchError> {
    let decided = context.launcher.decide_as(id, Some(request), decision, Some(by)).await?;
    // A delivery that is not woken looks again by itself.
    _ = Delivery::wake(context, &decided.run).await;
    forget_expiry(context, id, request).await;
    let mut object = json!(decided.run);
    object["decided"] = json!(decided.call);
    Ok(object)
}

/// The answer for a request that does not wait: the same decision again is no error.
fn settled(run: &StoredRun, request: &str, decision: &Decision) -> Result<Json<Value>> {
    let Some(earlier) = run.decision_log().iter().rfind(|it| it.request.id == request) else {
        let message = "no request with that id waits: read the run's `pending` again";
        return Err(ApiError::conflict(message).at("id"));
    };
    if !is_same(earlier, decision) {
        let by = earlier.by.as_ref().map(|name| format!(", by {name}")).unwrap_or_default();
        return Err(
            ApiError::conflict(format!("that was decided otherwise already{by}")).at("decision")
        );
    }
    let mut object = json!(run.summary());
    object["decided"] = json!(earlier.request);
    Ok(Json(object))
}

fn is_same(earlier: &RecordedDecision, decision: &Decision) -> bool {
    match (&earlier.decision, decision, &earlier.request.question) {
        (Decision::Deny(_), Decision::Deny(_), _)
        | (Decision::DenyTool(_), Decision::DenyTool(_), _) => true,
        // An answer is recorded as its question read it.
        (Decision::Answer(recorded), Decision::Answer(given), Some(question)) => {
            question.read(&text_of(given)).is_ok_and(|read| read == *recorded)
        }
        (recorded, given, _) => recorded == given,
    }
}
