//! Whether a call may start, given what crashed runs and people have done about it; and asking.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use crate::RunKind;
use futures_util::FutureExt;
use wink_core::{Effect, ToolCall};

use super::Driver;
use crate::gateway::{Admitted, Refused};
use crate::journal::{Entry, InputGiven, InputPostponed, InputRequested, NotRunReason};
use crate::{Decision, Pending, Refusal, Result, RunError, StoredRun, wording};

/// Why a call does not run, and what the model is told.
pub(super) struct NotRun {
    pub(super) reason: NotRunReason,
    pub(super) refusal: Option<Refusal>,
    pub(super) message: String,
}

pub(super) enum Admission<'a> {
    Go(Admitted<'a>),
    Refuse(NotRun),
    Ask(Box<Pending>),
}

impl<'a> Driver<'a> {
    pub(super) fn admission(&self, index: usize, call: &ToolCall) -> Admission<'a> {
        let admitted = self.gateway.admit(call, &self.options.policies, &self.state.call_context());
        let refuse =
            |reason, refusal, message| Admission::Refuse(NotRun { reason, refusal, message });
        if let Some(intent) = self.state.machine.intent().filter(|intent| intent.index == index) {
            let repeatable =
                |a: &Admitted<'_>| [intent.effect, a.tool.effect()] == [Effect::Idempotent; 2];
            let in_doubt = || refuse(NotRunReason::InDoubt, None, wording::IN_DOUBT.to_owned());
            return admitted.ok().filter(repeatable).map_or_else(in_doubt, Admission::Go);
        }
        let inputs = &self.journal.ledger.inputs;
        if let Some(reason) = inputs.denial(index) {
            return refuse(NotRunReason::Denied, None, wording::denied(reason));
        }
        let admitted = match admitted {
            Ok(admitted) => admitted,
            Err(Refused { reason, message }) => {
                return refuse(NotRunReason::Refused, Some(reason), message);
            }
        };
        // What has been asked is waited for, even if the policy that asked was not given again.
        if let Some(request) = inputs.open(index) {
            return Admission::Ask(Box::new(request.clone()));
        }
        let question = if admitted.needs_approval && !inputs.is_approved(index, &call.name) {
            None
        } else if let Some(lapsed) = inputs.lapsed(index) {
            lapsed.question.clone()
        } else if admitted.question.is_some() && inputs.answer(index).is_none() {
            admitted.question
        } else {
            return Admission::Go(admitted);
        };
        let run = self.journal.summary();
        let request = Pending::new(&run.id, run.steps, (index, call), admitted.arguments, question);
        Admission::Ask(Box::new(request))
    }

    /// Gets `request`, about the first pending call, decided. If nobody is there, the run waits.
    pub(super) async fn consult(&mut self, request: Pending) -> Result<()> {
        self.announce(vec![(Some(self.state.machine.next_index()), request.clone())]).await?;
        if self.put_to_handler(&request).await?.is_some() {
            self.start_timer();
            return Ok(());
        }
        // One visit can then settle the whole step.
        let later =
            self.pending().skip(1).filter_map(|(index, call)| match self.admission(index, &call) {
                Admission::Ask(request) => Some((Some(index), *request)),
                _ => None,
            });
        self.announce(later.collect()).await?;
        Err(RunError::waiting(&self.journal.summary().pending))
    }

    /// Gets a child's or a flow's `request` decided, if it has been or someone is there.
    pub(super) async fn relay(&mut self, request: Pending) -> Result<Option<Decision>> {
        if let Some(decision) = self.journal.ledger.inputs.settled(&request) {
            return Ok(Some(decision));
        }
        self.announce(vec![(None, request.clone())]).await?;
        let decided = self.put_to_handler(&request).await?;
        self.start_timer();
        Ok(decided)
    }

    /// Sets the deadline by the time that the run has worked.
    pub(crate) fn start_timer(&mut self) {
        let worked = Duration::from_millis(self.journal.summary().working_ms);
        let machine = &self.state.machine;
        // Its attempts keep the deadline for it.
        let has_attempts =
            self.journal.summary().kind == RunKind::Attempts && machine.has_baseline();
        let allowed = machine.time_allowed(self.rules).filter(|_| !has_attempts);
        self.interrupt.time(self.clock, allowed, worked);
    }

    /// Journals those of `requests` that are new.
    async fn announce(&mut self, mut requests: Vec<(Option<usize>, Pending)>) -> Result<()> {
        let open = &self.journal.summary().pending;
        requests.retain(|(_, request)| open.iter().all(|asked| asked.id != request.id));
        if requests.is_empty() {
            return Ok(());
        }
        let entry =
            |(index, request)| Entry::InputRequested(Box::new(InputRequested { index, request }));
        self.record(requests.iter().cloned().map(entry).collect::<Vec<_>>()).await?;
        for (_, request) in &requests {
            tracing::info!(tool = request.tool, id = request.id, "input requested");
            self.state.session.publish(request);
        }
        Ok(())
    }

    /// Asks the handler, if there is one, and journals how the wait ended.
    async fn put_to_handler(&mut self, request: &Pending) -> Result<Option<Decision>> {
        let Some(handler) = &self.options.handler else { return Ok(None) };
        self.interrupt.time(self.clock, None, Duration::ZERO);
        let of_child = match &request.run {
            Some(child) => StoredRun::load(self.journal.store(), child).await.ok(),
            None => None,
        };
        let tools = of_child.as_ref().map_or(self.state.machine.tools(), StoredRun::tools);
        let asked = async {
            loop {
                match request.accept(handler.decide(request.clone()).await?, tools) {
                    Err(fault) if handler.reconsiders(&fault) => {}
                    accepted => return accepted.ok(),
                }
            }
        };
        let decided = self.interrupt.guard(AssertUnwindSafe(asked).catch_unwind()).await;
        // Whatever came of it, the wait was not work.
        self.journal.ledger.summary.updated_at = self.clock.now();
        let decided =
            decided?.inspect_err(|_| tracing::error!("the input handler panicked")).ok().flatten();
        let id = request.id.clone();
        self.record(match decided.clone() {
            Some(decision) => Entry::InputGiven(InputGiven { id, decision, by: None }),
            None => Entry::InputPostponed(InputPostponed { id }),
        })
        .await?;
        Ok(decided)
    }
}
