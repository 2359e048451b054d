//! Does what the machine decides: all of a run's I/O.
//!
//! Nothing takes effect, for the machine or for subscribers, before it is in the journal.

mod calls;

use futures_util::StreamExt;
use serde_json::Value;
use wink_core::{Clock, Model, ModelEvent, Reply};
use wink_fs::Workspace;
use wink_prompt::OutputError;
use wink_session::events::{ModelReplied, PromptExecuted, StepStarted, TextStreamed};
use wink_session::{Session, SessionError};

use crate::gateway::Gateway;
use crate::interrupt::Interrupt;
use crate::journal::{Entry, Writer};
use crate::machine::{Action, Machine, Rules};
use crate::repeats::Repeats;
use crate::{ErrorKind, RunError, Summary};

/// Reads the output from a reply's text, and gives its JSON.
pub(crate) type Judge<'a> = dyn FnMut(&str) -> Result<Value, OutputError> + Send + 'a;

pub(crate) struct Driver<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) clock: &'a dyn Clock,
    pub(crate) gateway: &'a Gateway,
    pub(crate) rules: Rules<'a>,
    pub(crate) interrupt: Interrupt<'a>,
    pub(crate) journal: Writer<'a>,
    pub(crate) machine: Machine,
    pub(crate) session: Session,
    pub(crate) workspace: Workspace,
    pub(crate) repeats: Repeats,
}

impl Driver<'_> {
    /// Takes a run that has started to its end.
    pub(crate) async fn drive(&mut self, judge: &mut Judge<'_>) -> Result<Value, RunError> {
        loop {
            // A scripted model and quick tools never wait, and must not starve other tasks.
            tokio::task::coop::consume_budget().await;
            let action = match self.machine.next(self.rules) {
                Action::Judge(text) => match judge(text) {
                    Ok(output) => return Ok(output),
                    Err(fault) => self.machine.invalid(&fault.to_string(), self.rules),
                },
                action => action,
            };
            match action {
                Action::Ask => self.ask().await?,
                Action::Call => self.call().await?,
                Action::Tell(message) => {
                    tracing::debug!(purpose = ?message.purpose, "message added");
                    self.record(Entry::MessageAdded(message)).await?;
                }
                Action::End(error) => return Err(error),
                Action::Judge(_) => {}
            }
        }
    }

    /// Journals how the run ended.
    pub(crate) async fn end(&mut self, mut result: Result<Value, RunError>) {
        let Summary { id, steps, usage, .. } = self.journal.summary();
        let executed = PromptExecuted::new(id.clone(), result.clone().ok(), *steps, *usage);
        let mut events = self.session.begin();
        if let Err(refusal) = events.dispatch(executed) {
            result = result.and(Err(refusal.into()));
        }
        let ended = [Entry::RunEnded(result.into())];
        if let Err(error) = self.journal.write(&ended, Vec::new(), self.clock.now()).await {
            let unwritten = Entry::RunEnded(Err(RunError::from(error)).into());
            self.journal.end_unwritten(&unwritten, self.clock.now());
        }
        // Nothing has changed the state since these events were staged, so this cannot fail.
        let _: Result<(), SessionError> = self.session.commit(events);
        let Summary { status, steps, usage, error, .. } = self.journal.summary();
        let error = error.as_ref().map(|error| tracing::field::debug(error.kind));
        tracing::info!(%status, steps, tokens = usage.total(), error, "run ended");
    }

    async fn ask(&mut self) -> Result<(), RunError> {
        let step = self.machine.steps() + 1;
        let (model, session) = (self.model, &self.session);
        let request = self.machine.request(self.rules);
        let reply = self.interrupt.guard(async {
            session.publish(&StepStarted::new(step));
            let mut stream = model.stream(request);
            while let Some(event) = stream.next().await {
                match event? {
                    ModelEvent::Text(text) => session.publish(&TextStreamed::new(text)),
                    ModelEvent::Done(reply) => return Ok(reply),
                    _ => {}
                }
            }
            Err(RunError::new(ErrorKind::Provider, "the model's stream ended without a reply"))
        });
        let reply: Reply = reply.await??;
        let tokens = reply.usage.map(|usage| usage.total());
        tracing::info!(step, calls = reply.calls().count(), tokens, "model replied");
        self.record(Entry::ModelReplied(reply)).await?;
        self.session.publish(&ModelReplied::new(step, self.journal.summary().usage));
        Ok(())
    }

    async fn record(&mut self, entry: Entry) -> Result<(), RunError> {
        self.journal.write(std::slice::from_ref(&entry), Vec::new(), self.clock.now()).await?;
        self.machine.apply(entry);
        Ok(())
    }
}
