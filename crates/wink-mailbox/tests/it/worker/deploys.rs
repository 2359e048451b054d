use std::time::Duration;

use wink_core::{Experiment, Limits};
use wink_mailbox::State;
use wink_mailbox::worker::{OnChange, Request, Source, Worker};
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, Status, StoredRun};

use super::{Shop, drain, id, sleep};

/// Has `request` stop at a limit, after its first step.
async fn begin(shop: &Shop, request: Request) {
    let mut limits = Limits::default();
    limits.max_steps = Some(1);
    shop.client.submit(&request.limits(limits)).await.unwrap();
    drain(shop.worker()).await;
    assert_eq!(shop.run("r").await.status, Status::Stopped);
}

#[tokio::test(start_paused = true)]
async fn a_begun_run_takes_a_param_that_a_new_definition_needs() {
    let shop = Shop::new(0);
    begin(&shop, Request::new(id("r"))).await;
    let prompt =
        Prompt::builder("ns", "key").param("tone").section(Section::new("t", "T", "Be ${tone}."));
    let newer = Agent::new(prompt.build().unwrap()).unwrap();
    let request = Request::new(id("r")).param("tone", "brief").limits(Limits::default());
    shop.client.submit(&request).await.unwrap();
    drain(Worker::new(shop.runner.clone(), &newer, shop.broker.clone()).unwrap()).await;
    assert!(shop.model.requests().pop().unwrap().instructions.ends_with("Be brief."));
}

#[tokio::test(start_paused = true)]
async fn a_deferring_worker_leaves_a_request_for_the_other_definition() {
    let shop = Shop::new(0);
    shop.client.submit(&Request::new(id("r")).param("new", 1)).await.unwrap();
    shop.worker().on_change(OnChange::Defer(Duration::from_hours(1))).run(sleep(10)).await.unwrap();
    assert_ne!(shop.client.mailbox().find("r").await.unwrap().unwrap().state, State::Dead);
    drain(shop.worker()).await;
    assert!(shop.dead_letter("r").await.contains("no param `new`"));
}

#[tokio::test(start_paused = true)]
async fn a_request_can_continue_a_run_with_its_workspace_and_experiment() {
    let (shop, folder) = (Shop::new(0), tempfile::tempdir().unwrap());
    let first = Request::new(id("r"))
        .workspace(Source::folder(&folder).unwrap())
        .experiment(Experiment::new("b"));
    begin(&shop, first.clone()).await;
    let run = StoredRun::load(shop.runner.store(), &id("r")).await.unwrap();
    assert_eq!(Request::new(id("r")).continuing(&run), first);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_request_has_its_response_before_any_worker_comes() {
    let shop = Shop::new(0);
    shop.submit("r").await;
    shop.client.cancel(&id("r")).await.unwrap();
    assert!(shop.run("r").await.is_finished());
}
