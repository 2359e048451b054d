//! A harness's session, and how far it has followed the conversation.

use wink_core::{ModelStream, Request};
use wink_fs::Workspace;

use super::{Cue, HarnessSession};

pub(crate) struct Seat {
    pub(crate) session: Box<dyn HarnessSession>,
    /// How many messages it has been given or has written. No compaction renumbers them.
    pub(crate) seen: usize,
}

impl Seat {
    pub(crate) fn advance<'a>(
        &'a mut self,
        request: Request<'a>,
        workspace: &'a Workspace,
    ) -> ModelStream<'a> {
        let news = request.history.messages().get(self.seen..).unwrap_or_default();
        self.session.advance(Cue { request, news, workspace })
    }
}
