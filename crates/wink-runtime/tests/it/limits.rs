use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use wink_core::{Limits, Prices, Usage};
use wink_prompt::{Context, tool};
use wink_runtime::{ErrorDetail, ErrorKind, Status};
use wink_testkit::{FakeClock, ScriptedModel, calls_reply};

use crate::{Note, agent_with, runner, save};

fn limits(set: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    set(&mut limits);
    limits
}

#[tokio::test]
async fn budgets_count_the_whole_run_and_keep_its_work() {
    let model = ScriptedModel::from_fn(|request| {
        let text = request.messages.len().to_string();
        let mut reply = calls_reply([("save", json!({"text": text}))]);
        reply.usage = Some(Usage::new(10, 5));
        Ok(reply)
    });
    for (limits, steps, saved) in [
        (limits(|l| l.max_steps = Some(2)), 2, 2),
        (limits(|l| l.max_total_tokens = Some(30)), 3, 2),
        (limits(|l| l.max_input_tokens = Some(19)), 2, 1),
        (limits(|l| l.max_output_tokens = Some(15)), 4, 3),
    ] {
        let outcome =
            runner(&model).run(&agent_with(save()).with_limits(limits), ()).await.unwrap();
        let summary = outcome.summary();
        assert_eq!(
            (summary.status, outcome.output().unwrap_err().kind),
            (Status::Stopped, ErrorKind::Budget)
        );
        assert_eq!((summary.steps, outcome.state().slice::<Note>().len()), (steps, saved));
    }
}

#[tokio::test]
async fn a_deadline_interrupts_a_model_request() {
    let (model, clock) =
        (ScriptedModel::new().call("save", json!({"text": "a"})).hang(), FakeClock::new());
    let run = runner(&model).with_clock(clock.clone()).run(&agent_with(save()), ());
    let run = run.limits(limits(|l| l.deadline = Some(Duration::from_secs(9))));
    let (outcome, ()) =
        tokio::join!(biased; run.into_future(), async { clock.advance(Duration::from_secs(9)) });
    let outcome = outcome.unwrap();
    assert_eq!(
        (outcome.output().unwrap_err().kind, model.requests().len()),
        (ErrorKind::Deadline, 2)
    );
    assert!(outcome.workspace().exists("a"));
}

#[tokio::test]
async fn a_signal_interrupts_a_tool_and_drops_what_it_staged() {
    let leaked = Arc::new(Mutex::new(None));
    let slot = Arc::clone(&leaked);
    let hang = tool("hang", "Hangs.", move |(), context: Context| {
        context.workspace().write("half", "done").unwrap();
        *slot.lock().unwrap() = Some(context);
        pending::<Result<(), _>>()
    });
    let (model, clock) = (ScriptedModel::new().call("hang", json!({})), FakeClock::new());
    let run = runner(&model).with_clock(clock.clone()).run(&agent_with(hang), ());
    let outcome = run.stop_on(async move { clock.sleeping(1).await }).await.unwrap();
    assert_eq!(outcome.output().unwrap_err().kind, ErrorKind::Interrupted);
    assert!(!outcome.workspace().exists("half"));
    assert!(leaked.lock().unwrap().take().unwrap().is_cancelled());
}

#[tokio::test]
async fn cost_is_known_only_from_prices_and_a_limit_on_it_needs_them() {
    let run = async |usage, prices, max_cost_usd| {
        let mut reply = calls_reply([("save", json!({"text": "a"}))]);
        reply.usage = Some(usage);
        let runner = runner(&ScriptedModel::new().then(reply).text("done")).with_prices(prices);
        runner.run(&agent_with(save()), ()).limits(limits(|l| l.max_cost_usd = max_cost_usd)).await
    };
    let ending = |outcome: Result<wink_runtime::Outcome<String>, _>| {
        outcome.map(|outcome| (outcome.summary().status, outcome.summary().cost_usd)).ok()
    };
    let (usage, prices) = (Usage::new(90, 5), Prices::new(10_000.0, 100_000.0));
    let mut cached = usage;
    cached.cache_read_tokens = 1;
    assert_eq!(ending(run(usage, prices, Some(3.0)).await), Some((Status::Completed, Some(2.0))));
    assert_eq!(ending(run(usage, prices, Some(2.0)).await), Some((Status::Stopped, Some(1.4))));
    assert_eq!(ending(run(usage, Prices::default(), None).await), Some((Status::Completed, None)));
    assert_eq!(ending(run(cached, prices, Some(9.0)).await), Some((Status::Stopped, None)));
    let refused = run(usage, Prices::default(), Some(9.0)).await;
    assert!(matches!(refused, Err(wink_runtime::StartError::Unpriced { .. })));
}

#[tokio::test]
async fn the_nearer_of_the_two_deadlines_stops_a_run_and_is_what_its_tools_see() {
    let minutes = Duration::from_mins;
    for (work, moment, detail) in [(5, 3, Some(ErrorDetail::DeadlineAt)), (3, 5, None)] {
        let left = tool("left", "Tells.", async |(), context: Context| {
            Ok(context.deadline().unwrap().remaining().as_secs())
        });
        let (model, clock) =
            (ScriptedModel::new().call("left", json!({})).hang(), FakeClock::new());
        let limits = Limits::default().with_deadline(minutes(work));
        let limits = limits.with_deadline_at(FakeClock::START + minutes(moment));
        let run =
            runner(&model).with_clock(clock.clone()).run(&agent_with(left), ()).limits(limits);
        let (outcome, ()) = tokio::join!(run.into_future(), async {
            while model.requests().len() < 2 {
                tokio::task::yield_now().await;
            }
            clock.advance(minutes(3));
        });
        let error = outcome.unwrap().into_output().unwrap_err();
        assert_eq!((error.kind, error.detail), (ErrorKind::Deadline, detail));
        assert_eq!(crate::results(&model), ["180"]);
    }
}

#[tokio::test]
async fn a_run_whose_moment_has_passed_asks_nothing() {
    let model = ScriptedModel::new().text("Too late.");
    let limits = Limits::default().with_deadline_at(FakeClock::START);
    let outcome = runner(&model).run(&agent_with(save()), ()).limits(limits).await.unwrap();
    assert_eq!(outcome.summary().error_detail(), Some(ErrorDetail::DeadlineAt));
    assert_eq!((outcome.summary().status, model.requests().len()), (Status::Stopped, 0));
}

#[tokio::test]
async fn each_message_and_each_resumption_has_its_own_steps_within_those_of_the_run() {
    let model = ScriptedModel::from_fn(|request| {
        Ok(calls_reply([("save", json!({"text": request.messages.len().to_string()}))]))
    });
    let limits = Limits::default().with_max_steps_per_message(2).with_max_steps(7);
    let mut chat =
        runner(&model).run(&agent_with(save()).with_limits(limits), ()).into_conversation();
    let mut ends = Vec::new();
    for message in [Some("One."), Some("Two."), None, Some("Three.")] {
        let turn = match message {
            Some(message) => chat.send(message),
            None => chat.resume(),
        };
        let outcome = turn.outcome().await.unwrap();
        assert_eq!(outcome.output().unwrap_err().kind, ErrorKind::Budget);
        ends.push((outcome.summary().steps, outcome.summary().error_detail()));
    }
    let of_message = Some(ErrorDetail::MessageStepLimit);
    assert_eq!(ends, [(2, of_message), (4, of_message), (6, of_message), (7, None)]);
}
