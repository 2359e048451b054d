//! Asks the definition, at each record, what it would have done there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use wink_core::{Timestamp, ToolSpec};
use wink_fs::{ChangeSet, Workspace};
use wink_prompt::{GuardedTool, Policy};
use wink_session::SessionError;

use super::{Divergence, with_allowlist};
use crate::gateway::{Admitted, PendingCall, Refused};
use crate::journal::{Entry, Journal, Ledger, MessageAdded, NotRunReason, Purpose, Recorded};
use crate::journal::{InputRequested, ToolFinished};
use crate::machine::{Action, Rules};
use crate::state::State;
use crate::{Agent, ErrorKind, Status, wording};

const ASKS: &str = "(the model is asked for its next reply)";
const COMPLETES: &str = "(the run completes)";
const RUNS: &str = "(the tool runs)";

type Compared = Result<(), Divergence>;

struct Comparison<'a, O> {
    agent: &'a Agent<O>,
    policies: &'a [Arc<dyn Policy>],
    state: State<'a>,
    /// As it was before the record in hand.
    ledger: Ledger,
    /// Set when something looks at the run's mounts, which are not here.
    has_looked: Arc<AtomicBool>,
    /// Whether the run has been resumed since its latest reply.
    is_resumed: bool,
}

pub(super) fn compare<O>(
    agent: &Agent<O>,
    policies: &[Arc<dyn Policy>],
    journal: Journal,
    inherited: &Workspace,
) -> Compared {
    let Some(Recorded { at, entry: Entry::RunStarted(started), .. }) = journal.entries.first()
    else {
        return Ok(());
    };
    let params = || json!(journal.params).to_string();
    let bound =
        journal.bind(agent.prompt()).map_err(|error| diverges(1, "the params", params(), error))?;
    let has_looked = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_looked);
    let has_mounts = !started.config.workspace.mounts().is_empty();
    let workspace = Workspace::unmounted(move || flag.store(has_mounts, Ordering::Relaxed));
    let state = State::new(agent.prompt(), bound, policies, workspace.with_staged_of(inherited));
    let ledger = Ledger::new(journal.ledger.summary.id, started, *at);
    let mut comparison =
        Comparison { agent, policies, state, ledger, has_looked, is_resumed: false };
    journal.entries.into_iter().try_for_each(|recorded| comparison.take(recorded))
}

impl<O> Comparison<'_, O> {
    fn take(&mut self, recorded: Recorded) -> Compared {
        let step = self.state.machine.steps();
        let id = self.ledger.summary.id.clone();
        let unfit =
            |error: SessionError| diverges(step.max(1), "the state", "(the events apply)", error);
        match &recorded.entry {
            Entry::PromptRendered(prompt) => {
                let before = self.state.session.snapshot();
                self.state.session.replay(&prompt.events).map_err(unfit)?;
                let rendered = self.state.prompt.render(&self.state.session.snapshot());
                self.state.session.restore(&before);
                same(step + 1, "the instructions", &prompt.text, rendered.text())?;
                same(
                    step + 1,
                    "the tools",
                    &self.listed(&prompt.tools),
                    &self.listed(rendered.tools()),
                )?;
            }
            Entry::MessageAdded(message) => self.message(message)?,
            Entry::RunResumed(_) => self.is_resumed = true,
            Entry::ModelReplied(_) => {
                self.is_resumed = false;
                same(step + 1, "the next message", ASKS, &self.next(false))?;
            }
            Entry::RunEnded(ended) if ended.status == Status::Completed => {
                same(step, "the answer", COMPLETES, &self.next(false))?;
            }
            Entry::RunEnded(ended) => {
                if let Some(error) =
                    ended.error.as_ref().filter(|e| e.kind == ErrorKind::InvalidOutput)
                {
                    let ending = format!("(the run ends: {error})");
                    same(step, "the answer", &ending, &self.next(false))?;
                }
            }
            Entry::InputRequested(requested) => self.request(requested)?,
            Entry::ToolFinished(finished) => {
                self.admission(finished, &recorded.files)?;
                let after_message = finished.not_run == Some(NotRunReason::Skipped);
                self.state.restore_effects(finished, &recorded.files).map_err(unfit)?;
                if after_message {
                    self.state.restore_notes(finished, recorded.at);
                } else {
                    self.notes(finished, recorded.at)?;
                }
                self.ledger.apply(&recorded.entry, recorded.at);
                return self.state.conclude(recorded.entry).map_err(unfit);
            }
            _ => {}
        }
        self.ledger.apply(&recorded.entry, recorded.at);
        self.state.restore(recorded, &id).map_err(unfit)
    }

    /// Whether `tool` is the one that the run had, though its full spec may have been reworded since.
    fn may_be_reworded(&self, tool: &str) -> bool {
        let mut changes = self.agent.fingerprint.changes_since(&self.ledger.config.definition);
        let mut tools = self.agent.prompt().tools().iter().map(GuardedTool::tool);
        tools.any(|it| it.spec().name() == tool && it.spec() != it.brief_spec())
            && changes.all(|part| part != "tools")
    }

    fn listed(&self, tools: &[ToolSpec]) -> String {
        let shown = |tool: &ToolSpec| {
            if self.may_be_reworded(tool.name()) { json!(tool.name()) } else { json!(tool) }
        };
        tools.iter().map(|tool| format!("{:#}", shown(tool))).collect::<Vec<_>>().join("\n")
    }

    fn rules(&self) -> Rules<'_> {
        Rules {
            limits: &self.ledger.config.limits,
            ..self.agent.rules(self.state.prompt.profile())
        }
    }

    fn message(&self, message: &MessageAdded) -> Compared {
        let step = self.state.machine.steps() + 1;
        let text = message.content.text();
        match message.purpose {
            Purpose::User | Purpose::OutOfSteps | Purpose::OutOfTime => Ok(()),
            Purpose::Request => {
                let rendered = self.state.prompt.render(&self.state.session.snapshot());
                let has_tools = !rendered.tools().is_empty();
                let opening =
                    self.rules().opening(Purpose::Request, rendered.message().into(), has_tools);
                same(step, "the first message", &text, &opening.content.text())
            }
            // What a check said is taken on trust, as long as there still is one.
            Purpose::Continue if self.next(true) == ASKS => Ok(()),
            _ => same(step, "the next message", &text, &self.next(false)),
        }
    }

    /// What the definition does next, supposing that its checks find the work `unfinished` or not.
    fn next(&self, unfinished: bool) -> String {
        let machine = &self.state.machine;
        let rules = self.rules();
        let action = match machine.next(rules) {
            Action::CheckOutput(text) => match self.agent.read_output(text) {
                Ok(_) if unfinished && !self.agent.completion().is_empty() => {
                    match machine.unfinished("", rules) {
                        Action::Tell(_) => Action::Ask,
                        ends => ends,
                    }
                }
                Ok(_) => Action::CheckOutput(text),
                Err(fault) => machine.invalid(&fault.to_string(), rules),
            },
            action => action,
        };
        match action {
            Action::Ask => ASKS.to_owned(),
            Action::Call => RUNS.to_owned(),
            Action::CheckOutput(_) => COMPLETES.to_owned(),
            Action::Tell(message) => message.content.text().into_owned(),
            Action::End(error) => format!("(the run ends: {error})"),
        }
    }

    /// Has the gateway judge the model's call at `index`. Gives the call as that leaves it.
    fn admit<T>(
        &self,
        index: usize,
        then: impl FnOnce(Result<Admitted<'_>, Refused>) -> T,
    ) -> Option<(PendingCall, T)> {
        let machine = &self.state.machine;
        let call = machine.pending().get(index.checked_sub(machine.next_index())?)?;
        let mut pending = PendingCall::new(index, call, self.ledger.inputs.edit(index));
        self.has_looked.store(false, Ordering::Relaxed);
        let policies = with_allowlist(&self.ledger, self.policies);
        let verdict =
            then(self.agent.gateway.admit(&mut pending, &policies, &self.state.call_context()));
        // A verdict that rests on the host's files cannot be had offline.
        (!self.has_looked.load(Ordering::Relaxed)).then_some((pending, verdict))
    }

    /// Whether policies would give `pending` the arguments that they did, if any.
    fn rewriting(&self, pending: &PendingCall, recorded: Option<&str>) -> Compared {
        let place = format!("the arguments of `{}`", pending.call.name);
        let both = [recorded, pending.edit.arguments.as_deref()];
        let [recorded, current] = both.map(|it| it.unwrap_or("(the model's own)"));
        same(self.state.machine.steps(), &place, recorded, current)
    }

    /// Whether a person would be shown the same arguments.
    fn request(&self, InputRequested { index, request }: &InputRequested) -> Compared {
        let admitted = index.and_then(|index| self.admit(index, |_| ()));
        let Some((pending, ())) = admitted.filter(|(it, ())| it.may_rewrite) else { return Ok(()) };
        let shown = request.rewritten_from.as_ref().map(|_| request.arguments.to_string());
        self.rewriting(&pending, shown.as_deref())
    }

    /// Whether the gateway would treat the call as it was treated.
    fn admission(&self, finished: &ToolFinished, files: &ChangeSet) -> Compared {
        let Some(call) = self.state.machine.pending().first() else { return Ok(()) };
        // It may have been admitted before the resumption, under what held then.
        if finished.child.is_some() && self.is_resumed {
            return Ok(());
        }
        let recorded = match finished.not_run {
            None => RUNS.into(),
            Some(NotRunReason::Refused) => finished.content.text(),
            Some(_) => return Ok(()),
        };
        if recorded.starts_with(wording::INVALID_ARGUMENTS) && self.may_be_reworded(&call.name) {
            return Ok(());
        }
        let judged = self.admit(finished.index, |admitted| {
            let admitted = admitted.map_err(|refused| refused.message)?;
            if admitted.needs_approval
                && !self.ledger.inputs.is_approved(finished.index, &call.name)
            {
                return Err("(the call waits for approval)".to_owned());
            }
            if admitted.question.is_some() && self.ledger.inputs.answer(finished.index).is_none() {
                return Err("(the call waits for an answer)".to_owned());
            }
            admitted.check_changes(|| files.clone()).map_err(|refused| refused.message)
        });
        let Some((pending, current)) = judged else { return Ok(()) };
        let place = format!("the call of `{}`", call.name);
        let current = current.as_ref().err().map_or(RUNS, String::as_str);
        // How faults are described is wink's affair, and may change from release to release.
        if [&recorded, current].iter().all(|it| it.starts_with(wording::INVALID_ARGUMENTS)) {
            return Ok(());
        }
        same(self.state.machine.steps(), &place, &recorded, current)?;
        if !pending.may_rewrite || finished.edit.is_personal() {
            return Ok(());
        }
        self.rewriting(&pending, finished.edit.arguments.as_deref())
    }

    /// Whether the same sections would open after the call, and the same feedback follow it.
    fn notes(&mut self, finished: &ToolFinished, at: Timestamp) -> Compared {
        let mut current = ToolFinished::default();
        let state = self.state.session.snapshot();
        let budget = self.ledger.budget(&self.ledger.config.limits, None);
        self.state.add_notes(&mut current, &state, (&self.ledger, &budget), at);
        let step = self.state.machine.steps();
        same(step, "the sections that a call opens", &finished.opened, &current.opened)?;
        let tools = self.listed(&current.tools);
        same(step, "the tools that a call adds", &self.listed(&finished.tools), &tools)?;
        let [recorded, current] = [finished, &current].map(|finished| {
            let texts = finished.feedback.iter().map(|given| given.feedback.to_string());
            texts.collect::<Vec<_>>().join("\n")
        });
        same(step, "the feedback after a call", &recorded, &current)
    }
}

fn same(step: u32, place: &str, recorded: &str, current: &str) -> Compared {
    if recorded == current { Ok(()) } else { Err(diverges(step, place, recorded, current)) }
}

pub(super) fn diverges(
    step: u32,
    place: &str,
    recorded: impl Into<String>,
    current: impl std::fmt::Display,
) -> Divergence {
    Divergence {
        step,
        place: place.to_owned(),
        recorded: recorded.into(),
        current: current.to_string(),
    }
}
