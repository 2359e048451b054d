//! The machine alone, with no model, tool or store. Time is whatever a test says it is.

use std::time::{Duration, SystemTime};

use serde_json::json;
use wink_core::{Effect, Limits, Message, ModelErrorKind, Reply, ReplyPart, StopReason, Timestamp};
use wink_core::{ToolCall, ToolSpec};

use super::{Action, Concurrency, Machine, Rules, StepLimit};
use crate::journal::{Entry, Ledger, MessageAdded, PromptRendered, Purpose, RunEnded, RunStarted};
use crate::journal::{ToolFinished, ToolStarted};
use crate::{ErrorDetail, ErrorKind, RunError};

struct Simulation {
    machine: Machine,
    ledger: Ledger,
    limits: Limits,
    step_limit: StepLimit,
    elapsed: Duration,
}

fn at(elapsed: Duration) -> Timestamp {
    (SystemTime::UNIX_EPOCH + elapsed).into()
}

impl Simulation {
    fn new(limits: Limits, step_limit: StepLimit) -> Self {
        let elapsed = Duration::ZERO;
        let ledger = Ledger::new("run".parse().unwrap(), &RunStarted::default(), at(elapsed));
        let mut run = Self { machine: Machine::default(), ledger, limits, step_limit, elapsed };
        let tools = vec![ToolSpec::new("look", "Look.", json!({"type": "object"}))];
        run.apply(Entry::PromptRendered(PromptRendered {
            text: "Work.".into(),
            tools,
            events: vec![],
        }));
        run.apply(Entry::MessageAdded(MessageAdded::from_user("Go.".into(), None)));
        run
    }

    fn rules(&self) -> Rules<'_> {
        Rules {
            limits: &self.limits,
            step_limit: self.step_limit,
            compacts: true,
            schema: None,
            announce_schema: false,
            previews_schema: false,
            chooses_chapters: false,
            max_repairs: 1,
            max_resumptions: 0,
            max_continuations: 1,
        }
    }

    fn apply(&mut self, entry: Entry) {
        self.ledger.apply(&entry, at(self.elapsed));
        self.machine.apply(entry);
    }

    fn next(&self) -> Action<'_> {
        self.machine.next(self.rules())
    }

    fn reply(&mut self, parts: Vec<ReplyPart>) {
        assert!(matches!(self.next(), Action::Ask));
        self.apply(Entry::ModelReplied(Reply::new(parts, StopReason::Finished)));
    }

    fn call(&mut self, names: &[&str]) {
        self.reply(
            names.iter().map(|name| ReplyPart::Call(ToolCall::new(*name, *name, "{}"))).collect(),
        );
    }

    /// One call and its result, which `repeats` an earlier step or not.
    fn step(&mut self, repeats: Option<u32>) {
        self.call(&["look"]);
        let finished = ToolFinished { ok: true, repeats, ..ToolFinished::default() };
        self.apply(Entry::ToolFinished(Box::new(finished)));
    }

    fn tell(&mut self, action: Action<'_>) -> Purpose {
        let Action::Tell(message) = action else { unreachable!("the machine has nothing to tell") };
        let purpose = message.purpose;
        self.machine.interjection(message).into_iter().for_each(|entry| self.apply(entry));
        purpose
    }

    fn tell_next(&mut self) -> Purpose {
        let Action::Tell(message) = self.next() else { unreachable!("it has nothing to tell") };
        self.tell(Action::Tell(message))
    }

    fn time_left(&self) -> Option<Duration> {
        let worked = self.ledger.worked(at(self.elapsed));
        self.machine.time_allowed(self.rules()).map(|allowed| allowed.saturating_sub(worked))
    }
}

fn ending(action: Action<'_>) -> Option<RunError> {
    if let Action::End(error) = action { Some(error) } else { None }
}

#[test]
fn a_run_with_no_limits_stops_after_200_steps_and_resumes_for_more() {
    let mut run = Simulation::new(Limits::default(), StepLimit::Default);
    (0..200).for_each(|_| run.step(None));
    let error = ending(run.next()).unwrap();
    assert_eq!(
        (error.kind, error.detail),
        (ErrorKind::Budget, Some(ErrorDetail::DefaultStepLimit))
    );

    run.apply(Entry::RunEnded(RunEnded::new(Err(error), 0)));
    assert!(matches!(run.next(), Action::Ask));
}

#[test]
fn a_helper_out_of_steps_gets_one_last_turn_whose_calls_are_dropped() {
    let mut run = Simulation::new(Limits::default(), StepLimit::LastTurnAfter(2));
    (0..2).for_each(|_| run.step(None));
    assert_eq!(run.tell_next(), Purpose::OutOfSteps);
    run.call(&["look"]);
    assert!(matches!(run.next(), Action::CheckOutput(_)));
    assert_eq!(run.ledger.summary.cut_short, Some(ErrorKind::Budget));
}

#[test]
fn only_a_helper_gets_more_time_at_its_deadline_and_only_once() {
    let limits = Limits::default().with_deadline(Duration::from_secs(10));
    let late = || RunError::new(ErrorKind::Deadline, "late");
    let root = Simulation::new(limits.clone(), StepLimit::Budget);
    assert_eq!(ending(root.machine.handle_error(late(), root.rules())), Some(late()));

    let mut run = Simulation::new(limits, StepLimit::LastTurnAfter(9));
    run.call(&["look"]);
    run.elapsed += Duration::from_secs(10);
    assert_eq!(run.time_left(), Some(Duration::ZERO));
    assert_eq!(run.tell(run.machine.handle_error(late(), run.rules())), Purpose::OutOfTime);
    assert_eq!(run.time_left(), Some(Duration::from_mins(2)));
    assert!(run.machine.pending().is_empty());
    assert_eq!(ending(run.machine.handle_error(late(), run.rules())), Some(late()));
}

#[test]
fn the_time_between_a_stop_and_a_resumption_is_not_work() {
    let limits = Limits::default().with_deadline(Duration::from_mins(1));
    let mut run = Simulation::new(limits, StepLimit::Budget);
    run.elapsed += Duration::from_secs(20);
    run.step(None);
    run.elapsed += Duration::from_hours(5);
    run.apply(Entry::RunResumed(Box::default()));
    run.elapsed += Duration::from_secs(15);
    assert_eq!(run.time_left(), Some(Duration::from_secs(25)));
}

#[test]
fn a_model_that_repeats_itself_is_asked_for_its_answer_and_then_stopped() {
    let mut run = Simulation::new(Limits::default().with_max_repeats(2), StepLimit::Budget);
    (0..2).for_each(|_| run.step(Some(1)));
    assert_eq!(run.tell_next(), Purpose::Conclude);
    run.step(Some(1));
    assert_eq!(ending(run.next()).map(|error| error.kind), Some(ErrorKind::Stalled));
}

#[test]
fn failed_checks_send_the_model_back_until_the_continuations_are_used_up() {
    let mut run = Simulation::new(Limits::default(), StepLimit::Budget);
    run.reply(vec![ReplyPart::Text("Done.".into())]);
    assert_eq!(run.tell(run.machine.unfinished("tests fail", run.rules())), Purpose::Continue);
    run.reply(vec![ReplyPart::Text("Done.".into())]);
    let error = ending(run.machine.unfinished("tests fail", run.rules()));
    assert_eq!(error.map(|error| error.kind), Some(ErrorKind::Incomplete));
}

#[test]
fn reads_and_delegations_are_batched_and_other_calls_run_alone() {
    let batch = |names: &[&str]| {
        let mut run = Simulation::new(Limits::default(), StepLimit::Budget);
        run.call(names);
        run.machine.batch(|call| match call.name.as_str() {
            "read" => Concurrency::Read,
            "guarded" => Concurrency::GuardedRead,
            "task" => Concurrency::Delegation,
            _ => Concurrency::Exclusive,
        })
    };
    assert_eq!(batch(&["read", "read", "write", "read"]), 2);
    assert_eq!(batch(&["guarded", "read", "guarded"]), 2);
    assert_eq!(batch(&["task", "task", "task", "read"]), 3);
    assert_eq!(batch(&["write", "write"]), 1);
}

#[test]
fn only_an_overflow_is_compacted_at_most_three_times_and_never_on_a_harness() {
    let run = Simulation::new(Limits::default(), StepLimit::Budget);
    let overflow = ModelErrorKind::ContextOverflow;
    assert_eq!([3, 4].map(|times| run.rules().compacts_after(overflow, times)), [true, false]);
    assert!(!run.rules().compacts_after(ModelErrorKind::Quota, 1));
    assert!(!Rules { compacts: false, ..run.rules() }.compacts_after(overflow, 1));
}

#[test]
fn a_message_skips_pending_calls_but_one_that_had_started_may_have_run() {
    let mut run = Simulation::new(Limits::default(), StepLimit::Budget);
    run.call(&["send", "look"]);
    let effect = Effect::External;
    let edit = crate::journal::Edit::default();
    let started = ToolStarted { index: 0, effect, idempotency_key: String::new(), edit };
    run.apply(Entry::ToolStarted(started));
    run.tell(Action::Tell(MessageAdded::from_user("Stop.".into(), None)));

    let results = run.machine.window().history().messages().iter().filter_map(|it| match it {
        Message::Tool(result) => Some(result.was_not_run),
        _ => None,
    });
    assert_eq!(results.collect::<Vec<_>>(), [false, true]);
}
