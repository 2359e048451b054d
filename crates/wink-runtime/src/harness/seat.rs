//! A harness's session, and how far it has followed the conversation.

use wink_core::{ModelStream, Request, ToolSpec};

use super::{Cue, HarnessSession};
use crate::state::State;

pub(crate) struct Seat {
    pub(crate) session: Box<dyn HarnessSession>,
    /// How many messages it has been given or has written. No compaction renumbers them.
    pub(crate) seen: usize,
    withheld: Vec<ToolSpec>,
}

impl Seat {
    pub(crate) fn new(session: Box<dyn HarnessSession>) -> Self {
        Self { session, seen: 0, withheld: Vec::new() }
    }

    /// Comes before every call, and tells the session if it has made none of them.
    pub(crate) fn before_calls(&mut self, request: Request<'_>, state: &State<'_>) {
        if self.seen == 0 {
            let (session, cue) = self.cue(request, state);
            session.resume_calls(cue);
        }
    }

    pub(crate) fn advance<'a>(
        &'a mut self,
        request: Request<'a>,
        state: &'a State<'_>,
    ) -> ModelStream<'a> {
        let (session, cue) = self.cue(request, state);
        session.advance(cue)
    }

    fn cue<'a>(
        &'a mut self,
        request: Request<'a>,
        state: &'a State<'_>,
    ) -> (&'a mut dyn HarnessSession, Cue<'a>) {
        if state.disclosure.can_change() {
            self.withheld = state.disclosure.withheld();
            self.withheld.retain(|tool| request.tools.iter().all(|t| t.name() != tool.name()));
        }
        let news = request.history.messages().get(self.seen..).unwrap_or_default();
        let (withheld, workspace) = (&self.withheld, &state.workspace);
        (self.session.as_mut(), Cue { request, withheld, news, workspace })
    }
}
