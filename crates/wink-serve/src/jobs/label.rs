//! What a run keeps of the job that started it. Its serde form is permanent.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::RunId;
use wink_delivery::{Delivered, Target};
use wink_forge::{PullRequest, Subject};
use wink_launch::SavedRun;
use wink_mailbox::worker::Request;

use super::{Job, wording};
use crate::config::Deliver;
use crate::context::Context;
use crate::{Result, ServeError};

const NAME: &str = "wink.job";
/// The branch of a pull request is this, and the id of its first run.
pub(super) const BRANCH_PREFIX: &str = "wink/";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JobLabel {
    /// The run that was given this label. A fork has a copy, and is no run of the job.
    pub(super) run: RunId,
    pub(super) job: String,
    /// The URL of the repository, so that a changed job cannot deliver an old run somewhere else.
    pub(super) repository: Option<String>,
    /// Where to say what came of it.
    pub(super) subject: Option<Subject>,
    pub(super) target: Option<Target>,
}

impl JobLabel {
    /// Whoever wrote an imported run does not choose what is pushed.
    pub(crate) fn of(saved: &SavedRun) -> Option<Self> {
        let label = Self::deserialize(saved.run.labels().get(NAME)?).ok()?;
        (label.run == saved.run.summary().id && !saved.is_imported).then_some(label)
    }

    pub(crate) async fn find(context: &Context, id: &RunId) -> Result<Option<Self>> {
        Ok(context.launcher.find(id).await?.as_ref().and_then(Self::of))
    }

    /// That of the request `id`, while it is queued or a dead letter.
    pub(crate) async fn of_request(context: &Context, id: &RunId) -> Result<Option<Self>> {
        let queued = context.launcher.queued(id, None).await?;
        let request = queued.and_then(|it| it.request());
        Ok(request.and_then(|it| Self::deserialize(it.labels.get(NAME)?).ok()))
    }

    /// Says where the run was asked for that its request is a dead letter. The reason is not for the public.
    pub(crate) async fn tell_of_dead_letter(&self, context: &Context) -> Result<()> {
        let (job, run) = (self.job(context)?, &self.run);
        let Some(subject) = self.subject.filter(|_| job.deliver != Deliver::None) else {
            return Ok(());
        };
        let steps = context.launcher.summary(run).await?.map_or(0, |it| it.steps + it.child_steps);
        let name = format!("dead:{run}:{steps}");
        Ok(job
            .deliverer(context, run)?
            .comment_once(subject, &name, &wording::dead_letter(run))
            .await?)
    }

    pub(super) async fn open_pull_request<'a>(
        &self,
        context: &'a Context,
    ) -> Result<Option<(&'a Job, PullRequest)>> {
        let Some(target) = &self.target else { return Ok(None) };
        let job = self.job(context)?;
        let pull = job.repository(context)?.forge.find_pull_request(target.branch()).await?;
        Ok(pull.filter(|pull| pull.is_open).map(|pull| (job, pull)))
    }

    /// Whether `saved` is a job's run whose latest turn has yet to be delivered.
    pub(crate) fn awaits_delivery(context: &Context, saved: &SavedRun) -> bool {
        let job = Self::of(saved).and_then(|label| context.jobs.get(&label.job));
        job.is_some_and(|job| job.deliver != Deliver::None) && Delivered::of(&saved.run).is_none()
    }

    /// Its job, as long as that is still for the same repository.
    pub(super) fn job<'a>(&self, context: &'a Context) -> Result<&'a Job> {
        let job = context.job(&self.job)?;
        let url = job.repository(context).ok().map(|repository| repository.forge.url());
        if url == self.repository.as_deref() {
            return Ok(job);
        }
        let Self { run, job, .. } = self;
        Err(ServeError::Refused(format!(
            "the job `{job}` had another repository when run {run} began"
        )))
    }

    /// The first run of the pull request.
    pub(super) fn first_run(&self) -> Option<RunId> {
        first_run_of(self.target.as_ref()?.branch())
    }

    pub(super) fn put_on(&self, request: Request) -> Request {
        request.label(NAME, json!(self))
    }
}

pub(super) fn first_run_of(branch: &str) -> Option<RunId> {
    branch.strip_prefix(BRANCH_PREFIX)?.parse().ok()
}
