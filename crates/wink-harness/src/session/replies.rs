//! Turning a program's moves into replies.

use wink_core::{Message, ModelError, ModelEvent, Opaque, Reply, ReplyPart, StopReason};
use wink_runtime::TurnInput;

use super::desk::{Desk, Waiting};
use crate::dialect::{Event, Move};
use crate::own;

/// After so many requests with no move, a step is reported all the same, so that limits can stop a
/// model whose calls the program answers by itself. Two can come between ordinary moves.
const UNSEEN_REQUESTS: u32 = 3;

impl Desk {
    /// Notes what `event` says and spends, and gives it back.
    pub(super) fn absorb(&mut self, event: Event) -> Event {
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

    pub(super) async fn next_event(
        &mut self,
        input: &TurnInput<'_>,
    ) -> Result<ModelEvent, ModelError> {
        loop {
            let link = self.link()?;
            let event = match link.deferred.pop_front() {
                Some(deferred) => Event::Move(deferred),
                None => link.next().await?,
            };
            match self.absorb(event) {
                Event::Text(more) => return Ok(ModelEvent::Text(more)),
                Event::Retrying(retry) => return Ok(ModelEvent::Retrying(retry)),
                Event::Requested if self.requests >= UNSEEN_REQUESTS => {
                    let said = std::mem::take(&mut self.said);
                    let reply = self.finish(None, StopReason::Paused)?;
                    (self.said, self.waiting) = (said, Some(Waiting::Working));
                    return Ok(ModelEvent::Done(reply));
                }
                Event::Move(made) => {
                    if let Some(reply) = self.reply(made, input)? {
                        return Ok(ModelEvent::Done(reply));
                    }
                }
                _ => {}
            }
        }
    }

    /// The reply that stands for a move, unless the move can be answered here.
    fn reply(&mut self, made: Move, input: &TurnInput<'_>) -> Result<Option<Reply>, ModelError> {
        let (mut call, waiting) = match made {
            Move::Ended(_) if self.must_hear => {
                let prompt = self.take_unsaid().into_iter().collect();
                self.said.clear();
                self.link()?.prompt(&prompt);
                return Ok(None);
            }
            Move::Ended(stop) => return self.finish(None, stop).map(Some),
            Move::Call(call, answer) => (call, Waiting::Call(answer)),
            Move::Permit(permit) => {
                let root = self.link()?.folders.files().to_string_lossy();
                (own::call(&permit, &root), Waiting::Permit(permit))
            }
        };
        self.waiting = Some(waiting);
        if let Some(earlier) = self.repeats.take(&call) {
            return self.pass_on(&[Message::Tool(earlier)]).map(|()| None);
        }
        call.id = format!("call-{}", input.request.history.messages().len());
        self.finish(Some(ReplyPart::Call(call)), StopReason::Finished).map(Some)
    }

    fn finish(&mut self, call: Option<ReplyPart>, stop: StopReason) -> Result<Reply, ModelError> {
        (self.requests, self.is_unattended) = (0, false);
        let native = self.link()?.take_native().into();
        let native = ReplyPart::Opaque(Opaque::new(&self.vendor.name, native));
        let said = Some(std::mem::take(&mut self.said)).filter(|said| !said.is_empty());
        let parts = said.map(ReplyPart::Text).into_iter().chain(call).chain([native]);
        let mut reply = Reply::new(parts.collect(), stop);
        reply.usage = self.spent.as_mut().map(std::mem::take);
        Ok(reply)
    }
}
