//! Limits on cost, for a run, a shared budget and a day. A token of output costs a cent here.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::json;
use wink_core::{Budget, Day, Effect, History, Limits, Message, Model, ModelError, ModelErrorKind};
use wink_core::{ModelEvent, ModelStream, Prices, Reply, Request, Retry, StopReason, Usage};
use wink_journal::{MemoryStore, SpendQuery, Store, StoreError};
use wink_prompt::{FnTool, tool};
use wink_runtime::{Agent, ErrorKind, Outcome, Runner, StartError, Status, daily_spend};
use wink_testkit::{FakeClock, ScriptedModel, calls_reply, text_reply};

use crate::faulty::Faulty;
use crate::{agent_with, id, runner, save};

const DAY: Duration = Duration::from_hours(24);

pub(crate) fn prices() -> Prices {
    Prices::new(0.0, 10_000.0)
}

fn of_tokens(mut reply: Reply, tokens: u64) -> Reply {
    reply.usage = Some(Usage::new(1, tokens));
    reply
}

/// Answers with 40 tokens, unless it is cut off first, as a provider would.
pub(crate) fn wordy() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        Ok(match request.max_output_tokens.filter(|cap| *cap < 40) {
            Some(cap) => of_tokens(Reply::new(text_reply("do").parts, StopReason::Truncated), cap),
            None => of_tokens(text_reply("done"), 40),
        })
    })
}

/// Takes a second over each reply of at most 50 tokens, and notes how many were ever in flight.
#[derive(Clone)]
struct Slow(ScriptedModel, Arc<[AtomicU32; 2]>);

impl Model for Slow {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn max_output_tokens(&self) -> Option<u64> {
        Some(50)
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let [now, most] = &*self.1;
        most.fetch_max(now.fetch_add(1, Relaxed) + 1, Relaxed);
        let answer = move |()| {
            now.fetch_sub(1, Relaxed);
            self.0.stream(request)
        };
        Box::pin(tokio::time::sleep(Duration::from_secs(1)).map(answer).flatten_stream())
    }
}

/// An external tool that asks the run's model.
fn think() -> FnTool<(), String> {
    tool("think", "Thinks.", async |(), context| {
        let mut history = History::new("Think.");
        history.push(Message::user("Now."));
        Ok(context.model()?.reply(Request::new(&history)).await?.text().into_owned())
    })
}

fn per_run(usd: f64) -> Limits {
    Limits::default().with_max_cost_usd(usd)
}

fn daily(usd: f64) -> Agent {
    agent_with(save()).with_limits(Limits::default().with_max_cost_usd_per_day(usd))
}

fn cents(outcome: &Outcome<String>) -> String {
    format!("{:.0}", outcome.summary().cost_usd.unwrap() * 100.0)
}

fn caps(model: &ScriptedModel) -> Vec<Option<u64>> {
    model.requests().iter().map(|request| request.max_output_tokens).collect()
}

#[tokio::test]
async fn a_reply_is_capped_at_what_is_left_and_half_of_one_is_no_answer() {
    let model = wordy().then(of_tokens(calls_reply([("save", json!({"text": "a"}))]), 70));
    let (runner, agent) = (runner(&model).with_prices(prices()), agent_with(save()));
    let stopped = runner.run(&agent, ()).id(id("r")).limits(per_run(1.005)).await.unwrap();
    assert_eq!(caps(&model), [Some(100), Some(30)]);
    assert_eq!((stopped.output().unwrap_err().kind, &*cents(&stopped)), (ErrorKind::Budget, "100"));
    assert_eq!(stopped.summary().steps, 1);

    let done = runner.resume(&agent, id("r")).limits(per_run(1e6)).await.unwrap();
    assert_eq!((done.output().unwrap().as_str(), &*cents(&done)), ("done", "140"));
    let requests = model.requests();
    assert_eq!(
        (&requests[2].messages, requests[2].max_output_tokens),
        (&requests[1].messages, None)
    );
}

#[tokio::test]
async fn a_request_whose_input_costs_more_than_is_left_is_not_sent() {
    let model = wordy();
    let run = async |prices| {
        let run = runner(&model).with_prices(prices).run(&agent_with(save()), ());
        run.message("word ".repeat(600)).limits(per_run(1.5)).await.unwrap().summary().status
    };
    // Writing it to the cache is the dearer way.
    assert_eq!(run(Prices::new(1000.0, 0.0).with_cache(0.0, 2000.0)).await, Status::Stopped);
    assert!(model.requests().is_empty());
    assert_eq!(run(Prices::new(1000.0, 0.0)).await, Status::Completed);
}

#[tokio::test]
async fn a_cap_that_the_server_refuses_is_lowered_and_never_left_out() {
    let run = async |usd| {
        let model = ScriptedModel::from_fn(|request| match request.max_output_tokens {
            None | Some(16..=8192) => Ok(text_reply("done")),
            _ => Err(ModelError::new(ModelErrorKind::BadRequest, "max_tokens is out of range")),
        });
        let run = runner(&model).with_prices(prices()).run(&agent_with(save()), ());
        let ended = run.limits(per_run(usd)).await.unwrap();
        (ended.output().err().map(|error| error.kind), caps(&model))
    };
    assert_eq!(run(200.005).await, (None, vec![Some(20_000), Some(16_384), Some(8192)]));
    assert_eq!(run(0.105).await, (Some(ErrorKind::Budget), vec![Some(10)]));

    // A cap that only left room for others gives way to none, as the longest reply can be paid for.
    let model =
        wordy().fail(ModelError::new(ModelErrorKind::BadRequest, "max_tokens is too large"));
    assert!(
        runner(&model)
            .with_prices(prices())
            .run(&daily(2000.005), ())
            .await
            .unwrap()
            .output()
            .is_ok()
    );
    assert_eq!(caps(&model), [Some(25_000), None]);
}

#[tokio::test]
async fn a_run_that_shares_a_limit_takes_a_part_of_it_until_a_reply_needs_more() {
    let model = wordy().then(of_tokens(Reply::new(Vec::new(), StopReason::Truncated), 10_000));
    let done = runner(&model).with_prices(prices()).run(&daily(800.005), ()).await.unwrap();
    assert_eq!((done.output().unwrap().as_str(), done.summary().steps), ("done", 1));
    assert_eq!(caps(&model), [Some(10_000), Some(70_000)]);
}

#[tokio::test]
async fn a_reply_that_no_day_pays_for_is_not_asked_for_every_day() {
    let clock = FakeClock::new();
    let (runner, agent) =
        (runner(&wordy()).with_prices(prices()).with_clock(clock.clone()), daily(0.3));
    let first = runner.run(&agent, ()).id(id("r")).await.unwrap().output().unwrap_err();
    clock.advance(DAY);
    let second = runner.resume(&agent, id("r")).await.unwrap().output().unwrap_err();
    assert_eq!(
        (first.is_daily_limit(), second.is_daily_limit(), second.kind),
        (true, false, ErrorKind::Budget)
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_abandoned_counts_for_the_time_that_it_took() {
    for model in [ScriptedModel::new().hang(), ScriptedModel::new().call("think", json!({})).hang()]
    {
        let clock = FakeClock::new();
        let runner = runner(&model).with_prices(prices()).with_clock(clock.clone());
        let later = async move {
            tokio::time::sleep(Duration::from_secs(1)).await;
            clock.advance(Duration::from_secs(3));
        };
        runner.run(&agent_with(think()), ()).stop_on(later).await.unwrap();
        let totals = daily_spend(runner.store(), SpendQuery::new(Day(0)..=Day::MAX)).await.unwrap();
        let tokens = 300 + 5 * (model.requests().len() as u64 - 1);
        assert_eq!(
            (totals[0].spend.cost, totals[0].spend.unpriced_replies),
            (tokens * 10_000_000, 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_in_flight_at_midnight_has_its_share_of_the_new_day() {
    let (model, clock) = (wordy().hang(), FakeClock::new());
    let (runner, agent) =
        (runner(&model).with_prices(prices()).with_clock(clock.clone()), daily(1.0));
    clock.advance(Duration::from_mins(24 * 60 - 1));
    let _hanging = tokio::spawn(runner.run(&agent, ()).into_future());
    tokio::time::sleep(Duration::from_secs(1)).await;
    clock.advance(Duration::from_mins(2));
    assert!(runner.run(&agent, ()).await.unwrap().output().is_err());
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn attempts_that_break_off_use_the_limit_up() {
    /// Streams 25 tokens, loses its connection and tries again, for ever.
    struct Broken;

    impl Model for Broken {
        fn name(&self) -> &'static str {
            "broken"
        }

        fn stream<'a>(&'a self, _: Request<'a>) -> ModelStream<'a> {
            let lost = ModelError::new(ModelErrorKind::Unavailable, "lost");
            let retry = ModelEvent::Retrying(Retry::new(2, Duration::ZERO, lost));
            stream::iter([ModelEvent::Text("x".repeat(100)), retry]).cycle().map(Ok).boxed()
        }
    }

    let run = Runner::new(Broken, MemoryStore::new()).with_prices(prices());
    let stopped = run.run(&agent_with(save()), ()).limits(per_run(1.005)).await.unwrap();
    assert_eq!(stopped.output().unwrap_err().kind, ErrorKind::Budget);
    assert_eq!(stopped.summary().estimated_usage.output_tokens, 100);
}

#[tokio::test(start_paused = true)]
async fn runs_that_share_a_limit_work_side_by_side_and_never_pass_it() {
    for (agent, budget) in
        [(daily(4.205), Budget::default()), (agent_with(save()), Budget::new(&per_run(4.205)))]
    {
        let model = Slow(wordy(), Arc::default());
        let runner = Runner::new(model.clone(), MemoryStore::new()).with_prices(prices());
        let runner = runner.with_clock(FakeClock::new());
        let runs = (0..30).map(|_| runner.run(&agent, ()).budget(&budget).into_future());
        let ended: Vec<_> = join_all(runs).await.into_iter().map(Result::unwrap).collect();
        let completed = ended.iter().filter(|run| run.output().is_ok()).count();
        let tokens: u64 = ended.iter().map(|run| run.summary().usage.output_tokens).sum();
        assert_eq!((completed, tokens, model.1[1].load(Relaxed)), (10, 420, 8));
    }
}

#[tokio::test]
async fn a_daily_limit_stops_every_run_of_its_agent_until_midnight() {
    let (model, clock) = (wordy(), FakeClock::new());
    let runner = runner(&model).with_prices(prices()).with_clock(clock.clone());
    // A run counts although it had no limit, and although it has been deleted.
    runner.run(&agent_with(save()), ()).id(id("first")).await.unwrap();
    wink_runtime::delete_run(runner.store(), &id("first")).await.unwrap();
    let agent = daily(0.805);
    assert!(runner.run(&agent, ()).await.unwrap().output().is_ok());

    clock.advance(Duration::from_hours(23));
    let lifted = Limits::default().with_max_cost_usd_per_day(100.0);
    let stopped = runner.run(&agent, ()).id(id("r")).limits(lifted).await.unwrap();
    let error = stopped.output().unwrap_err();
    assert_eq!((error.kind, error.retry_after_ms), (ErrorKind::Budget, Some(3_600_000)));
    assert!(error.is_daily_limit() && stopped.summary().is_resumable());
    assert!(runner.resume(&agent, id("r")).await.unwrap().output().is_err());
    assert_eq!(model.requests().len(), 2);

    let other = wink_prompt::Prompt::builder("ns", "other").section(crate::section());
    let other = Agent::new(other.build().unwrap()).unwrap().with_limits(agent.limits().clone());
    assert!(runner.run(&other, ()).await.unwrap().output().is_ok());
    clock.advance(Duration::from_hours(1));
    assert_eq!(runner.resume(&agent, id("r")).await.unwrap().output().unwrap(), "done");
}

#[tokio::test]
async fn a_changed_daily_limit_holds_for_a_run_that_began_under_the_old_one() {
    let runner = runner(&wordy()).with_prices(prices());
    assert!(runner.run(&daily(0.1), ()).id(id("r")).await.unwrap().output().is_err());
    assert!(runner.resume(&daily(1.0), id("r")).await.unwrap().output().is_ok());
    assert!(runner.run(&daily(0.1), ()).id(id("s")).await.unwrap().output().is_err());
    assert!(runner.resume(&agent_with(save()), id("s")).await.unwrap().output().is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_live_runs_reservation_is_waited_for_and_a_dead_ones_is_not() {
    let (runner, agent) = (runner(&wordy().hang()).with_prices(prices()), daily(1.0));
    let hanging = tokio::spawn(runner.run(&agent, ()).into_future());
    tokio::time::sleep(Duration::from_secs(1)).await;
    let error = runner.run(&agent, ()).id(id("r")).await.unwrap().output().unwrap_err();
    assert!(error.is_daily_limit() && error.message.contains("reserved by other runs"), "{error}");
    assert_eq!(error.retry_after_ms, Some(2000));

    hanging.abort();
    assert!(hanging.await.is_err());
    assert!(runner.resume(&agent, id("r")).await.unwrap().output().is_ok());
}

#[tokio::test]
async fn a_tool_whose_request_cannot_be_paid_for_is_called_again_the_next_day() {
    let limits = Limits::default().with_max_cost_usd_per_day(0.9);
    let agent = agent_with(think().with_effect(Effect::ReadOnly)).with_limits(limits);
    let (model, clock) =
        (wordy().then(of_tokens(calls_reply([("think", json!({}))]), 80)), FakeClock::new());
    let runner = runner(&model).with_prices(prices()).with_clock(clock.clone());
    let stopped = runner.run(&agent, ()).id(id("r")).await.unwrap();
    assert!(stopped.output().unwrap_err().is_daily_limit());

    clock.advance(DAY);
    assert!(runner.resume(&agent, id("r")).await.unwrap().output().is_ok());
    assert_eq!(crate::results(&model), ["done"]);
}

#[tokio::test]
async fn an_external_call_whose_request_cannot_be_paid_for_is_not_left_in_doubt() {
    let agent = agent_with(think()).with_limits(Limits::default().with_max_cost_usd_per_day(0.9));
    let (model, clock) =
        (wordy().then(of_tokens(calls_reply([("think", json!({}))]), 80)), FakeClock::new());
    let runner = runner(&model).with_prices(prices()).with_clock(clock.clone());
    assert!(
        runner.run(&agent, ()).id(id("r")).await.unwrap().output().unwrap_err().is_daily_limit()
    );
    clock.advance(DAY);
    assert!(runner.resume(&agent, id("r")).await.unwrap().output().is_ok());
    assert!(
        crate::results(&model)[0].contains("max_cost_usd_per_day"),
        "{:?}",
        crate::results(&model)
    );
}

#[tokio::test]
async fn a_daily_limit_that_could_not_hold_is_refused() {
    let unpriced = runner(&wordy()).run(&daily(1.0), ()).await;
    assert!(matches!(unpriced, Err(StartError::Unpriced { .. })));
    let no_sums =
        Runner::new(wordy(), Faulty::new(&MemoryStore::new(), Store::append)).with_prices(prices());
    let refused = no_sums.run(&daily(1.0), ()).await;
    assert!(matches!(refused, Err(StartError::Store(StoreError::Misconfigured(_)))));

    let mut cached = of_tokens(calls_reply([("save", json!({"text": "a"}))]), 1);
    cached.usage.iter_mut().for_each(|usage| usage.cache_read_tokens = 1);
    let runner = runner(&wordy().then(cached)).with_prices(prices());
    let error = runner.run(&daily(1.0), ()).await.unwrap().output().unwrap_err();
    assert!(error.message.contains("cost is unknown") && !error.is_daily_limit(), "{error}");
}
