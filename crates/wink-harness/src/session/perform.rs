//! Letting the program use one of its own tools, within a call's transaction.

use wink_core::{Content, ModelError, Part, ToolCall};
use wink_prompt::{Context, ToolError};

use super::desk::{Desk, Waiting};
use super::repeats::is_same;
use crate::dialect::{Event, Move, Performed};
use crate::own::{self, Kind};
use crate::wording;

/// The program has all of the output. This is for the journal, and for a resumed run.
const MAX_OUTPUT_BYTES: usize = 32 << 10;

impl Desk {
    /// Runs `call`, which the gateway has admitted.
    pub(crate) async fn perform(
        &mut self,
        call: &ToolCall,
        context: &Context,
    ) -> Result<String, ToolError> {
        if let Some((opening, record)) = self.approved.take() {
            let first = [Part::Text(wording::approved(&call.arguments))];
            let first: Content = record.parts().iter().cloned().chain(first).collect();
            self.start(opening, context.workspace(), &first).await?;
            self.await_permit(call).await?;
        }
        let folders = &self.link.as_ref().ok_or(wording::NOT_ASKED)?.folders;
        let root = folders.files().to_string_lossy().into_owned();
        // A person may have edited the call, and the program cannot be made to do something else.
        let is_asked = |waiting: &mut Waiting| matches!(waiting, Waiting::Permit(permit) if is_same(&own::call(permit, &root), call));
        let Some(Waiting::Permit(permit)) = self.waiting.take_if(is_asked) else {
            return Err(wording::NOT_ASKED.into());
        };
        let is_read = permit.kind == Kind::Read;
        if let Some(path) = permit.paths.iter().find(|path| !folders.holds(path, is_read)) {
            let refusal = wording::outside(path);
            self.waiting = Some(Waiting::Permit(permit));
            return Err(refusal.into());
        }

        self.waiting = Some(Waiting::Performing);
        self.link()?.send(Some(permit.grant));
        let Performed { output, has_failed, .. } =
            self.await_performed(&permit.id, permit.tool == "other").await?;
        let mut output = output.replace(&root, ".");
        output.truncate(output.floor_char_boundary(MAX_OUTPUT_BYTES));
        self.waiting = Some(Waiting::Performed { tool: permit.tool, output: output.clone() });
        // As in the shell suite, a command that fails has still run.
        if has_failed && permit.kind != Kind::Execute {
            return Err(output.into());
        }
        if !is_read {
            let staging = context.clone();
            let collect = self.link()?.folders.job(move |copy| copy.collect(staging.workspace()));
            context.blocking(|_| collect()).await?;
        }
        Ok(output)
    }

    /// Waits for a new program's first move, which should be to ask for `call` again.
    async fn await_permit(&mut self, call: &ToolCall) -> Result<(), ModelError> {
        loop {
            let event = self.link()?.next().await?;
            let Event::Move(made) = self.absorb(event) else { continue };
            let root = self.link()?.folders.files().to_string_lossy();
            match made {
                Move::Permit(permit) if is_same(&own::call(&permit, &root), call) => {
                    self.waiting = Some(Waiting::Permit(permit));
                }
                // It starts once more, from a transcript that says how this call ended.
                _ => self.stop().await,
            }
            return Ok(());
        }
    }

    /// A use that `is_unknown` may turn out to be a call of one of the agent's tools.
    async fn await_performed(
        &mut self,
        id: &str,
        is_unknown: bool,
    ) -> Result<Performed, ModelError> {
        loop {
            let event = self.link()?.next().await?;
            match self.absorb(event) {
                Event::Performed(performed) if performed.id == id => return Ok(performed),
                Event::Move(made) => {
                    let has_ended =
                        matches!((&made, is_unknown), (Move::Ended(_), _) | (Move::Call(..), true));
                    self.link()?.deferred.push_back(made);
                    if has_ended {
                        let output = wording::UNFINISHED.to_owned();
                        return Ok(Performed { id: id.to_owned(), output, has_failed: true });
                    }
                }
                _ => {}
            }
        }
    }
}
