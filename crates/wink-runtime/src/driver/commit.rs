//! Committing a call: one record holds its result, events and file changes, and what it leads the
//! run to tell the model.

use wink_core::{Effect, ToolCall, ToolResult};
use wink_fs::ChangeSet;
use wink_prompt::{Progress, ToolError};
use wink_session::events::ToolInvoked;
use wink_session::{Snapshot, Transaction};

use super::Driver;
use super::calls::Attempt;
use crate::gateway::capped;
use crate::journal::{Entry, GivenFeedback, StoredEvent, ToolFinished};
use crate::{RunError, wording};

impl Driver<'_> {
    pub(super) async fn commit(
        &mut self,
        call: &ToolCall,
        attempt: Attempt,
    ) -> Result<(), RunError> {
        let Attempt { mut result, mut events, mut files, elapsed } = attempt;
        if let Err(refusal) = events.rebase(&self.session.snapshot()) {
            result = result.and(Err(refusal.into()));
        }
        if files.changes_files() && self.gateway.effect(call) == Effect::ReadOnly {
            result = result.and(Err(ToolError::new(wording::READ_ONLY)));
        }
        let (ok, fatal) = (result.is_ok(), result.as_ref().is_err_and(ToolError::is_fatal));
        if !ok {
            events.roll_back();
            files = ChangeSet::default();
        }
        let content = capped(result.unwrap_or_else(|error| error.to_string().into()));
        let (step, elapsed_ms) =
            (self.machine.steps(), u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX));
        let mut result = ToolResult::ok(String::new(), content.clone());
        result.is_error = !ok;
        let invoked = ToolInvoked::new(step, call, &result, elapsed);
        let mut finished = ToolFinished {
            index: self.machine.next_index(),
            ok,
            repeats: self.repeats.notice(step, call, &content),
            content,
            elapsed_ms,
            fatal,
            events: StoredEvent::all_of(&events),
            changes: files.manifest(),
            ..ToolFinished::default()
        };
        if self.disclosure.can_change() || !self.advisers.is_empty() {
            self.append_news(&mut finished, &self.foresee(&events, &invoked));
        }
        let feedback: Vec<_> =
            finished.feedback.iter().map(|given| given.feedback.clone()).collect();
        let entry = Entry::ToolFinished(Box::new(finished));
        self.journal
            .write(std::slice::from_ref(&entry), files.blobs().collect(), self.clock.now())
            .await?;

        self.machine.apply(entry);
        self.workspace.merge(&files);
        self.session.commit(events)?;
        tracing::info!(step, tool = call.name.as_str(), ok, elapsed_ms, "tool finished");
        self.session.dispatch(invoked)?;
        Ok(feedback.into_iter().try_for_each(|feedback| self.session.dispatch(feedback))?)
    }

    /// The state as it will be once the call has committed.
    fn foresee(&self, events: &Transaction, invoked: &ToolInvoked) -> Snapshot {
        let mut next = self.session.begin();
        // If either step fails here it fails again after the record is written, and ends the run.
        _ = next.rebase(events.state()).and_then(|()| next.dispatch(invoked.clone()));
        next.state().clone()
    }

    /// Adds the sections that `state` opens, and the feedback that is due.
    fn append_news(&mut self, finished: &mut ToolFinished, state: &Snapshot) {
        if self.disclosure.can_change() {
            let opened = self.disclosure.advance(state);
            (finished.opened, finished.tools) = (opened.text, opened.tools);
        }
        let now = self.clock.now();
        let mut progress = Progress::new(state, &self.meter.budget);
        progress.deadline = self.interrupt.deadline();
        progress.elapsed = now.since(self.journal.summary().started_at);
        let given = self.advisers.after_call(&progress, now).into_iter();
        finished.feedback =
            given.map(|(provider, feedback)| GivenFeedback { provider, feedback }).collect();
    }
}
