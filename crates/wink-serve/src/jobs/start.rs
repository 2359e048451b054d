//! From a cause to a request. A run's id names its cause, so a repeat of that gives the same run.
//!
//! All that a run is told is read from the forge, and not from a webhook, which may be stale.

use std::time::SystemTime;

use jiff::Timestamp;
use wink_core::RunId;
use wink_delivery::Target;
use wink_forge::text::is_marked;
use wink_forge::{Comment, Subject, User};
use wink_mailbox::worker::Request;
use wink_mailbox::{MailboxError, Source};

use super::follow_up::follow_up;
use super::label::{BRANCH_PREFIX, first_run_of};
use super::{Job, JobEvent, JobLabel, wording};
use crate::config::Deliver;
use crate::context::Context;
use crate::tasks::Next;
use crate::{Result, ServeError};

/// What to [start](crate::Server::run_job) a job for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trigger {
    /// The present time, as a tick of a schedule is.
    Now,
    /// The issue of this number, which must have the job's label from somebody with write access.
    Issue(u64),
    /// The pull request of this number, whose author must have write access. If it is the job's own, its
    /// run goes on with the review comments that it has not had.
    PullRequest(u64),
}

/// What came of a [`Trigger`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Triggered {
    /// This run is queued, or has been before.
    Run(RunId),
    /// Nothing starts, for this reason.
    Ignored(String),
}

pub(super) enum Cause<'a> {
    Tick(Timestamp),
    Label {
        issue: u64,
        label: &'a str,
        /// A labelling before this time is not the one that was told of.
        since: Option<SystemTime>,
    },
    /// With no sender, it is asked for by hand, and each of its commits gives a run.
    Opened {
        number: u64,
        by: Option<&'a User>,
    },
    Mention {
        subject: Subject,
        comment: &'a Comment,
    },
}

/// What a cause asks of a run.
#[derive(Default)]
struct Assignment {
    /// The end of the run's id.
    key: String,
    title: String,
    /// What to do, unless the job says.
    instruction: Option<&'static str>,
    data: Vec<String>,
    subject: Option<Subject>,
    /// The branch and the commit to work on, in place of the base's.
    head: Option<(String, String)>,
}

/// The error is why nothing starts.
type Assigned = Result<Result<Assignment, String>>;

pub(crate) async fn start_by_hand(
    context: &Context,
    job: &Job,
    trigger: Trigger,
) -> Result<Triggered> {
    let refuse = |lack: &str| Err(ServeError::Refused(format!("the job `{}` {lack}", job.name)));
    if let (Trigger::PullRequest(number), Deliver::PullRequest) = (trigger, job.deliver) {
        let pull = job.repository(context)?.forge.pull_request(number).await?;
        if let Some(first) = first_run_of(&pull.head_branch).filter(|_| !pull.is_fork) {
            if JobLabel::find(context, &first).await?.is_none() {
                let remedy = "give the store that it ran in";
                return refuse(&format!(
                    "has no run {first} in this store, to go on with: {remedy}"
                ));
            }
            if let Next::Soon = follow_up(context, &first).await? {
                JobEvent::FollowUp { first: first.clone() }.queue(context).await?;
            }
            return Ok(Triggered::Run(first));
        }
    }
    let cause = match (trigger, &job.table.label) {
        (Trigger::Now, _) if job.deliver == Deliver::Review => {
            return refuse("reviews: name a pull request");
        }
        (Trigger::Now, _) => Cause::Tick(Timestamp::now()),
        (Trigger::Issue(issue), Some(label)) => Cause::Label { issue, label, since: None },
        (Trigger::Issue(_), None) => return refuse("has no `label`, so no issue starts it"),
        (Trigger::PullRequest(number), _) if job.table.pull_requests => {
            Cause::Opened { number, by: None }
        }
        (Trigger::PullRequest(_), _) => {
            return refuse("lacks `pull_requests = true`, so none starts it");
        }
    };
    start(context, job, cause).await
}

pub(super) async fn start(context: &Context, job: &Job, cause: Cause<'_>) -> Result<Triggered> {
    let triggered = match assign(context, job, cause).await? {
        Ok(assignment) => submit(context, job, assignment).await?,
        Err(reason) => Triggered::Ignored(reason),
    };
    if let Triggered::Ignored(reason) = &triggered {
        tracing::info!(event = "job.skipped", job = job.name, reason, "no new run starts");
    }
    Ok(triggered)
}

async fn assign(context: &Context, job: &Job, cause: Cause<'_>) -> Assigned {
    match cause {
        Cause::Tick(at) => {
            let key = at.strftime("%Y%m%dT%H%M%SZ").to_string();
            let title = format!("{}, {}", job.name, at.strftime("%Y-%m-%d"));
            Ok(Ok(Assignment { key, title, ..Assignment::default() }))
        }
        Cause::Label { issue, label, since } => {
            match job.repository(context)?.forge.labelling(issue, label).await? {
                Some(it) if it.at.zip(since).is_some_and(|(at, since)| at < since) => {
                    Ok(Err(format!("issue {issue} has had the label {label:?} for some time")))
                }
                Some(it) => of_issue(context, job, issue, &it.actor, &it.id).await,
                None => Ok(Err(format!("issue {issue} does not have the label {label:?}"))),
            }
        }
        Cause::Opened { number, by } => {
            let assigned = of_pull_request(context, job, number, by, false).await?;
            Ok(assigned.map(|it| match by {
                // It may have had more commits by the time that a poll finds it.
                Some(_) => Assignment { key: format!("{number}-opened"), ..it },
                None => it,
            }))
        }
        Cause::Mention { subject, comment } => {
            let (author, key) = (&comment.author, format!("comment-{}", comment.id));
            let assigned = match subject {
                Subject::Issue(number) => of_issue(context, job, number, author, &key).await?,
                Subject::PullRequest(number) => {
                    of_pull_request(context, job, number, Some(author), true).await?
                }
            };
            Ok(assigned.map(|mut it| {
                it.key = format!("{}-{key}", subject.number());
                if job.deliver != Deliver::Review {
                    it.instruction = Some(wording::ANSWER);
                }
                it.data.push(wording::comment(comment));
                it
            }))
        }
    }
}

async fn of_issue(context: &Context, job: &Job, number: u64, asker: &User, key: &str) -> Assigned {
    let repository = job.repository(context)?;
    if job.deliver == Deliver::Review {
        return Ok(Err(format!("{number} is an issue, and the job reviews pull requests")));
    }
    if let Some(refusal) = repository.refusal(asker).await? {
        return Ok(Err(refusal));
    }
    let issue = repository.forge.issue(number).await?;
    if !issue.is_open {
        return Ok(Err(format!("issue {number} is closed")));
    }
    Ok(Ok(Assignment {
        key: format!("{number}-{key}"),
        instruction: Some(wording::RESOLVE),
        data: vec![wording::issue(&issue)],
        title: issue.title,
        subject: Some(Subject::Issue(number)),
        head: None,
    }))
}

async fn of_pull_request(
    context: &Context,
    job: &Job,
    number: u64,
    asker: Option<&User>,
    is_mention: bool,
) -> Assigned {
    let repository = job.repository(context)?;
    let pull = repository.forge.pull_request(number).await?;
    let is_review = job.deliver == Deliver::Review;
    let is_own = first_run_of(&pull.head_branch).is_some() && is_marked(&pull.body);
    let obstacles = [
        (!pull.is_open, "is closed"),
        (pull.is_fork && !repository.allows_forks, "is from a fork, and `allow_forks` is not set"),
        (
            pull.is_fork && job.deliver == Deliver::PullRequest,
            "is from a fork, which cannot be pushed to",
        ),
        (is_own && !(is_review && is_mention), "is wink's own"),
    ];
    if let Some((_, obstacle)) = obstacles.into_iter().find(|(holds, _)| *holds) {
        return Ok(Err(format!("pull request {number} {obstacle}")));
    }
    if let Some(refusal) = repository.refusal(asker.unwrap_or(&pull.author)).await? {
        return Ok(Err(refusal));
    }
    let diff = repository.forge.pull_request_diff(number).await?;
    Ok(Ok(Assignment {
        key: format!("{number}-{:.12}", pull.head_commit),
        instruction: Some(if is_review { wording::REVIEW } else { wording::IMPROVE }),
        data: vec![wording::pull_request(&pull), wording::diff(&diff)],
        title: format!("Changes for: {}", pull.title),
        subject: Some(Subject::PullRequest(number)),
        head: Some((pull.head_branch, pull.head_commit)),
    }))
}

async fn submit(context: &Context, job: &Job, assignment: Assignment) -> Result<Triggered> {
    let key = assignment.key.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let id: RunId = format!("{}-{key}", job.name).parse().map_err(std::io::Error::other)?;
    // In this order, since a worker stores the run before it removes the request.
    let launcher = &context.launcher;
    if launcher.queued(&id, Some(&job.agent)).await?.is_some()
        || launcher.summary(&id).await?.is_some()
    {
        return Ok(Triggered::Run(id));
    }
    let Assignment { title, instruction, data, subject, head, .. } = assignment;
    let mut request = Request::new(id.clone());
    request.params.clone_from(&job.table.params);
    let instruction = job.table.message.as_deref().or(instruction);
    request.message = instruction.map(|instruction| wording::message(instruction, &data));

    let mut label = JobLabel {
        run: id.clone(),
        job: job.name.clone(),
        repository: None,
        subject,
        target: None,
    };
    if job.table.repository.is_some() {
        let repository = job.repository(context)?;
        let (base, source) = if let Some((branch, commit)) = head {
            (branch, repository.source(&commit).await?)
        } else {
            let base = repository.base().await?;
            let tip = repository.tip(&base).await?;
            (base, Source::git(repository.forge.git_url(), &tip)?)
        };
        request.workspace = Some(source);
        label.repository = Some(repository.forge.url().to_owned());
        if job.deliver == Deliver::PullRequest {
            let branch = format!("{BRANCH_PREFIX}{id}");
            // Its run may have been pruned, or be in the store of another CI job.
            if let Some(pull) = repository.forge.find_pull_request(&branch).await? {
                return Ok(Triggered::Ignored(format!(
                    "it has had its pull request, {}",
                    pull.url
                )));
            }
            let target = Target::new(branch, base, title);
            label.target = Some(subject.into_iter().fold(target, Target::with_subject));
        }
    }
    let request = label.put_on(request);
    match context.submit(&job.agent, request)?.await {
        // Another server has just queued it, on an earlier or a later commit.
        Err(MailboxError::Invalid(_))
            if launcher.queued(&id, Some(&job.agent)).await?.is_some() => {}
        sent => {
            sent?;
            tracing::info!(event = "job.triggered", job = job.name, %id, "triggered");
        }
    }
    Ok(Triggered::Run(id))
}
