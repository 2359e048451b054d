//! Committing a call: one record holds its result, events and file changes, and what it leads the
//! run to tell the model.

use wink_core::Effect;
use wink_fs::ChangeSet;
use wink_prompt::ToolError;
use wink_session::events::ToolInvoked;
use wink_session::{Snapshot, Transaction};

use super::calls::StagedCall;
use super::{Driver, Update};
use crate::gateway::{PendingCall, capped};
use crate::journal::{Entry, ToolFinished, millis};
use crate::state::Staged;
use crate::{Result, wording};

impl Driver<'_> {
    pub(super) async fn commit(&mut self, staged: StagedCall) -> Result<()> {
        let PendingCall { ref call, edit, .. } = staged.pending;
        let StagedCall { mut result, mut events, mut files, report, traced, .. } = staged;
        let StagedCall { not_run, refusal, elapsed, .. } = staged;
        if let Err(error) = events.rebase(&self.state.session.snapshot()) {
            result = result.and(Err(error.into()));
        }
        if files.changes_files() && self.gateway.effect(call) == Effect::ReadOnly {
            result = result.and(Err(ToolError::new(wording::READ_ONLY)));
        }
        if self.gateway.effect(call) == Effect::Delegating
            && let (Ok(content), paths @ [_, ..]) =
                (&result, &self.state.workspace.conflicts(&files)[..])
        {
            result = Err(ToolError::new(wording::conflict(paths, &content.text())));
        }
        let ok = result.is_ok();
        let fatal = result.as_ref().is_err_and(ToolError::is_fatal);
        if !ok {
            events.roll_back();
            files = ChangeSet::default();
        }
        let content = capped(result.unwrap_or_else(|error| error.to_string().into()));
        let step = self.state.machine.steps();
        let index = self.state.machine.next_index();
        let repeat = self.state.repeats.notice(step, call, &content);
        let repeat = repeat.filter(|_| self.rules.limits.max_repeats < u32::MAX);
        let mut finished = ToolFinished {
            index,
            ok,
            not_run,
            refusal,
            child: report.child,
            edit,
            repeats: repeat.map(|it| it.step),
            is_near_repeat: repeat.is_some_and(|it| !it.is_exact),
            content,
            elapsed_ms: millis(elapsed),
            fatal,
            command_failed: report.has_failed,
            tested_files: report.has_tested,
            events: events.events().cloned().collect(),
            changes: files.manifest(),
            loaded: self.state.workspace.take_loaded(),
            ..ToolFinished::default()
        };
        finished.unstored = report
            .is_unstored
            .then(|| std::mem::replace(&mut finished.content, wording::UNSTORED.into()));
        traced.tool_finished(&finished);
        let invoked = self.state.note_call(&finished, call, &files);
        let now = self.clock.now();
        if self.state.may_add_notes() {
            let state = self.state_after(&events, &invoked);
            let spent = (&self.journal.ledger, &self.meter.budget);
            self.state.add_notes(&mut finished, &state, spent, now);
        }
        let elapsed_ms = finished.elapsed_ms;
        let entries = vec![Entry::ToolFinished(Box::new(finished))];
        let staged = Some(Staged { events, invoked: Some(invoked) });
        self.record(Update { entries, files, staged, at: Some(now) }).await?;
        tracing::info!(
            event = "tool.finished",
            step,
            tool = call.name.as_str(),
            ok,
            elapsed_ms,
            "tool finished"
        );
        Ok(())
    }

    /// The state as it will be once the call has committed.
    fn state_after(&self, events: &Transaction, invoked: &ToolInvoked) -> Snapshot {
        let mut next = self.state.session.begin();
        // If either step fails here it fails again after the record is written, and ends the run.
        _ = next.rebase(events.state()).and_then(|()| next.dispatch(invoked.clone()));
        next.state().clone()
    }
}
