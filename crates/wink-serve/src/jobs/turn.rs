//! One more turn for a run.

use std::time::Duration;

use wink_core::Limits;
use wink_delivery::Delivered;
use wink_forge::Subject;
use wink_launch::SavedRun;
use wink_mailbox::worker::Request;
use wink_runtime::Summary;

use super::{Delivery, JobLabel, wording};
use crate::Result;
use crate::context::Context;

/// A request that gives `saved` one more message. A job's run gets its limits afresh. If it has an open pull
/// request, it goes on from the latest commit of that, so that its changes are checked together with any
/// that people have pushed.
pub(crate) async fn next_turn(
    context: &Context,
    saved: &SavedRun,
    message: String,
) -> Result<Request> {
    let mut request = Request::next_turn(&saved.run, &message);
    let Some(mut label) = JobLabel::of(saved) else { return Ok(request) };
    let mut parts = vec![message];
    match (Delivery::denial(&saved.run), Delivered::of(&saved.run)) {
        (Some(reason), _) => parts.push(wording::denied(reason) + wording::UNDO),
        (_, Some(Delivered::Nothing { reason, .. })) => parts.push(wording::undelivered(&reason)),
        _ => {}
    }
    let run = saved.run.summary();
    request.limits = Some(on_top_of(run, context.agent(&run.agent)?.limits.clone()));
    if let Some((job, pull)) = label.open_pull_request(context).await? {
        let repository = job.repository(context)?;
        let tip = repository.tip(&pull.head_branch).await?;
        let replaced = job.deliverer(context, &request.id)?.catch_up(&request.id, &tip).await?;
        parts.extend((!replaced.is_empty()).then(|| wording::replaced(&replaced)));
        request.workspace = Some(repository.source(&tip).await?);
        label.subject = Some(Subject::PullRequest(pull.number));
    }
    request.message = Some(parts.join("\n\n"));
    Ok(label.put_on(request))
}

/// Limits for the whole of `run` that leave it `limits` more.
fn on_top_of(run: &Summary, mut limits: Limits) -> Limits {
    let usage = run.usage + run.estimated_usage;
    let steps = run.steps.saturating_add(run.child_steps);
    limits.max_steps = limits.max_steps.map(|it| it.saturating_add(steps));
    for (limit, spent) in [
        (&mut limits.max_input_tokens, usage.total_input()),
        (&mut limits.max_output_tokens, usage.output_tokens),
        (&mut limits.max_total_tokens, usage.total()),
    ] {
        *limit = limit.map(|it| it.saturating_add(spent));
    }
    limits.max_cost_usd = limits.max_cost_usd.map(|it| it + run.cost_usd.unwrap_or_default());
    let worked = Duration::from_millis(run.working_ms);
    limits.deadline = limits.deadline.map(|it| it.saturating_add(worked));
    limits
}
