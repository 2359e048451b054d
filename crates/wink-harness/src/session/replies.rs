//! Turning a program's actions into replies.

use wink_core::{Message, ModelEvent, Opaque, Reply, ReplyPart, StopReason};
use wink_runtime::TurnInput;

use super::state::{VendorSession, Waiting};
use crate::Result;
use crate::protocol::{Action, Event};

/// After so many requests with no action, a step is reported all the same, so that limits can stop a
/// model whose calls the program answers by itself. Two can come between ordinary actions.
const UNSEEN_REQUESTS: u32 = 3;

impl VendorSession {
    /// Notes what `event` says and spends, and gives it back.
    pub(super) fn observe(&mut self, event: Event) -> Event {
        match &event {
            Event::Text(more) => self.said.push_str(more),
            Event::Retrying(_) => self.said.clear(),
            Event::Said(text) => self.said.clone_from(text),
            Event::Requested => self.requests += 1,
            Event::Spent(more) => *self.spent.get_or_insert_default() += *more,
            _ => {}
        }
        event
    }

    pub(super) async fn next_event(&mut self, input: &TurnInput<'_>) -> Result<ModelEvent> {
        loop {
            let link = self.connection()?;
            let event = match link.deferred.pop_front() {
                Some(deferred) => Event::Action(deferred),
                None => link.next().await?,
            };
            match self.observe(event) {
                Event::Text(more) => return Ok(ModelEvent::Text(more)),
                Event::Retrying(retry) => return Ok(ModelEvent::Retrying(retry)),
                Event::Requested if self.requests >= UNSEEN_REQUESTS => {
                    let said = std::mem::take(&mut self.said);
                    let reply = self.finish(None, StopReason::Paused)?;
                    (self.said, self.waiting) = (said, Some(Waiting::Working));
                    return Ok(ModelEvent::Done(reply));
                }
                Event::Action(action) => {
                    if let Some(reply) = self.reply(action, input)? {
                        return Ok(ModelEvent::Done(reply));
                    }
                }
                _ => {}
            }
        }
    }

    /// The reply that stands for an action, unless the action can be answered here.
    fn reply(&mut self, action: Action, input: &TurnInput<'_>) -> Result<Option<Reply>> {
        let (mut call, waiting) = match action {
            Action::Ended(_) if self.must_deliver => {
                let prompt = self.take_undelivered().into_iter().collect();
                self.said.clear();
                self.connection()?.prompt(&prompt);
                return Ok(None);
            }
            Action::Ended(stop) => return self.finish(None, stop).map(Some),
            Action::Call(call, answer) => (call, Waiting::Call(answer)),
            Action::Permission(request) => {
                let root = self.connection()?.folders.files().to_string_lossy();
                (request.to_call(&root), Waiting::Permission(request))
            }
        };
        self.waiting = Some(waiting);
        if let Some(earlier) = self.repeats.take(&call) {
            return self.deliver(&[Message::Tool(earlier)]).map(|()| None);
        }
        call.id = format!("call-{}", input.request.history.messages().len());
        self.finish(Some(ReplyPart::Call(call)), StopReason::Finished).map(Some)
    }

    fn finish(&mut self, call: Option<ReplyPart>, stop: StopReason) -> Result<Reply> {
        (self.requests, self.is_mid_turn) = (0, false);
        let raw = self.connection()?.take_raw_messages().into();
        let raw = ReplyPart::Opaque(Opaque::new(&self.vendor.name, raw));
        let said = Some(std::mem::take(&mut self.said)).filter(|said| !said.is_empty());
        let parts = said.map(ReplyPart::Text).into_iter().chain(call).chain([raw]);
        let mut reply = Reply::new(parts.collect(), stop);
        reply.usage = self.spent.as_mut().map(std::mem::take);
        Ok(reply)
    }
}
