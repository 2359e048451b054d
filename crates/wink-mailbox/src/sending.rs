//! Setting up one message.

use std::time::Duration;

use serde::Serialize;
use wink_core::{BoxFuture, RunId};

use crate::mailbox::Queue;
use crate::{Letter, Mailbox, MailboxError, Result, limits};

type CheckDuplicate = fn(&str, &str) -> Result<()>;

/// A message that is about to be sent. Awaiting it sends it.
#[derive(Debug)]
#[must_use = "nothing is sent until this is awaited"]
pub struct Sending {
    queue: Queue,
    body: Result<String>,
    id: Option<String>,
    delay: Duration,
    reply_to: Option<String>,
    /// Given this body and that of a queued message with the same id, fails if they conflict.
    pub(crate) check_duplicate: Option<CheckDuplicate>,
}

/// A message that its queue has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sent {
    /// Its id.
    pub id: String,
    /// False if the queue had a message of this id already, which it has kept instead.
    pub is_new: bool,
}

impl Sending {
    pub(crate) fn new(queue: Queue, body: &impl Serialize) -> Self {
        Self {
            queue,
            body: limits::body(body),
            id: None,
            delay: Duration::ZERO,
            reply_to: None,
            check_duplicate: None,
        }
    }

    /// Names the message, by the rule for a queue's name. Sending it again then adds nothing until
    /// it is acknowledged. By default it gets a random id.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Keeps it from receivers for this long.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Has [replies](crate::Delivery::reply) go to `mailbox`, which must be of the same broker.
    pub fn reply_to<R>(self, mailbox: &Mailbox<R>) -> Self {
        Self { reply_to: Some(mailbox.name().to_owned()), ..self }
    }

    async fn send(self) -> Result<Sent> {
        let id = match self.id {
            Some(id) => limits::name("the id of a message", &id)?.to_owned(),
            None => RunId::random().map_err(|e| MailboxError::Backend(e.to_string()))?.to_string(),
        };
        let body = self.body?;
        let check = self.check_duplicate.map(|check| (check, body.clone()));
        let mut letter = Letter::new(&*self.queue.name, &id, body);
        (letter.delay, letter.reply_to) = (limits::delay(self.delay)?, self.reply_to);
        letter.capacity = self.queue.capacity;
        let is_new = self.queue.broker.send(letter).await?;
        if let Some((check, body)) = check.filter(|_| !is_new)
            && let Some(queued) = self.queue.broker.find(&self.queue.name, &id).await?
        {
            check(&body, &queued.body)?;
        }
        Ok(Sent { id, is_new })
    }
}

impl IntoFuture for Sending {
    type Output = Result<Sent>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.send())
    }
}
