//! The sums of what each agent spends in a day.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use wink_core::{Clock, Day, Digest, ModelError, ModelErrorKind, RunId};
use wink_journal::{Append, Claim, Epoch, Listing, MemoryStore, Query, Read, Record};
use wink_journal::{SpendQuery, SpendStore, Store, StoreError, StoreFuture, export, import};
use wink_runtime::{Fork, cancel, count_spend, daily_spend, delete_run, list_runs};
use wink_testkit::{FakeClock, ScriptedModel};

use crate::costs::{prices, wordy};
use crate::{agent_with, id, runner, save};

/// A store whose records cannot be read, for this reason.
struct Unreadable(MemoryStore, StoreError);

impl Store for Unreadable {
    fn read(&self, _: Read) -> StoreFuture<'_, Vec<Record>> {
        Box::pin(async { Err(self.1.clone()) })
    }

    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        self.0.append(append)
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        self.0.claim(claim)
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.0.release(run, epoch);
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.0.blob(run, digest)
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        self.0.blobs(run)
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        self.0.list(query)
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        self.0.delete(run)
    }

    fn spend(&self) -> Option<&dyn SpendStore> {
        self.0.spend()
    }
}

/// For each day: its cents, and the runs that started, completed, failed, stopped and were cancelled.
async fn days(store: &dyn Store) -> Vec<(u64, [u64; 5])> {
    let totals = daily_spend(store, SpendQuery::new(Day(0)..=Day::MAX)).await.unwrap();
    let sums = totals.into_iter().map(|total| total.spend);
    sums.map(|it| {
        (it.cost / 10_000_000, [it.started, it.completed, it.failed, it.stopped, it.cancelled])
    })
    .collect()
}

#[tokio::test]
async fn money_counts_on_the_day_it_is_spent_and_a_run_has_one_outcome() {
    let refused = ModelError::new(ModelErrorKind::Auth, "no key");
    let (model, clock) =
        (wordy().call("save", json!({"text": "a"})).fail(refused), FakeClock::new());
    let (runner, agent) =
        (runner(&model).with_prices(prices()).with_clock(clock.clone()), agent_with(save()));
    runner.run(&agent, ()).id(id("r")).await.unwrap();
    assert_eq!(days(runner.store()).await, [(5, [1, 0, 1, 0, 0])]);

    clock.advance(Duration::from_hours(24));
    runner.resume(&agent, id("r")).await.unwrap();
    assert_eq!(days(runner.store()).await, [(5, [1, 0, 0, 0, 0]), (40, [0, 1, 0, 0, 0])]);

    // A fork pays for none of what it shares.
    Fork::new(id("r"), 1).id(id("fork")).at(clock.now()).create(runner.store()).await.unwrap();
    runner.resume(&agent, id("fork")).await.unwrap();
    let expected = [(5, [1, 0, 0, 0, 0]), (80, [1, 2, 0, 0, 0])];
    assert_eq!(days(runner.store()).await, expected);

    // The journals give the same figures in another store, however often they are imported.
    let other = MemoryStore::new();
    for name in ["r", "fork", "r"] {
        let mut file = Vec::new();
        export(runner.store(), &id(name), &mut file).await.unwrap();
        import(&other, &file[..], None).await.unwrap();
        days(&other).await;
        delete_run(&other, &id(name)).await.unwrap();
    }
    assert_eq!(days(&other).await, expected);
}

#[tokio::test]
async fn a_killed_runs_replies_count_and_so_does_its_cancellation() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).hang();
    let runner = runner(&model).with_prices(prices());
    let run = runner.run(&agent_with(save()), ()).id(id("r")).into_future();
    let asked_twice = async {
        while model.requests().len() < 2 {
            tokio::task::yield_now().await;
        }
    };
    drop(futures_util::future::select(run, Box::pin(asked_twice)).await);
    assert_eq!(days(runner.store()).await, [(5, [1, 0, 0, 0, 0])]);
    cancel(runner.store(), &id("r")).await.unwrap();
    assert_eq!(days(runner.store()).await[1], (0, [0, 0, 0, 0, 1]));
}

#[tokio::test]
async fn a_journal_that_is_out_of_reach_is_counted_later_and_a_damaged_one_holds_up_nothing() {
    let runner = runner(&wordy()).with_prices(prices());
    runner.run(&agent_with(save()), ()).id(id("r")).await.unwrap();
    let mut file = Vec::new();
    export(runner.store(), &id("r"), &mut file).await.unwrap();
    let outage = StoreError::Backend("down".into());
    for (fault, expected) in
        [(&outage, vec![(40, [1, 1, 0, 0, 0])]), (&StoreError::Damaged("altered".into()), vec![])]
    {
        let store = MemoryStore::new();
        import(&store, &file[..], None).await.unwrap();
        let counted = count_spend(&Unreadable(store.clone(), fault.clone())).await;
        assert_eq!(counted.err().as_ref(), Some(fault).filter(|fault| **fault == outage));
        assert_eq!(days(&store).await, expected);
    }
}

#[tokio::test]
async fn replies_without_a_price_are_counted_as_such() {
    let runner = runner(&wordy());
    runner.run(&agent_with(save()), ()).await.unwrap();
    let totals = daily_spend(runner.store(), SpendQuery::new(Day(0)..=Day::MAX)).await.unwrap();
    let spend = totals[0].spend;
    assert_eq!((spend.cost, spend.unpriced_replies, spend.output_tokens), (0, 1, 40));
}

#[tokio::test]
async fn runs_are_listed_by_agent_and_time_on_a_store_that_ignores_both() {
    let clock = FakeClock::new();
    let runner = runner(&wordy()).with_clock(clock.clone());
    for name in ["a", "b", "c", "d"] {
        runner.run(&agent_with(save()), ()).id(id(name)).await.unwrap();
        clock.advance(Duration::from_secs(1));
    }
    let list = async |agent: &str, limit| {
        let mut query = Query::default();
        (query.agent, query.limit) = (Some(agent.to_owned()), limit);
        query.since = Some(FakeClock::START + Duration::from_secs(1));
        query.until = Some(FakeClock::START + Duration::from_secs(3));
        let runs = list_runs(runner.store(), query).await.unwrap();
        runs.into_iter().map(|run| run.unwrap().id.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(list("ns/key", None).await, ["c", "b"]);
    assert_eq!(list("ns/key", Some(1)).await, ["c"]);
    assert!(list("ns/other", Some(1)).await.is_empty());
}
