use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;
use wink_journal::MemoryStore;
use wink_mailbox::worker::{OnChange, Worker};
use wink_prompt::{Prompt, Section, tool};
use wink_runtime::{Agent, ErrorKind, Runner, Status};
use wink_testkit::ScriptedModel;

use super::{Shop, agent, drain, id, kill_after, sleep};

#[tokio::test(start_paused = true)]
async fn a_lease_is_renewed_through_a_long_call() {
    let shop = Shop::new(200);
    shop.submit("r").await;
    tokio::join!(drain(shop.worker()), drain(shop.worker()));
    assert_eq!((shop.run("r").await.output, shop.spent()), (Some(json!("acted")), (2, 1)));
}

#[tokio::test(start_paused = true)]
async fn another_worker_continues_a_dead_ones_run() {
    let shop = Shop::new(20);
    shop.submit("r").await;
    kill_after(5, shop.worker()).await;
    drain(shop.worker()).await;
    assert!(shop.run("r").await.output.unwrap().to_string().contains("in doubt"));
    assert_eq!(shop.spent(), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn the_holder_of_a_lapsed_lease_is_fenced_out() {
    let shop = Shop::new(100);
    shop.submit("r").await;
    // A frozen worker: it holds the run, and renews nothing.
    let lapsing = shop.client.mailbox().receive(1, Duration::ZERO).await.unwrap().remove(0);
    let frozen = shop.runner.run(&shop.agent, ()).id(id("r")).label("request", json!({}));
    let (frozen, ()) = tokio::join!(frozen, drain(shop.worker()));
    assert_eq!(frozen.unwrap().output().unwrap_err().kind, ErrorKind::Cancelled);
    assert!(lapsing.ack().await.is_err());
    assert_eq!((shop.run("r").await.status, shop.spent()), (Status::Completed, (2, 1)));
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_never_had_the_lease_is_waited_for() {
    let shop = Shop::new(100);
    shop.submit("r").await;
    let by_hand = shop.runner.run(&shop.agent, ()).id(id("r"));
    let (by_hand, ()) = tokio::join!(biased; by_hand, drain(shop.worker()));
    assert_eq!((by_hand.unwrap().into_output().unwrap(), shop.spent()), ("acted".into(), (2, 1)));
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_loses_its_lease_stops_its_run() {
    let shop = Shop::new(100);
    shop.submit("r").await;
    let meddle = async {
        sleep(5).await;
        shop.client.mailbox().remove("r").await.unwrap();
        sleep(200).await;
    };
    shop.worker().run(meddle).await.unwrap();
    assert_eq!((shop.run("r").await.status, shop.spent()), (Status::Stopped, (1, 1)));
}

#[tokio::test(start_paused = true)]
async fn stalled_work_is_given_up_and_continued() {
    let (shop, started) = (Shop::new(500), Instant::now());
    shop.submit("r").await;
    drain(shop.worker().stall_after(Duration::from_mins(1))).await;
    assert_eq!((shop.run("r").await.status, shop.spent()), (Status::Completed, (2, 1)));
    assert!(started.elapsed().as_secs() < 100);
}

#[tokio::test(start_paused = true)]
async fn a_stop_finishes_the_call_in_hand_within_the_grace_and_hands_the_run_back() {
    for (tool_seconds, result) in [(4, "acted"), (60, "in doubt")] {
        let shop = Shop::new(tool_seconds);
        shop.submit("r").await;
        shop.worker().run(sleep(2)).await.unwrap();
        let message = shop.client.mailbox().find("r").await.unwrap().unwrap();
        assert_eq!((message.state, message.attempts), (wink_mailbox::State::Pending, 0));
        assert_eq!(shop.spent(), (1, 1));
        drain(shop.worker()).await;
        assert!(shop.run("r").await.output.unwrap().to_string().contains(result));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_of_an_older_definition_follows_the_workers_rule() {
    let deployed = async |rule| {
        let shop = Shop::new(4);
        shop.submit("r").await;
        shop.worker().run(sleep(2)).await.unwrap();
        let newer = agent("Work harder.", tool("act", "Acts.", async |(), _| Ok("new")));
        let worker = Worker::new(shop.runner.clone(), &newer, shop.broker.clone()).unwrap();
        worker.on_change(rule).run(sleep(10)).await.unwrap();
        shop
    };
    for rule in [OnChange::Continue, OnChange::Defer(Duration::ZERO)] {
        let shop = deployed(rule).await;
        assert_eq!(shop.run("r").await.output, Some(json!("acted")));
        assert!(shop.model.requests()[1].instructions.contains("harder"));
    }
    assert!(deployed(OnChange::DeadLetter).await.dead_letter("r").await.contains("its sections"));

    let shop = deployed(OnChange::Defer(Duration::from_hours(1))).await;
    assert_eq!(shop.spent(), (1, 1));
    drain(shop.worker()).await;
    assert_eq!(shop.run("r").await.status, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_someone_else_completes_is_still_finalized() {
    let (shop, (seen, mut finalized)) = (Shop::new(100), tokio::sync::mpsc::unbounded_channel());
    shop.submit("r").await;
    let worker = shop.worker().finalize(move |job, _| {
        seen.send(job.request.id).unwrap();
        std::future::ready(Ok(()))
    });
    let by_hand = async {
        sleep(5).await;
        shop.runner.resume(&shop.agent, id("r")).take_over().await.unwrap()
    };
    tokio::join!(drain(worker), by_hand).1.output().unwrap();
    assert_eq!(finalized.try_recv(), Ok(id("r")));
}

#[tokio::test(start_paused = true)]
async fn another_agents_live_run_is_never_taken_over() {
    let shop = Shop::new(0);
    shop.submit("r").await;
    let first = shop.client.mailbox().receive(1, Duration::ZERO).await.unwrap().remove(0);
    first.nack(Duration::ZERO).await.unwrap();
    let prompt = Prompt::builder("ns", "other").section(Section::new("task", "Task", "Other."));
    let other = Agent::new(prompt.build().unwrap()).unwrap();
    let runner = Runner::new(ScriptedModel::new().hang(), MemoryStore::new());
    let worker = Worker::new(runner.clone(), &shop.agent, shop.broker.clone()).unwrap();
    let live = runner.run(&other, ()).id(id("r")).stop_on(sleep(60));
    let (live, ()) = tokio::join!(biased; live, drain(worker));
    assert_eq!(live.unwrap().output().unwrap_err().kind, ErrorKind::Interrupted);
    assert!(shop.dead_letter("r").await.contains("another agent"));
}

#[tokio::test(start_paused = true)]
async fn a_frozen_worker_is_taken_over_even_on_a_first_attempt() {
    let shop = Shop::new(1000);
    shop.submit("r").await;
    let frozen = shop.runner.run(&shop.agent, ()).id(id("r")).label("request", json!({}));
    let (frozen, ()) = tokio::join!(biased; frozen, drain(shop.worker()));
    assert_eq!(frozen.unwrap().output().unwrap_err().kind, ErrorKind::Cancelled);
}

#[tokio::test(start_paused = true)]
async fn a_dead_workers_run_that_is_resumed_by_hand_is_left_alone() {
    let model = ScriptedModel::new().hang().call("act", json!({})).text("Done.");
    let shop = Shop::with(model, 100);
    shop.submit("r").await;
    kill_after(5, shop.worker()).await;
    sleep(1).await;
    let by_hand = shop.runner.resume(&shop.agent, id("r"));
    let (by_hand, ()) = tokio::join!(biased; by_hand, drain(shop.worker()));
    assert_eq!(by_hand.unwrap().into_output().unwrap(), "Done.");
}
