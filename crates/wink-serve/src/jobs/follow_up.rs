//! Going on with a pull request after its review.
//!
//! The comments that a turn was given are labels of its run. So what is due is found by comparing the
//! forge with the store, after each comment and after each delivery. A comment that
//! comes while the agent works is given in its next turn.

use std::collections::{HashMap, HashSet};

use wink_core::RunId;
use wink_delivery::Delivered;
use wink_forge::text::{is_marked, mentions};
use wink_forge::{Comment, PullRequest, Subject};
use wink_mailbox::worker::Request;
use wink_runtime::Status;

use super::runs::{MESSAGE_LABEL, Runs, messages};
use super::{Delivery, Job, JobLabel, Repository, next_turn, wording};
use crate::Result;
use crate::context::Context;
use crate::tasks::Next;

/// The most comments of one turn. The others are left for the next.
const MAX_COMMENTS: usize = 50;

/// Queues the next turn for the pull request of the run `first`, if one is due.
pub(super) async fn follow_up(context: &Context, first: &RunId) -> Result<Next> {
    let Some(runs) = Runs::load(context, first).await? else { return Ok(Next::Done) };
    let Some(label) = JobLabel::of(&runs.latest) else { return Ok(Next::Done) };
    let run = runs.latest.run.summary();
    // A turn that has yet to be delivered will ask again afterwards.
    let Some(delivered) = Delivered::of(&runs.latest.run) else {
        return Delivery::ensure(context, run).await.map(|()| Next::Done);
    };
    for id in [&run.id, &runs.next_id] {
        if let Some(queued) = context.launcher.queued(id, Some(&run.agent)).await? {
            return Ok(if queued.is_dead() { Next::Done } else { Next::Soon });
        }
    }
    if Delivery::is_unfinished(context, run).await? {
        return Ok(Next::Soon);
    }
    let Some((job, pull)) = label.open_pull_request(context).await? else { return Ok(Next::Done) };
    let comments = new_comments(job, job.repository(context)?, pull.number, &runs.given).await?;
    let moved = match &delivered {
        Delivered::BranchMoved { commit, .. } => Some(format!("moved-{commit}")),
        _ => None,
    };
    let due = Due { comments, moved: moved.filter(|id| !runs.given.contains(id)) };
    if due.comments.is_empty() && due.moved.is_none() {
        return Ok(Next::Done);
    }
    if runs.turns >= job.max_turns() {
        let (subject, text) =
            (Subject::PullRequest(pull.number), wording::no_more_turns(runs.turns));
        let name = format!("turns:{}", runs.turns);
        job.deliverer(context, &run.id)?.comment_once(subject, &name, &text).await?;
        return Ok(Next::Done);
    }

    let request = if run.kind.has_conversation() && !run.is_cancelled() {
        due.label(next_turn(context, &runs.latest, due.message(Vec::new())).await?)
    } else {
        let is_unwanted = run.is_cancelled() || Delivery::denial(&runs.latest.run).is_some();
        let is_answer =
            run.status == Status::Completed && !runs.latest.run.changes().changes_files();
        let is_lost =
            !is_unwanted && !is_answer && !matches!(delivered, Delivered::PullRequest { .. });
        Box::pin(successor(context, &runs, label, &pull, due, is_lost)).await?
    };
    tracing::info!(event = "job.following_up", job = job.name, id = %request.id, "following up on a review");
    context.submit(&run.agent, request)?.await?;
    Ok(Next::Done)
}

/// What the next turn is for.
struct Due {
    comments: Vec<Comment>,
    /// The id of a message that says that the branch has moved.
    moved: Option<String>,
}

impl Due {
    fn message(&self, mut data: Vec<String>) -> String {
        let moved = self.moved.as_ref().map(|_| wording::MOVED);
        let instructions = moved.into_iter().chain(self.comments.first().map(|_| wording::ADDRESS));
        data.extend(self.comments.iter().map(wording::comment));
        wording::message(&instructions.collect::<Vec<_>>().join("\n\n"), &data)
    }

    fn label(&self, request: Request) -> Request {
        let ids = self.comments.iter().map(|comment| &comment.id).chain(&self.moved);
        ids.fold(request, |request, id| request.label(format!("{MESSAGE_LABEL}{id}"), true))
    }
}

/// A new run on the branch. If the work of the latest `is_lost`, it gets that, and what was asked of it.
async fn successor(
    context: &Context,
    runs: &Runs,
    label: JobLabel,
    pull: &PullRequest,
    mut due: Due,
    is_lost: bool,
) -> Result<Request> {
    let (job, latest) = (label.job(context)?, &runs.latest.run);
    let repository = job.repository(context)?;
    let mut data = vec![wording::pull_request(pull)];
    if is_lost {
        let patch = latest.changes().patch();
        data.extend((!patch.is_empty()).then(|| wording::unpushed(&patch)));
        let answered = &runs.given - &messages(latest.labels()).collect();
        due.comments = new_comments(job, repository, pull.number, &answered).await?;
    }
    let source = repository.source(&repository.tip(&pull.head_branch).await?).await?;
    let mut request = Request::new(runs.next_id.clone()).workspace(source);
    request.params.clone_from(&job.table.params);
    let denial = Delivery::denial(latest).map(|reason| format!("\n\n{}", wording::denied(reason)));
    request.message = Some(due.message(data) + &denial.unwrap_or_default());
    let (run, subject) = (runs.next_id.clone(), Some(Subject::PullRequest(pull.number)));
    Ok(due.label(JobLabel { run, subject, ..label }.put_on(request)))
}

/// The reviews, and the other comments that mention the job, from people who may start work.
async fn new_comments(
    job: &Job,
    repository: &Repository,
    number: u64,
    given: &HashSet<String>,
) -> Result<Vec<Comment>> {
    let mut all = repository.forge.review_comments(number).await?;
    if let Some(name) = &job.table.mention {
        let others = repository.forge.comments(Subject::PullRequest(number)).await?;
        all.extend(others.into_iter().filter(|comment| mentions(&comment.body, name)));
    }
    let mut seen = given.clone();
    all.retain(|it| {
        !is_marked(&it.body) && !it.body.trim().is_empty() && seen.insert(it.id.clone())
    });

    let (mut is_allowed, mut comments) = (HashMap::new(), Vec::new());
    for comment in all {
        let author = &comment.author;
        if !is_allowed.contains_key(&author.id) {
            let refusal = repository.refusal(author).await?;
            if let Some(reason) = &refusal {
                tracing::warn!(
                    event = "job.comment_ignored",
                    job = job.name,
                    number,
                    reason,
                    "a comment is ignored"
                );
            }
            is_allowed.extend([(author.id, refusal.is_none())]);
        }
        if is_allowed[&author.id] && comments.len() < MAX_COMMENTS {
            comments.push(comment);
        }
    }
    Ok(comments)
}
