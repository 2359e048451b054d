//! Running a flow's function, and taking over its result.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::Value;
use wink_fs::ChangeSet;

use super::{Driver, Update};
use crate::children::{FlowFunction, Kept};
use crate::gateway::panic_message;
use crate::journal::{CheckFinished, Entry, FlowNoted};
use crate::{ErrorKind, Result, RunError};

/// The note that holds a flow's output and its file changes. Only a rerun that completes has any.
const RESULT: &str = "result";

impl Driver<'_> {
    /// Runs a flow, whose output `read` must accept. Its children finish even if it has given up, so
    /// that their work is not lost.
    pub(crate) async fn run_flow(
        &mut self,
        function: &dyn FlowFunction,
        read: impl FnOnce(&Value) -> Result<()>,
    ) -> Result<Value> {
        let unready = || RunError::new(ErrorKind::Flow, "the flow is not set up");
        let parent = self.parent().ok_or_else(unready)?;
        let resources = self.resources.clone();
        if let Some(output) = parent.read_note(RESULT) {
            read(&output)?;
            return self.check_flow(output).await;
        }
        if self.needs_baseline() {
            self.take_baseline().await?;
            self.start_timer();
        }
        parent.registry().baseline_note = self.state.baseline_note.take();
        let called = async { function.call(parent.clone(), resources).await };
        let result = self.await_serving_commands(AssertUnwindSafe(called).catch_unwind()).await?;
        let result = result.unwrap_or_else(|panic| {
            let message = format!("the flow panicked: {}", panic_message(&*panic));
            Err(RunError::new(ErrorKind::Flow, message))
        });
        self.outlive_children().await?;
        let (output, files) = match (result, self.take_halt()) {
            // A failure is not put off by another stage's question, and names its stage.
            (Err(error), Some(halt)) if [ErrorKind::Waiting, error.kind].contains(&halt.kind) => {
                let detail = error.detail.or(halt.detail);
                Err(error.with_detail(detail))
            }
            (_, Some(halt)) => Err(halt),
            (result, None) => result,
        }?;
        read(&output)?;
        self.cancel_leftovers(&parent).await?;
        let kept = std::mem::take(&mut parent.registry().kept);
        self.record_result(&output, files, kept).await?;
        self.check_flow(output).await
    }

    async fn record_result(&mut self, output: &Value, files: ChangeSet, kept: Kept) -> Result<()> {
        let Kept { events, logged, winner } = kept;
        if !files.changes_files() && events.is_empty() && winner.is_none() {
            return Ok(());
        }
        let changes = files.manifest();
        let noted = FlowNoted { changes, events, winner, ..FlowNoted::new(RESULT, output.clone()) };
        let mut entries = vec![Entry::FlowNoted(Box::new(noted))];
        if !logged.is_empty() {
            let checked = CheckFinished { events: logged, ..CheckFinished::default() };
            entries.push(Entry::CheckFinished(checked));
        }
        Ok(self.record(Update { entries, files, ..Update::default() }).await?)
    }
}
