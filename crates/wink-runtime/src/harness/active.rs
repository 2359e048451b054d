//! A harness's session, and how far it has followed the conversation.

use wink_core::{ModelStream, Request, ToolSpec};

use super::{HarnessSession, TurnInput};
use crate::state::State;

pub(crate) struct ActiveHarness {
    pub(crate) session: Box<dyn HarnessSession>,
    /// How many messages it has been given or has written. No compaction renumbers them.
    pub(crate) seen: usize,
    withheld: Vec<ToolSpec>,
}

impl ActiveHarness {
    pub(crate) fn new(session: Box<dyn HarnessSession>) -> Self {
        Self { session, seen: 0, withheld: Vec::new() }
    }

    /// Comes before every call, and tells the session if it has made none of them.
    pub(crate) fn before_calls(&mut self, request: Request<'_>, state: &State<'_>) {
        if self.seen == 0 {
            let (session, input) = self.input(request, state);
            session.resume_calls(input);
        }
    }

    pub(crate) fn advance<'a>(
        &'a mut self,
        request: Request<'a>,
        state: &'a State<'_>,
    ) -> ModelStream<'a> {
        let (session, input) = self.input(request, state);
        session.advance(input)
    }

    fn input<'a>(
        &'a mut self,
        request: Request<'a>,
        state: &'a State<'_>,
    ) -> (&'a mut dyn HarnessSession, TurnInput<'a>) {
        if state.disclosure.can_change() {
            self.withheld = state.disclosure.withheld();
            self.withheld.retain(|tool| request.tools.iter().all(|t| t.name() != tool.name()));
        }
        let new_messages = request.history.messages().get(self.seen..).unwrap_or_default();
        let withheld = &self.withheld;
        let workspace = &state.workspace;
        (self.session.as_mut(), TurnInput { request, withheld, new_messages, workspace })
    }
}
