//! Checks that wait for a person.

use std::time::Duration;

use serde_json::json;
use wink_core::Limits;
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_prompt::resources::Resources;
use wink_runtime::{Replay, Runner, StoredRun};
use wink_testkit::{FakeClock, ScriptedModel};
use wink_verify::Person;

use crate::contract;
use crate::contracts::agent;

#[tokio::test]
async fn the_time_that_a_person_takes_over_a_check_does_not_count_against_the_deadline() {
    let checks = json!([{"name": "reads well"}, {"name": "looks right"}]);
    let agent = agent(&contract(json!({"verification": {"manual_checks": checks}})));
    let clock = FakeClock::new();
    let runner = Runner::new(ScriptedModel::new().text("Done."), MemoryStore::new());
    let runner = runner.with_clock(clock.clone());
    let slow = Person::new(move |_| {
        clock.advance(Duration::from_hours(1));
        async {
            tokio::task::yield_now().await;
            Some(true)
        }
    });
    let mut limits = Limits::default();
    limits.deadline = Some(Duration::from_mins(1));
    let run = runner.run(&agent, ()).workspace(Workspace::new()).limits(limits);
    let outcome = run.resources(&Resources::new().instance(slow)).await.unwrap();
    assert_eq!(outcome.output().unwrap(), "Done.");
    let stored = StoredRun::load(runner.store(), &outcome.summary().id).await.unwrap();
    assert_eq!((outcome.summary().working_ms, stored.summary().working_ms), (0, 0));
    let replayed = Replay::new(&agent, stored.summary().id.clone()).check(runner.store()).await;
    assert_eq!(replayed.unwrap().divergence, None);
}
