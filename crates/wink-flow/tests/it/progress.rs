//! What a run knows of its children's work while they are still at it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use wink_core::{Limits, ModelError, ModelErrorKind, Prices};
use wink_flow::Delegation;
use wink_prompt::{Section, tool};
use wink_runtime::{Agent, ErrorKind, Pending, Runner, StoredRun, Summary};
use wink_testkit::{FakeClock, ScriptedModel};

use crate::stages::define;
use crate::{World, follow, id, task};

const MINUTE: Duration = Duration::from_mins(1);

/// An agent whose tool `slow` takes a minute, and whose tool `kill` ends the process's work.
struct Timed {
    world: World,
    clock: FakeClock,
    killed: Arc<Notify>,
    agent: Agent,
}

impl Timed {
    fn new() -> Self {
        let (world, clock, killed) = (World::new(), FakeClock::new(), Arc::new(Notify::new()));
        let hand = clock.clone();
        let slow = tool("slow", "Takes a minute.", move |(), _| {
            let hand = hand.clone();
            async move {
                let_others_run().await;
                hand.advance(MINUTE);
                Ok("done")
            }
        });
        let signal = Arc::clone(&killed);
        let kill = tool("kill", "Never returns.", move |(), _| {
            let signal = Arc::clone(&signal);
            async move {
                let_others_run().await;
                signal.notify_one();
                Ok(std::future::pending::<bool>().await)
            }
        });
        let section = Section::new("time", "Time", "Wait.").tool(slow).tool(kill);
        let prompt = world.prompt(Delegation::new()).section(section).build().unwrap();
        Self { world, clock, killed, agent: Agent::new(prompt).unwrap() }
    }

    fn runner(&self) -> Runner {
        self.world.runner().with_clock(self.clock.clone())
    }

    fn flow(&self, script: Value) -> Agent<Value> {
        define(self.agent.clone(), move |it| {
            let stage = it.stage("only", &script);
            async move { Ok(json!(stage.await?.output())) }
        })
    }

    /// Drops `run` once it calls `kill`, and gives what its journal says then.
    async fn killed(&self, run: impl IntoFuture) -> Summary {
        tokio::select! {
            _ = run.into_future() => panic!("the run ended by itself"),
            () = self.killed.notified() => {}
        }
        let_others_run().await;
        StoredRun::load(&*self.world.store, &id("r")).await.unwrap().summary().clone()
    }
}

async fn let_others_run() {
    for _ in 0..16 {
        tokio::task::yield_now().await;
    }
}

fn two_minutes_then_a_kill() -> Value {
    json!([[["slow", {}]], [["slow", {}]], [["kill", {}]], [["slow", {}]], [["slow", {}]]])
}

#[tokio::test]
async fn a_kill_in_a_stage_does_not_reset_the_deadline_of_its_flow() {
    let timed = Timed::new();
    let flow = timed.flow(two_minutes_then_a_kill());
    let limits = Limits::default().with_deadline(MINUTE * 5 / 2);
    let killed = timed.killed(timed.runner().run(&flow, ()).id(id("r")).limits(limits)).await;
    assert_eq!((killed.working_ms, killed.child_steps), (120_000, 2));

    timed.clock.advance(Duration::from_hours(48));
    let outcome = timed.runner().resume(&flow, id("r")).await.unwrap();
    assert_eq!(outcome.output().unwrap_err().kind, ErrorKind::Deadline);
    assert_eq!(outcome.summary().working_ms, 180_000);
}

#[tokio::test]
async fn the_time_of_a_helper_reaches_every_run_above_it() {
    let timed = Timed::new();
    let flow = timed.flow(json!([[task(&two_minutes_then_a_kill())]]));
    let killed = timed.killed(timed.runner().run(&flow, ()).id(id("r"))).await;
    let stage = timed.world.children().await.remove(0);
    assert_eq!((killed.working_ms, stage.working_ms), (120_000, 120_000));
}

#[tokio::test]
async fn the_first_answer_to_a_stage_ends_the_outage_of_its_flow() {
    let timed = Timed::new();
    let flow = timed.flow(json!([[["kill", {}]]]));
    let on = |model| Runner::new(model, Arc::clone(&timed.world.store));
    let down = ScriptedModel::new().fail(ModelError::new(ModelErrorKind::Unavailable, "down"));
    let run = on(down).with_clock(timed.clock.clone()).run(&flow, ()).id(id("r"));
    assert!(run.await.unwrap().summary().unavailable_since.is_some());

    let up = on(ScriptedModel::from_fn(follow)).with_clock(timed.clock.clone());
    assert_eq!(timed.killed(up.resume(&flow, id("r"))).await.unavailable_since, None);
}

#[tokio::test]
async fn a_wait_that_brought_no_decision_is_not_work() {
    let timed = Timed::new();
    let flow = define(timed.agent.clone(), |it| async move {
        let asks = it.stage("asks", &json!([[["ask_user", {"question": "Sure?"}]]]));
        let works = it.stage("works", &two_minutes_then_a_kill());
        it.0.all(2, [asks, works]).await?;
        Ok(Value::Null)
    });
    let clock = timed.clock.clone();
    let later = move |_: Pending| {
        clock.advance(5 * MINUTE);
        std::future::ready(None)
    };
    let killed = timed.killed(timed.runner().run(&flow, ()).id(id("r")).ask(later)).await;
    assert_eq!((killed.working_ms, killed.pending.len()), (120_000, 1));
}

#[tokio::test]
async fn a_stage_that_spent_nothing_without_prices_hides_none_of_its_later_cost() {
    let timed = Timed::new();
    let flow = timed.flow(json!([[["slow", {}]], "done"]));
    let down = ScriptedModel::new().fail(ModelError::new(ModelErrorKind::Unavailable, "down"));
    let unpriced = Runner::new(down, Arc::clone(&timed.world.store));
    unpriced.with_clock(timed.clock.clone()).run(&flow, ()).id(id("r")).await.unwrap();

    let priced = timed.runner().with_prices(Prices::new(1e6, 1e6));
    let outcome = priced.resume(&flow, id("r")).await.unwrap();
    let stage = timed.world.children().await.remove(0);
    assert!(stage.cost_usd.unwrap() > 0.0);
    assert_eq!(outcome.summary().cost_usd, stage.cost_usd);
}
