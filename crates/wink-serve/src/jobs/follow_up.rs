//! Going on with a pull request after its review.
//!
//! The comments that a turn was given are labels of its run. So what is due is found by comparing the
//! forge with the store, after each comment and after each delivery. No comment is given twice, and one
//! that comes while the agent works is given in its next turn.

use std::collections::{HashMap, HashSet};

use wink_core::RunId;
use wink_delivery::Delivered;
use wink_forge::text::{is_marked, mentions};
use wink_forge::{Comment, PullRequest, Subject};
use wink_launch::SavedRun;
use wink_mailbox::worker::Request;
use wink_runtime::Status;

use super::{Job, JobLabel, Repository, wording};
use crate::Result;
use crate::context::Context;
use crate::tasks::Next;

/// The start of the label that says that a run has had the message whose id follows.
pub(crate) const MESSAGE_LABEL: &str = "wink.message:";
/// The most comments of one turn. The others are left for the next.
const MAX_COMMENTS: usize = 50;

/// The runs of one pull request. A run that takes no more messages, such as a flow, is followed by a new
/// one, whose id is that of the first with `.2`, `.3` and so on.
struct Runs {
    latest: SavedRun,
    next_id: RunId,
    /// The ids of the messages that any of them has had.
    given: HashSet<String>,
}

impl Runs {
    async fn load(context: &Context, first: &RunId) -> Result<Option<Self>> {
        let (mut latest, mut id, mut given) = (None, first.clone(), HashSet::new());
        for number in 2_u32.. {
            let Some(saved) = context.launcher.find(&id).await? else { break };
            let labels = saved.run.labels().keys();
            given.extend(labels.filter_map(|it| it.strip_prefix(MESSAGE_LABEL)).map(str::to_owned));
            latest = Some(saved);
            id = format!("{first}.{number}").parse().map_err(std::io::Error::other)?;
        }
        Ok(latest.map(|latest| Self { latest, next_id: id, given }))
    }
}

/// The run that now works on what the run `first` began.
pub(crate) async fn latest_run(context: &Context, first: &RunId) -> Result<RunId> {
    let runs = Runs::load(context, first).await?;
    Ok(runs.map_or_else(|| first.clone(), |runs| runs.latest.run.summary().id.clone()))
}

/// Queues the next turn for the pull request of the run `first`, if one is due.
pub(super) async fn follow_up(context: &Context, first: &RunId) -> Result<Next> {
    let Some(Runs { latest, next_id, given }) = Runs::load(context, first).await? else {
        return Ok(Next::Done);
    };
    // A turn that has yet to be delivered will ask again afterwards.
    let Some((label, delivered)) = JobLabel::of(&latest).zip(Delivered::of(&latest.run)) else {
        return Ok(Next::Done);
    };
    let run = latest.run.summary();
    for id in [&run.id, &next_id] {
        if let Some(queued) = context.launcher.queued(id, Some(&run.agent)).await? {
            return Ok(if queued.is_dead() { Next::Done } else { Next::Soon });
        }
    }
    let Some((job, pull)) = open_pull_request(context, &label).await? else {
        return Ok(Next::Done);
    };
    let repository = job.repository(context)?;
    let comments = new_comments(job, repository, pull.number, &given).await?;
    let moved = match delivered {
        Delivered::BranchMoved { commit, .. } => Some(format!("moved-{commit}")),
        _ => None,
    };
    let moved = moved.filter(|id| !given.contains(id));
    let instructions =
        [(moved.is_some(), wording::MOVED), (!comments.is_empty(), wording::ADDRESS)];
    let instructions: Vec<_> =
        instructions.into_iter().filter_map(|(due, it)| due.then_some(it)).collect();
    if instructions.is_empty() {
        return Ok(Next::Done);
    }

    let instruction = instructions.join("\n\n");
    let mut data: Vec<_> = comments.iter().map(wording::comment).collect();
    let goes_on =
        run.kind.has_conversation() && matches!(run.status, Status::Completed | Status::Failed);
    let request = if goes_on {
        next_turn(context, &latest, wording::message(&instruction, &data)).await?
    } else {
        if moved.is_some() {
            data.insert(0, wording::unpushed(&latest.run.changes().patch()));
        }
        data.insert(0, wording::pull_request(&pull));
        let source = repository.source(&repository.tip(&pull.head_branch).await?).await?;
        let mut request = Request::new(next_id.clone()).workspace(source);
        request.params.clone_from(&job.table.params);
        request.message = Some(wording::message(&instruction, &data));
        let subject = Some(Subject::PullRequest(pull.number));
        JobLabel { run: next_id, subject, ..label }.put_on(request)
    };
    let ids = comments.into_iter().map(|comment| comment.id).chain(moved);
    let request =
        ids.fold(request, |request, id| request.label(format!("{MESSAGE_LABEL}{id}"), true));
    tracing::info!(job = job.name, id = %request.id, "following up on a review");
    context.submit(&run.agent, &request)?.await?;
    Ok(Next::Done)
}

/// A request that gives `saved` one more message. If it has an open pull request, it goes on from the
/// latest commit of that, so that its changes are checked together with any that people have pushed.
pub(crate) async fn next_turn(
    context: &Context,
    saved: &SavedRun,
    message: String,
) -> Result<Request> {
    let mut request = Request::next_turn(&saved.run, &message);
    let Some(label) = JobLabel::of(saved) else { return Ok(request) };
    let Some((job, pull)) = open_pull_request(context, &label).await? else { return Ok(request) };
    let repository = job.repository(context)?;
    let tip = repository.tip(&pull.head_branch).await?;
    let replaced = job.deliverer(context, &request.id)?.catch_up(&request.id, &tip).await?;
    if !replaced.is_empty() {
        request.message = Some(format!("{message}\n\n{}", wording::replaced(&replaced)));
    }
    let label = JobLabel { subject: Some(Subject::PullRequest(pull.number)), ..label };
    Ok(label.put_on(request.workspace(repository.source(&tip).await?)))
}

async fn open_pull_request<'a>(
    context: &'a Context,
    label: &JobLabel,
) -> Result<Option<(&'a Job, PullRequest)>> {
    let Some(target) = &label.target else { return Ok(None) };
    let job = label.job(context)?;
    let pull = job.repository(context)?.forge.find_pull_request(target.branch()).await?;
    Ok(pull.filter(|pull| pull.is_open).map(|pull| (job, pull)))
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
                tracing::warn!(job = job.name, number, reason, "a comment is ignored");
            }
            is_allowed.extend([(author.id, refusal.is_none())]);
        }
        if is_allowed[&author.id] && comments.len() < MAX_COMMENTS {
            comments.push(comment);
        }
    }
    Ok(comments)
}
