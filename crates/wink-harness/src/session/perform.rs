//! Letting the program use one of its own tools, within a call's transaction.

use wink_core::{Content, Part, ToolCall};
use wink_prompt::{Context, ToolError};

use super::repeats::is_same;
use super::state::{VendorSession, Waiting};
use crate::kind::ToolKind;
use crate::protocol::{Action, CallOutput, Event};
use crate::{Result, wording};

/// The program has all of the output. This is for the journal, and for a resumed run.
const MAX_OUTPUT_BYTES: usize = 32 << 10;

impl VendorSession {
    /// Runs `call`, which the gateway has admitted.
    pub(crate) async fn perform(
        &mut self,
        call: &ToolCall,
        context: &Context,
    ) -> Result<String, ToolError> {
        if let Some((options, record)) = self.approved.take() {
            let first = [Part::Text(wording::approved(&call.arguments))];
            let first: Content = record.parts().iter().cloned().chain(first).collect();
            self.start(options, context.workspace(), &first).await?;
            self.await_permission_request(call).await?;
        }
        let folders = &self.connection.as_ref().ok_or(wording::NOT_ASKED)?.folders;
        let root = folders.files().to_string_lossy().into_owned();
        // A person may have edited the call, and the program cannot be made to do something else.
        let is_asked = |waiting: &mut Waiting| matches!(waiting, Waiting::Permission(request) if is_same(&request.to_call(&root), call));
        let Some(Waiting::Permission(request)) = self.waiting.take_if(is_asked) else {
            return Err(wording::NOT_ASKED.into());
        };
        let is_read = request.kind == ToolKind::Read;
        if let Some(path) = request.paths.iter().find(|path| !folders.holds(path, is_read)) {
            let refusal = wording::outside(path);
            self.waiting = Some(Waiting::Permission(request));
            return Err(refusal.into());
        }

        self.waiting = Some(Waiting::Performing);
        self.connection()?.send(Some(request.grant));
        let CallOutput { output, has_failed, .. } =
            self.await_output(&request.id, request.tool == "other").await?;
        let mut output = output.replace(&root, ".");
        output.truncate(output.floor_char_boundary(MAX_OUTPUT_BYTES));
        self.waiting = Some(Waiting::Performed { tool: request.tool, output: output.clone() });
        // As in the shell suite, a command that fails has still run.
        if has_failed && request.kind != ToolKind::Execute {
            return Err(output.into());
        }
        if !is_read {
            let staging = context.clone();
            let collect =
                self.connection()?.folders.job(move |copy| copy.collect(staging.workspace()));
            context.blocking(|_| collect()).await?;
        }
        Ok(output)
    }

    /// Waits for a new program's first action, which should be to ask for `call` again.
    async fn await_permission_request(&mut self, call: &ToolCall) -> Result<()> {
        loop {
            let event = self.connection()?.next().await?;
            let Event::Action(action) = self.observe(event) else { continue };
            let root = self.connection()?.folders.files().to_string_lossy();
            match action {
                Action::Permission(request) if is_same(&request.to_call(&root), call) => {
                    self.waiting = Some(Waiting::Permission(request));
                }
                // It starts once more, from a transcript that says how this call ended.
                _ => self.stop().await,
            }
            return Ok(());
        }
    }

    /// A use that `is_unknown` may turn out to be a call of one of the agent's tools.
    async fn await_output(&mut self, id: &str, is_unknown: bool) -> Result<CallOutput> {
        loop {
            let event = self.connection()?.next().await?;
            match self.observe(event) {
                Event::Finished(performed) if performed.id == id => return Ok(performed),
                Event::Action(action) => {
                    let has_ended = matches!(action, Action::Ended(_))
                        || is_unknown && matches!(action, Action::Call(..));
                    self.connection()?.deferred.push_back(action);
                    if has_ended {
                        let output = wording::UNFINISHED.to_owned();
                        return Ok(CallOutput { id: id.to_owned(), output, has_failed: true });
                    }
                }
                _ => {}
            }
        }
    }
}
