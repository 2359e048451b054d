//! Does what the machine decides: all of a run's I/O.
//!
//! Nothing takes effect, for the machine or for subscribers, before it is in the journal.

mod begin;
mod calls;
mod commit;

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_channel::mpsc::UnboundedReceiver;
use futures_util::future::{Either, select};
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use wink_core::{Clock, Model, ModelEvent, Reply};
use wink_fs::Workspace;
use wink_journal::StoreError;
use wink_prompt::resources::Scope;
use wink_prompt::{Bound, Checks, Claim, Completion, Context, Disclosure, OutputError, Policy};
use wink_session::events::{ModelReplied, PromptExecuted, StepStarted, TextStreamed};
use wink_session::{Session, SessionError};

use crate::advisers::Advisers;
use crate::gateway::{Gateway, panic_message};
use crate::interrupt::Interrupt;
use crate::journal::{Entry, Writer};
use crate::machine::{Action, Machine, Rules};
use crate::metered::Meter;
use crate::repeats::Repeats;
use crate::{RunError, Summary};

/// Reads the output from a reply's text, and gives its JSON.
pub(crate) type Judge<'a> = dyn FnMut(&str) -> Result<Value, OutputError> + Send + 'a;

pub(crate) struct Driver<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) clock: &'a dyn Clock,
    pub(crate) gateway: &'a Gateway,
    /// The policies of this run alone.
    pub(crate) policies: &'a [Arc<dyn Policy>],
    pub(crate) completion: &'a Checks,
    pub(crate) rules: Rules<'a>,
    pub(crate) prompt: Bound,
    pub(crate) resources: Scope,
    pub(crate) meter: Meter,
    /// The model that tools and checks get, and the replies of it that are not journalled yet.
    pub(crate) metered: Arc<dyn Model>,
    pub(crate) consulted: UnboundedReceiver<Reply>,
    pub(crate) interrupt: Interrupt<'a>,
    pub(crate) journal: Writer<'a>,
    pub(crate) machine: Machine,
    pub(crate) session: Session,
    pub(crate) workspace: Workspace,
    pub(crate) disclosure: Disclosure,
    pub(crate) advisers: Advisers<'a>,
    pub(crate) repeats: Repeats,
}

/// Ends a context even if its future is dropped, so that its blocking work gives up and its
/// resources close.
struct Open(Context);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Driver<'_> {
    /// Takes a run that has begun to its end.
    pub(crate) async fn drive(&mut self, judge: &mut Judge<'_>) -> Result<Value, RunError> {
        loop {
            // A scripted model and quick tools never wait, and must not starve other tasks.
            tokio::task::coop::consume_budget().await;
            let action = match self.machine.next(self.rules) {
                Action::Judge(text) => match judge(text) {
                    Ok(output) => match self.unfinished(&output).await? {
                        None => return Ok(output),
                        Some(what) => self.machine.unfinished(&what, self.rules),
                    },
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
        self.consulted.close();
        while let Some(reply) = self.consulted.next().await {
            result = self.record(Entry::ModelConsulted(reply)).await.and(result);
        }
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
        self.resources.close();
        let Summary { status, steps, usage, error, .. } = self.journal.summary();
        let error = error.as_ref().map(|error| tracing::field::debug(error.kind));
        tracing::info!(%status, steps, tokens = usage.total(), error, "run ended");
    }

    async fn ask(&mut self) -> Result<(), RunError> {
        let step = self.machine.steps() + 1;
        let (model, session, budget) = (self.model, &self.session, &self.meter.budget);
        let (mut request, deadline) =
            (self.machine.request(self.rules), self.interrupt.deadline().cloned());
        request.deadline = deadline.as_ref();
        let reply = self.interrupt.guard(async {
            budget.begin_step()?;
            session.publish(&StepStarted::new(step));
            let on_event = |event| match event {
                ModelEvent::Text(text) => session.publish(&TextStreamed::new(text)),
                ModelEvent::Retrying(retry) => {
                    let wait_ms = retry.wait.as_millis();
                    tracing::info!(step, attempt = retry.attempt, wait_ms, error = %retry.error, "retrying");
                    session.publish(&retry);
                }
                _ => {}
            };
            Ok::<_, RunError>(Reply::collect(model.stream(request), on_event).await?)
        });
        let reply = reply.await??;
        self.meter.count(&reply);
        let tokens = reply.usage.map(|usage| usage.total());
        tracing::info!(step, calls = reply.calls().count(), tokens, "model replied");
        self.record(Entry::ModelReplied(reply)).await?;
        self.session.publish(&ModelReplied::new(step, self.journal.summary().usage));
        Ok(())
    }

    /// What the completion checks find left to do.
    async fn unfinished(&mut self, output: &Value) -> Result<Option<String>, RunError> {
        let checks = self.completion;
        if checks.is_empty() {
            return Ok(None);
        }
        let open = Open(self.context("done"));
        let claim = Claim::new(output.clone(), open.0.clone());
        Ok(match self.attend(AssertUnwindSafe(checks.check(claim)).catch_unwind()).await? {
            Ok(verdict) => verdict.err().map(|what| what.to_string()),
            Err(panic) => Some(format!("A completion check panicked: {}.", panic_message(&*panic))),
        })
    }

    /// A context on the current state, for the work that `label` names within this step.
    fn context(&self, label: impl std::fmt::Display) -> Context {
        let run = self.journal.summary();
        // The start time tells apart runs that reuse one id in different stores.
        let key = format!("{}-{:x}-{}-{label}", run.id, run.started_at.as_millis(), run.steps);
        Context::builder(&self.session, &self.workspace)
            .call(run.id.clone(), key)
            .spawn_blocking(|job| drop(tokio::task::spawn_blocking(job)))
            .prompt(self.prompt.clone())
            .resources(&self.resources)
            .deadline(self.interrupt.deadline().cloned())
            .budget(self.meter.budget.clone())
            .model(Arc::clone(&self.metered))
            .build()
    }

    /// Awaits `work`, which may use the metered model, and journals each reply that it gets.
    async fn attend<T>(&mut self, work: impl Future<Output = T>) -> Result<T, RunError> {
        let mut work = pin!(work);
        let done = loop {
            match self.interrupt.guard(select(work.as_mut(), self.consulted.next())).await? {
                Either::Left((done, _)) => break done,
                Either::Right((Some(reply), _)) => {
                    self.record(Entry::ModelConsulted(reply)).await?;
                }
                Either::Right((None, _)) => break self.interrupt.guard(work).await?,
            }
        };
        while let Ok(reply) = self.consulted.try_recv() {
            self.record(Entry::ModelConsulted(reply)).await?;
        }
        Ok(done)
    }

    async fn record(&mut self, entry: Entry) -> Result<(), RunError> {
        Ok(self.record_all([entry]).await?)
    }

    /// Journals `entries` as one unit, and then applies them.
    async fn record_all(
        &mut self,
        entries: impl AsRef<[Entry]> + IntoIterator<Item = Entry>,
    ) -> Result<(), StoreError> {
        self.journal.write(entries.as_ref(), Vec::new(), self.clock.now()).await?;
        for entry in entries {
            self.machine.apply(entry);
        }
        Ok(())
    }
}
