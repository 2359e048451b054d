//! What has happened on a forge, and which jobs it concerns.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use wink_core::{RunId, Timestamp};
use wink_forge::text::{is_marked, mentions};
use wink_forge::{Event, Subject};

use super::label::first_run_of;
use super::start::{Cause, start};
use super::{Job, follow_up};
use crate::Result;
use crate::config::Deliver;
use crate::context::Context;
use crate::tasks::{Next, Task};

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum JobEvent {
    /// An event that may start a run of `job`, and that has happened `since` then.
    Trigger { job: String, event: Event, since: Timestamp },
    /// Somebody has written on a pull request, which may be one of ours.
    Comment { repository: String, number: u64 },
    /// The pull request of the run `first` may have comments that no turn has had.
    FollowUp { first: RunId },
}

impl JobEvent {
    /// Queues what `event` in `repository` calls for, and gives whether there is anything. It asks the
    /// forge nothing, so that a webhook is answered at once.
    pub(crate) async fn queue_all(
        context: &Context,
        repository: &str,
        event: &Event,
        since: SystemTime,
    ) -> Result<bool> {
        let jobs =
            context.jobs.values().filter(|it| it.table.repository.as_deref() == Some(repository));
        let triggers = jobs.clone().filter(|job| cause(job, event, since).is_some());
        let mut tasks: Vec<_> = triggers
            .map(|job| Self::Trigger {
                job: job.name.clone(),
                event: event.clone(),
                since: since.into(),
            })
            .collect();
        let number = match event {
            Event::Commented { subject: Subject::PullRequest(number), comment } => {
                Some(*number).filter(|_| !is_marked(&comment.body))
            }
            Event::Reviewed { number, .. } => Some(*number),
            _ => None,
        };
        if jobs.clone().any(|job| job.deliver == Deliver::PullRequest) {
            tasks.extend(
                number.map(|number| Self::Comment { repository: repository.to_owned(), number }),
            );
        }
        for task in &tasks {
            task.queue(context).await?;
        }
        Ok(!tasks.is_empty())
    }

    /// Each gets an id of its own. One that is in hand may have read the forge already, so it cannot
    /// stand for a later one that looks the same.
    pub(super) async fn queue(&self, context: &Context) -> Result<()> {
        let id = format!("event:{}", RunId::random()?);
        context.queues.events.send(self).id(id).await?;
        Ok(())
    }
}

/// How `event` starts `job`, if it does.
fn cause<'a>(job: &'a Job, event: &'a Event, since: SystemTime) -> Option<Cause<'a>> {
    match event {
        Event::Labelled { issue, labels, .. } => {
            let own = job.table.label.as_ref()?.to_lowercase();
            let label = labels.iter().find(|label| label.to_lowercase() == own)?;
            Some(Cause::Label { issue: *issue, label, since: Some(since) })
        }
        Event::PullRequestOpened { number, sender, .. } if job.table.pull_requests => {
            Some(Cause::Opened { number: *number, by: Some(sender) })
        }
        Event::Commented { subject, comment } => {
            let is_asked = mentions(&comment.body, job.table.mention.as_ref()?);
            (is_asked && !is_marked(&comment.body))
                .then_some(Cause::Mention { subject: *subject, comment })
        }
        _ => None,
    }
}

impl Task for JobEvent {
    async fn perform(&self, context: &Context) -> Result<Next> {
        match self {
            Self::Trigger { job, event, since } => {
                let job = context.job(job)?;
                if let Some(cause) =
                    cause(job, event, UNIX_EPOCH + since.since(Timestamp::default()))
                {
                    start(context, job, cause).await?;
                }
                Ok(Next::Done)
            }
            Self::Comment { repository, number } => {
                let pull = context.repository(repository)?.forge.pull_request(*number).await?;
                if let Some(first) = first_run_of(&pull.head_branch).filter(|_| !pull.is_fork) {
                    Self::FollowUp { first }.queue(context).await?;
                }
                Ok(Next::Done)
            }
            Self::FollowUp { first } => follow_up::follow_up(context, first).await,
        }
    }

    fn run(&self) -> Option<&RunId> {
        match self {
            Self::FollowUp { first } => Some(first),
            _ => None,
        }
    }
}
