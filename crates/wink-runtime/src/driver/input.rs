//! Whether a call may start, given what crashed runs and people have done about it; and asking.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use crate::RunKind;
use futures_util::FutureExt;
use serde_json::{Value, json};
use wink_core::Effect;

use super::Driver;
use crate::gateway::{Admitted, PendingCall, Refused};
use crate::journal::{Entry, InputGiven, InputPostponed, InputRequested, NotRunReason};
use crate::{Decision, Pending, Refusal, Result, RunError, StoredRun, wording};

/// Who is journalled as having approved a tool in advance.
const IN_ADVANCE: &str = "the run's settings";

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
    pub(super) fn admission(&self, pending: &mut PendingCall) -> Admission<'a> {
        let admitted =
            self.gateway.admit(pending, &self.options.policies, &self.state.call_context());
        let PendingCall { index, ref call, ref edit, .. } = *pending;
        let inputs = &self.journal.ledger.inputs;
        let tool_denial = self.denied_tools.reason(&call.name).filter(|_| !pending.has_delegated);
        let refuse =
            |reason, refusal, message| Admission::Refuse(NotRun { reason, refusal, message });
        if let Some(intent) = self.state.machine.intent().filter(|intent| intent.index == index) {
            let repeatable = |a: &Admitted<'_>| {
                [intent.effect, a.tool.effect()] == [Effect::Idempotent; 2] && tool_denial.is_none()
            };
            let in_doubt = || refuse(NotRunReason::InDoubt, None, wording::IN_DOUBT.to_owned());
            return admitted.ok().filter(repeatable).map_or_else(in_doubt, Admission::Go);
        }
        // A child that has asked first hears the decision, so that its own journal has it.
        if let Some(reason) = tool_denial.filter(|_| inputs.open(index).is_none()) {
            return refuse(NotRunReason::Denied, None, wording::denied_tool(&call.name, &reason));
        }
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
        let mut request =
            Pending::new(&run.id, run.steps, (index, call), admitted.arguments, question);
        request.rewritten_from = edit.is_rewritten.then(|| {
            let machine = &self.state.machine;
            let written = &machine.pending()[index - machine.next_index()];
            written.arguments.parse().ok().filter(Value::is_object).unwrap_or_else(|| json!({}))
        });
        Admission::Ask(Box::new(request))
    }

    /// Gets `request`, about the first pending call, decided. If nobody is there, the run waits.
    pub(super) async fn consult(&mut self, request: Pending) -> Result<()> {
        let index = Some(self.state.machine.next_index());
        if self.approve_in_advance(index, &request).await? {
            return Ok(());
        }
        self.announce(vec![(index, request.clone())]).await?;
        if self.put_to_handler(&request).await?.is_some() {
            self.start_timer();
            return Ok(());
        }
        // One visit can then settle the whole step.
        let later = self.pending().skip(1).filter_map(|mut call| match self.admission(&mut call) {
            Admission::Ask(request) if !self.is_approved_in_advance(&request) => {
                Some((Some(call.index), *request))
            }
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
        if self.approve_in_advance(None, &request).await? {
            return Ok(Some(Decision::Allow));
        }
        self.announce(vec![(None, request.clone())]).await?;
        let decided = self.put_to_handler(&request).await?;
        self.start_timer();
        Ok(decided)
    }

    /// Sets the deadline by the clock, and by the time that the run has worked.
    pub(crate) fn start_timer(&mut self) {
        let worked = Duration::from_millis(self.journal.summary().working_ms);
        let machine = &self.state.machine;
        // Its attempts keep the deadline for it.
        let has_attempts =
            self.journal.summary().kind == RunKind::Attempts && machine.has_baseline();
        let allowed = machine.time_allowed(self.rules).filter(|_| !has_attempts);
        let moment = self.rules.limits.deadline_at.filter(|_| !has_attempts);
        self.interrupt.time(self.clock, allowed, worked, moment);
    }

    fn is_approved_in_advance(&self, request: &Pending) -> bool {
        let mut approved = self.options.approved_tools.iter();
        request.question.is_none() && approved.any(|tool| request.calls(tool))
    }

    /// Journals `request` together with its approval, if that was given in advance. Says whether it was.
    async fn approve_in_advance(
        &mut self,
        index: Option<usize>,
        request: &Pending,
    ) -> Result<bool> {
        if !self.is_approved_in_advance(request) {
            return Ok(false);
        }
        let (id, by) = (request.id.clone(), Some(IN_ADVANCE.to_owned()));
        let is_new = self.journal.summary().pending.iter().all(|asked| asked.id != id);
        let asked = is_new.then(|| InputRequested { index, request: request.clone() });
        // For this call alone: the setting is the operator's, and must not travel with the journal.
        let given = Entry::InputGiven(InputGiven { id, decision: Decision::Allow, by });
        let entries = asked.map(Box::new).map(Entry::InputRequested).into_iter().chain([given]);
        self.record(entries.collect::<Vec<_>>()).await?;
        Ok(true)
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
            tracing::info!(
                event = "input.requested",
                tool = request.tool,
                id = request.id,
                "input requested"
            );
            self.state.session.publish(request);
        }
        Ok(())
    }

    /// Asks the handler, if there is one, and journals how the wait ended.
    async fn put_to_handler(&mut self, request: &Pending) -> Result<Option<Decision>> {
        let Some(handler) = &self.options.handler else { return Ok(None) };
        self.interrupt.time(self.clock, None, Duration::ZERO, self.rules.limits.deadline_at);
        let of_child = match &request.run {
            Some(child) => StoredRun::load_own(self.journal.store(), child).await.ok(),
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
        let decided = decided?
            .inspect_err(|_| {
                tracing::error!(event = "input.handler_panicked", "the input handler panicked");
            })
            .ok()
            .flatten();
        let id = request.id.clone();
        self.record(match decided.clone() {
            Some(decision) => Entry::InputGiven(InputGiven { id, decision, by: handler.name() }),
            None => Entry::InputPostponed(InputPostponed { id }),
        })
        .await?;
        self.denied_tools.learn(&self.journal.ledger.inputs);
        Ok(decided)
    }
}
