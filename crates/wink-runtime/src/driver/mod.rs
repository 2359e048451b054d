//! Does what the machine decides: all of a run's I/O.
//!
//! Nothing takes effect, for the machine or for subscribers, before it is in the journal.

mod ask;
mod begin;
mod calls;
mod check;
mod commit;
mod input;
mod kin;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_channel::mpsc::UnboundedReceiver;
use serde_json::Value;
use wink_core::{Clock, Content};
use wink_fs::ChangeSet;
use wink_journal::StoreError;
use wink_prompt::resources::Scope;
use wink_prompt::{Checks, Context, ContextBuilder, OutputError};
use wink_session::SessionError;
use wink_session::events::PromptExecuted;

pub(crate) use self::kin::Brood;
use crate::family::Mail;
use crate::gateway::Gateway;
use crate::harness::Seat;
use crate::interrupt::Interrupt;
use crate::journal::{Entry, MessageAdded, Purpose, Recorded, RunEnded, Writer, millis};
use crate::machine::{Action, Rules};
use crate::metered::{Meter, Metered};
use crate::run::Options;
use crate::state::State;
use crate::{ErrorKind, RunError, Summary};

/// Reads the output from a reply's text, and gives its JSON.
pub(crate) type Judge<'a> = dyn FnMut(&str) -> Result<Value, OutputError> + Send + 'a;

pub(crate) struct Driver<'a> {
    pub(crate) clock: &'a Arc<dyn Clock>,
    pub(crate) gateway: &'a Gateway,
    pub(crate) options: &'a Options,
    pub(crate) completion: &'a Checks,
    pub(crate) rules: Rules<'a>,
    pub(crate) is_flow: bool,
    pub(crate) resources: Scope,
    /// The harness, if one takes the place of the model.
    pub(crate) seat: Option<Seat>,
    pub(crate) meter: Arc<Meter>,
    pub(crate) mail: UnboundedReceiver<Mail>,
    /// Its children, if it may have any.
    pub(crate) brood: Option<Box<Brood>>,
    pub(crate) interrupt: Interrupt,
    pub(crate) journal: Writer<'a>,
    pub(crate) state: State<'a>,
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
        match self.take_steps(judge).await {
            Err(error) if error.kind == ErrorKind::Deadline && self.may_have_last_turn() => {
                Box::pin(self.give_last_turn(Purpose::OutOfTime)).await?;
                Box::pin(self.take_steps(judge)).await
            }
            ended => ended,
        }
    }

    fn may_have_last_turn(&self) -> bool {
        self.options.narrowing.is_some() && !self.state.machine.is_last_turn()
    }

    async fn give_last_turn(&mut self, purpose: Purpose) -> Result<(), RunError> {
        self.brood.iter_mut().for_each(|brood| brood.alive = None);
        let (entries, at) = (self.state.machine.last_turn(purpose), self.clock.now());
        self.journal.write(&entries, Vec::new(), at).await?;
        self.restore(entries, at)?;
        self.start_timer();
        Ok(())
    }

    async fn take_steps(&mut self, judge: &mut Judge<'_>) -> Result<Value, RunError> {
        loop {
            // A scripted model and quick tools never wait, and must not starve other tasks.
            tokio::task::coop::consume_budget().await;
            let action = self.state.machine.next(self.rules);
            if matches!(action, Action::Ask | Action::Judge(_))
                && let Some(inbox) = &self.options.inbox
                && let Some(staged) = inbox.next()
            {
                let allowed = self.state.machine.allowed().map(<[_]>::to_vec);
                self.interject(staged.clone(), allowed)
                    .await
                    .inspect_err(|_| inbox.put_back(staged))?;
                continue;
            }
            let action = match action {
                Action::Judge(text) => match judge(text) {
                    Ok(output) => match Box::pin(self.check(&output)).await? {
                        None => return Ok(output),
                        Some(what) => self.state.machine.unfinished(&what, self.rules),
                    },
                    Err(fault) => self.state.machine.invalid(&fault.to_string(), self.rules),
                },
                action => action,
            };
            match action {
                Action::Ask | Action::Call
                    if self.options.tie.is_some()
                        && self.options.winding_down.load(Ordering::Relaxed) =>
                {
                    return Err(RunError::new(ErrorKind::Interrupted, "the run was interrupted"));
                }
                Action::Ask
                    if self
                        .options
                        .last_step
                        .is_some_and(|last| self.state.machine.steps() >= last)
                        && self.may_have_last_turn() =>
                {
                    Box::pin(self.give_last_turn(Purpose::OutOfSteps)).await?;
                }
                Action::Ask => self.ask().await?,
                // Boxed, as a run spends its time waiting for the model, and should be small then.
                Action::Call => Box::pin(self.call()).await?,
                Action::Tell(message) => {
                    tracing::debug!(purpose = ?message.purpose, "message added");
                    self.record(Entry::MessageAdded(message)).await?;
                }
                Action::End(error) => return Err(error),
                Action::Judge(_) => {}
            }
        }
    }

    /// Journals how the run ended, and lets go of it.
    pub(crate) async fn end(&mut self, mut result: Result<Value, RunError>) {
        result = self.wind_up().await.and(result);
        let Summary { id, steps, usage, .. } = self.journal.summary();
        let executed = PromptExecuted::new(id.clone(), result.clone().ok(), *steps, *usage);
        let mut events = self.state.session.begin();
        if let Err(refusal) = events.dispatch(executed) {
            result = result.and(Err(refusal.into()));
        }
        let now = self.clock.now();
        let worked = millis(self.journal.ledger.worked(now));
        let ended = |result| Entry::RunEnded(RunEnded::new(result, worked));
        // A write that failed may have landed, and then this one looks like a takeover.
        let failure = result.as_ref().err().filter(|error| error.kind == ErrorKind::Store).cloned();
        if let Err(error) = self.journal.close(&[ended(result)], now).await {
            self.journal.ledger.apply(&ended(Err(failure.unwrap_or_else(|| error.into()))), now);
        }
        // Nothing has changed the state since these events were staged, so this cannot fail.
        let _: Result<(), SessionError> = self.state.session.commit(events);
        if let Some(seat) = &mut self.seat {
            seat.session.close().await;
        }
        self.resources.close();
        let Summary { status, steps, usage, error, .. } = self.journal.summary();
        let error = error.as_ref().map(|error| tracing::field::debug(error.kind));
        tracing::info!(%status, steps, tokens = usage.total(), error, "run ended");
    }

    /// Adds a message from the caller, in place of any calls that have not run.
    async fn interject(
        &mut self,
        message: Content,
        allowed: Option<Vec<String>>,
    ) -> Result<(), RunError> {
        let entries = self.state.machine.interjection(MessageAdded::from_user(message, allowed));
        let at = self.clock.now();
        self.journal.write(&entries, Vec::new(), at).await?;
        Ok(self.restore(entries, at)?)
    }

    /// Applies entries that were just written, the way a resumption would.
    fn restore(
        &mut self,
        entries: Vec<Entry>,
        at: wink_core::Timestamp,
    ) -> Result<(), SessionError> {
        entries.into_iter().try_for_each(|entry| {
            let recorded = Recorded { seq: 0, at, entry, files: ChangeSet::default() };
            self.state.restore(recorded, &self.journal.summary().id)
        })
    }

    /// The idempotency key of the work that `label` names within this step.
    fn key(&self, label: impl std::fmt::Display) -> String {
        let run = self.journal.summary();
        // The start time tells apart runs that reuse one id in different stores.
        format!("{}-{:x}-{}-{label}", run.id, run.started_at.as_millis(), run.steps)
    }

    /// A context on the current state, for the call at `index` or for the run itself.
    fn context(&self, key: String, index: Option<usize>) -> ContextBuilder {
        Context::builder(&self.state.session, &self.state.workspace)
            .call(self.journal.summary().id.clone(), key)
            .tree(self.tree())
            .spawn_blocking(|job| drop(tokio::task::spawn_blocking(job)))
            .prompt(self.state.prompt.clone())
            .resources(&self.resources)
            .deadline(self.interrupt.deadline().cloned())
            .budget(self.meter.budget.clone())
            .model(Arc::new(self.metered(index)))
    }

    /// What the run at the top of this one's tree is known by.
    pub(crate) fn tree(&self) -> String {
        let Summary { id, started_at, .. } = self.journal.summary();
        let above = self.options.tie.as_ref().map(|tie| tie.parent.0.tree.clone());
        above.unwrap_or_else(|| format!("{id}-{:x}", started_at.as_millis()))
    }

    fn metered(&self, index: Option<usize>) -> Metered {
        Metered {
            meter: Arc::clone(&self.meter),
            deadline: self.interrupt.deadline().cloned(),
            index,
        }
    }

    async fn record(&mut self, entry: Entry) -> Result<(), RunError> {
        Ok(self.record_all([entry]).await?)
    }

    /// Journals `entries` as one unit, and then applies them to the machine.
    async fn record_all(
        &mut self,
        entries: impl AsRef<[Entry]> + IntoIterator<Item = Entry>,
    ) -> Result<(), StoreError> {
        self.journal.write(entries.as_ref(), Vec::new(), self.clock.now()).await?;
        self.state.machine.extend(entries);
        Ok(())
    }
}
