//! Telling people that a run waits, has failed or has completed.
//!
//! A notice is queued for each channel, and tried until it arrives. After a crash it may arrive twice,
//! with the same id.

mod channel;
mod slack;

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_core::{Digest, RunId, Timestamp};
use wink_delivery::Delivered;
use wink_forge::ForgeError;
use wink_mailbox::worker::Response;
use wink_runtime::{Pending, PendingKind, Status, Summary};

pub(crate) use self::channel::Channel;
use crate::config::NoticeEvent;
use crate::context::{Context, unknown};
use crate::jobs::{APPROVAL, shortened};
use crate::tasks::{Next, Task};
use crate::{Result, ServeError};

const MAX_REASON_BYTES: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Notice {
    /// The same whenever it is made for the same occasion.
    id: String,
    event: NoticeEvent,
    /// As RFC 3339 writes it.
    timestamp: String,
    run: Option<RunId>,
    /// One line for a person.
    text: String,
    url: Option<String>,
    /// More fields of the payload's `data`.
    details: Value,
}

impl Notice {
    pub(crate) fn of_request(context: &Context, run: &Summary, request: &Pending) -> Self {
        let need = match (request.kind, request.tool.as_str()) {
            (PendingKind::Question, _) => "an answer".to_owned(),
            (_, APPROVAL) => "approval of its delivery".to_owned(),
            (_, tool) => format!("approval of a call of {}", shortened(tool, 64)),
        };
        let text = format!("Run {} of {} waits for {need}.", run.id, run.agent);
        let mut notice = Self::new(NoticeEvent::Waiting, Some(&run.id), &request.id, text);
        notice.url = context.link("inbox");
        notice.details = details(run);
        notice.details["request"] =
            json!({"id": request.id, "kind": request.kind, "tool": request.tool});
        notice
    }

    pub(crate) fn of_end(context: &Context, run: &Summary, delivered: Option<&Delivered>) -> Self {
        let event = if run.status == Status::Completed {
            NoticeEvent::Completed
        } else {
            NoticeEvent::Failed
        };
        let reason = run.error.as_ref().map(|error| error.message.clone());
        let reason = reason.or(delivered.map(ToString::to_string));
        let ending = reason.map_or(".".to_owned(), |it| format!(": {}", first_line(&it)));
        let text = format!("Run {} of {} {}{ending}", run.id, run.agent, run.status);
        let occasion = format!("{} {}", run.status, run.updated_at.as_millis());
        let mut notice = Self::new(event, Some(&run.id), &occasion, text);
        notice.url = context.run_link(&run.id);
        notice.details = details(run);
        notice.details["delivery"] = json!(delivered);
        notice
    }

    pub(crate) fn of_dead_letter(context: &Context, response: &Response) -> Self {
        let Response { id, run, dead_letter, .. } = response;
        let reason = first_line(dead_letter.as_deref().unwrap_or_default());
        let text = format!("Request {id} is a dead letter: {reason}");
        let mut notice = Self::new(NoticeEvent::Failed, Some(id), &reason, text);
        notice.url = run.as_ref().and_then(|_| context.run_link(id));
        notice.details = run.as_ref().map_or_else(|| json!({}), details);
        notice.details["dead_letter"] = json!(id);
        notice
    }

    /// For a trigger or a delivery that was given up. `task` is the id of its message.
    pub(crate) fn of_dead_task(
        context: &Context,
        run: Option<&RunId>,
        task: &str,
        error: &ServeError,
    ) -> Self {
        let reason = error.to_string();
        let text = format!("Task {task} is a dead letter: {}", first_line(&reason));
        let mut notice = Self::new(NoticeEvent::Failed, run, &reason, text);
        notice.url = run.and_then(|id| context.run_link(id));
        notice.details["dead_letter"] = json!(task);
        notice
    }

    pub(crate) fn of_failed_poll(repository: &str, since: Timestamp, error: &ForgeError) -> Self {
        let reason = first_line(&error.to_string());
        let text = format!(
            "The repository {repository} cannot be read, so nothing there starts a run: {reason}"
        );
        Self::new(NoticeEvent::Failed, None, &format!("{repository} {}", since.as_millis()), text)
    }

    fn new(event: NoticeEvent, run: Option<&RunId>, occasion: &str, text: String) -> Self {
        let id = format!("msg_{:.32}", Digest::of_json(json!([event, run, occasion])));
        let now = jiff::Timestamp::try_from(SystemTime::now()).unwrap_or_default();
        let timestamp = format!("{now:.3}");
        Self { id, event, timestamp, run: run.cloned(), text, url: None, details: json!({}) }
    }

    /// Queues it for each channel that wants it.
    pub(crate) async fn send(self, context: &Context) -> Result<()> {
        for (name, _) in context.channels.iter().filter(|(_, it)| it.wants(self.event)) {
            let outgoing = Outgoing { channel: name.clone(), notice: self.clone() };
            context.queues.notices.send(&outgoing).id(format!("{name}:{}", self.id)).await?;
        }
        Ok(())
    }

    /// The payload that Standard Webhooks advises, and that a command gets too.
    fn payload(&self) -> Value {
        let mut data = json!({"run": self.run, "text": self.text, "url": self.url});
        for (name, value) in self.details.as_object().into_iter().flatten() {
            data[name] = value.clone();
        }
        let kind = format!("run.{}", self.event);
        json!({"id": self.id, "type": kind, "timestamp": self.timestamp, "data": data})
    }
}

/// Later lines may quote what a check has printed.
fn first_line(reason: &str) -> String {
    shortened(reason.lines().next().unwrap_or_default(), MAX_REASON_BYTES).into_owned()
}

/// No output and no arguments, since a notice goes to places that may not read runs.
fn details(run: &Summary) -> Value {
    let error =
        run.error.as_ref().filter(|_| run.status != Status::Waiting).map(|error| error.kind);
    json!({"agent": run.agent, "status": run.status, "error": error, "cost_usd": run.cost_usd})
}

/// A notice on its way to one channel.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outgoing {
    channel: String,
    notice: Notice,
}

impl Task for Outgoing {
    const IS_REPORTED: bool = false;

    async fn perform(&self, context: &Context) -> Result<Next> {
        let name = &self.channel;
        let channel = context.channels.get(name);
        let channel = channel.ok_or_else(|| unknown("notice", name, &context.channels))?;
        let sent = channel.send(&self.notice).await;
        sent.map(|()| Next::Done).map_err(|cause| ServeError::Notice { name: name.clone(), cause })
    }

    fn run(&self) -> Option<&RunId> {
        self.notice.run.as_ref()
    }
}
