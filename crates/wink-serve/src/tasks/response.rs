//! What follows when a worker has ended a run, or parked it.

use wink_core::RunId;
use wink_mailbox::worker::Response;
use wink_runtime::Status;

use super::{Next, Task, announce};
use crate::Result;
use crate::context::Context;
use crate::jobs::{Delivery, JobLabel};
use crate::notices::Notice;

impl Task for Response {
    async fn perform(&self, context: &Context) -> Result<Next> {
        let run = self.run.as_ref().filter(|_| self.dead_letter.is_none());
        match run {
            None => {
                Notice::of_dead_letter(context, self).send(context).await?;
                if let Some(label) = JobLabel::of_request(context, &self.id).await? {
                    label.tell_of_dead_letter(context).await?;
                }
            }
            Some(run) if run.status == Status::Waiting => announce(context, run).await?,
            // Its notice is sent after the delivery, and tells of that.
            Some(run) if JobLabel::find(context, &run.id).await?.is_some() => {
                Delivery::queue(context, run).await?;
            }
            Some(run) => Notice::of_end(context, run, None).send(context).await?,
        }
        Ok(Next::Done)
    }

    fn run(&self) -> Option<&RunId> {
        Some(&self.id)
    }
}
