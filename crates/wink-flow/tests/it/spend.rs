//! Whose spending a helper's or a stage's is. Each reply costs a dollar here.

use std::time::Duration;

use serde_json::json;
use wink_core::{Day, Limits, Prices};
use wink_journal::{MemoryStore, SpendQuery, Store, export, import};
use wink_runtime::{Runner, Status, daily_spend};
use wink_testkit::FakeClock;

use crate::stages::define;
use crate::{World, id, send, task};

fn priced(world: &World, clock: &FakeClock) -> Runner {
    world.runner().with_prices(Prices::new(0.0, 200_000.0)).with_clock(clock.clone())
}

/// It leaves too little for a token, after so many `replies`.
fn daily(replies: u32) -> Limits {
    Limits::default().with_max_cost_usd_per_day(f64::from(replies) + 0.1)
}

/// Each agent's own dollars, its dollars for others, and its completed runs.
async fn sums(store: &dyn Store) -> Vec<(String, [u64; 3])> {
    let totals = daily_spend(store, SpendQuery::new(Day(0)..=Day::MAX)).await.unwrap();
    let dollars = |cost| cost / 1_000_000_000;
    let figures =
        |it: wink_journal::Spend| [dollars(it.cost), dollars(it.delegated_cost), it.completed];
    totals.into_iter().map(|total| (total.agent, figures(total.spend))).collect()
}

#[tokio::test]
async fn a_helper_at_the_daily_limit_stops_its_whole_tree_until_the_next_day() {
    let (world, clock) = (World::new(), FakeClock::new());
    let (runner, agent) = (priced(&world, &clock), world.agent().with_limits(daily(3)));
    let script = json!([[task(&json!([[send("1")], [send("2")]]))]]).to_string();
    let stopped = runner.run(&agent, ()).id(id("r")).message(script).await.unwrap();
    assert!(stopped.output().unwrap_err().is_daily_limit());
    assert_eq!(sums(runner.store()).await, [("test/agent".into(), [3, 0, 0])]);

    clock.advance(Duration::from_hours(24));
    let done = runner.resume(&agent, id("r")).await.unwrap();
    assert_eq!(
        (done.summary().status, world.sent()),
        (Status::Completed, vec!["1".into(), "2".into()])
    );
    assert_eq!(sums(runner.store()).await[1], ("test/agent".into(), [2, 0, 1]));
}

#[tokio::test]
async fn a_stage_counts_against_the_daily_limits_of_its_flow_and_of_its_own_agent() {
    for (of_flow, of_stage) in [(daily(2), Limits::default()), (Limits::default(), daily(2))] {
        let (world, clock) = (World::new(), FakeClock::new());
        let runner = priced(&world, &clock);
        let flow = define(world.agent().with_limits(of_stage), async |stages| {
            for name in ["a", "b", "c"] {
                stages.stage(name, &json!(["done"])).await?;
            }
            Ok(json!(null))
        });
        let flow = flow.with_limits(of_flow);
        let stopped = runner.run(&flow, ()).id(id("r")).await.unwrap();
        assert!(stopped.output().unwrap_err().is_daily_limit());
        let expected = [("test/agent".into(), [0, 2, 0]), ("test/flow".into(), [2, 0, 0])];
        assert_eq!(sums(runner.store()).await, expected);

        let (mut file, other) = (Vec::new(), MemoryStore::new());
        export(runner.store(), &id("r"), &mut file).await.unwrap();
        import(&other, &file[..], None).await.unwrap();
        assert_eq!(sums(&other).await, expected);

        clock.advance(Duration::from_hours(24));
        assert!(runner.resume(&flow, id("r")).await.unwrap().output().is_ok());
        assert_eq!(world.model.requests().len(), 3);
    }
}
