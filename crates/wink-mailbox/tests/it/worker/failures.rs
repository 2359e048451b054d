use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use wink_core::{ModelError, ModelErrorKind};
use wink_mailbox::Mailbox;
use wink_mailbox::worker::{JobError, Request, Response, Source};
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, ErrorKind, Status};
use wink_testkit::ScriptedModel;

use super::{Shop, drain, id, kill_after};

fn refused_key() -> ModelError {
    ModelError::new(ModelErrorKind::Auth, "refused")
}

#[tokio::test(start_paused = true)]
async fn poison_becomes_a_dead_letter_and_blocks_nothing() {
    let shop = Shop::new(0);
    let raw = Mailbox::<Value>::new(shop.broker.clone(), "ns/key").unwrap();
    let replies = Mailbox::<Response>::new(shop.broker.clone(), "replies").unwrap();
    raw.send(&json!({"id": "newer", "gpu": true})).id("newer").reply_to(&replies).await.unwrap();
    let (unset, unknown) = (json!({"max_gpus": null}), json!({"max_gpus": 1}));
    raw.send(&json!({"id": "unset", "limits": unset})).id("unset").await.unwrap();
    raw.send(&json!({"id": "limit", "limits": unknown})).id("limit").await.unwrap();
    raw.send(&json!(7)).id("no/run").await.unwrap();
    shop.client.submit(&Request::new(id("params")).param("unknown", 1)).await.unwrap();
    let section = Section::new("task", "Task", "Other.");
    let other =
        Agent::new(Prompt::builder("ns", "other").section(section).build().unwrap()).unwrap();
    shop.runner.run(&other, ()).id(id("foreign")).await.unwrap();
    for name in ["foreign", "panics", "fine"] {
        shop.submit(name).await;
    }
    let (runner, agent) = (shop.runner.clone(), shop.agent.clone());
    drain(shop.worker().concurrency(1).prepare(move |job| {
        assert!(job.request.id != id("panics"), "boom");
        std::future::ready(job.run(&runner, &agent))
    }))
    .await;

    assert_eq!(shop.run("fine").await.status, Status::Completed);
    assert_eq!(raw.counts().await.unwrap().dead, 6);
    for (name, why) in [
        ("newer", "`gpu`"),
        ("limit", "`max_gpus`"),
        ("params", "unknown"),
        ("foreign", "another agent"),
        ("panics", "boom"),
    ] {
        assert!(shop.dead_letter(name).await.contains(why), "{name}");
    }
    let answers = replies.receive(10, Duration::ZERO).await.unwrap();
    assert_eq!(*answers[0].body(), shop.response("newer").await);
}

#[tokio::test(start_paused = true)]
async fn a_refused_key_is_retried_with_backoff_and_its_dead_letter_can_be_sent_again() {
    let model = (0..5).fold(ScriptedModel::new(), |model, _| model.fail(refused_key()));
    let (shop, started) = (Shop::with(model.text("up"), 0), Instant::now());
    shop.submit("r").await;
    drain(shop.worker()).await;
    assert_eq!(started.elapsed().as_secs(), 1 + 3 + 9 + 27);
    assert_eq!(shop.dead_letter("r").await, "attempt 5 of 5 failed: refused");

    assert!(shop.client.mailbox().redrive("r").await.unwrap());
    drain(shop.worker()).await;
    assert_eq!(shop.run("r").await.output, Some(json!("up")));
}

#[tokio::test(start_paused = true)]
async fn attempts_count_only_since_the_last_progress() {
    let flaky =
        (0..4).fold(ScriptedModel::new(), |m, _| m.call("act", json!({})).fail(refused_key()));
    let shop = Shop::with(flaky.text("done"), 0);
    shop.submit("r").await;
    drain(shop.worker().max_attempts(2)).await;
    assert_eq!(shop.run("r").await.status, Status::Completed);
}

#[tokio::test(start_paused = true)]
async fn a_request_whose_workers_keep_dying_is_given_up_unless_it_gets_on() {
    let stuck = (0..4).fold(ScriptedModel::new(), |model, _| model.hang());
    let moving = (0..4).fold(ScriptedModel::new(), |model, _| model.call("act", json!({})).hang());
    for (model, is_dead) in [(stuck, true), (moving, false)] {
        let shop = Shop::with(model.text("done"), 0);
        shop.submit("r").await;
        for _ in 0..4 {
            kill_after(2, shop.worker().max_attempts(2)).await;
            super::sleep(60).await;
        }
        drain(shop.worker().max_attempts(2)).await;
        assert_eq!(shop.response("r").await.dead_letter.is_some(), is_dead);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_finalize_is_tried_again_without_running_again() {
    let (shop, (seen, mut attempts)) = (Shop::new(0), tokio::sync::mpsc::unbounded_channel());
    shop.submit("r").await;
    drain(shop.worker().finalize(move |job, outcome| {
        seen.send((job.attempt, outcome.into_output().unwrap())).unwrap();
        std::future::ready(if job.attempt == 1 { Err(JobError::retry("busy")) } else { Ok(()) })
    }))
    .await;
    for attempt in [1, 2] {
        assert_eq!(attempts.try_recv().unwrap(), (attempt, "acted".into()));
    }
    assert_eq!((shop.response("r").await.dead_letter, shop.spent()), (None, (2, 1)));
}

#[tokio::test(start_paused = true)]
async fn a_request_that_kills_its_workers_takes_no_other_with_it() {
    let shop = Shop::new(0);
    for name in ["a", "killer", "b"] {
        shop.submit(name).await;
    }
    loop {
        let (kill, mut killed) = tokio::sync::mpsc::unbounded_channel();
        let (runner, agent) = (shop.runner.clone(), shop.agent.clone());
        let worker = shop.worker().prepare(move |job| {
            if job.request.id == id("killer") {
                kill.send(()).unwrap();
            }
            let run = job.run(&runner, &agent);
            async {
                super::sleep(5).await;
                run
            }
        });
        tokio::select! {
            Some(()) = killed.recv() => super::sleep(60).await,
            () = drain(worker) => break,
        }
    }
    assert!(shop.dead_letter("killer").await.contains("died"));
    for name in ["a", "b"] {
        assert_eq!(shop.response(name).await.dead_letter, None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_over_needs_no_workspace() {
    let (shop, folder) = (Shop::new(0), tempfile::tempdir().unwrap());
    let source = Source::folder(folder.path()).unwrap();
    let submit = |name| shop.client.submit(&Request::new(id(name)).workspace(source.clone()));
    submit("done").await.unwrap();
    drain(shop.worker()).await;
    drop(folder);
    for name in ["done", "cancelled", "new"] {
        submit(name).await.unwrap();
    }
    shop.client.cancel(&id("cancelled")).await.unwrap();
    drain(shop.worker()).await;
    assert_eq!(shop.run("done").await.status, Status::Completed);
    assert_eq!(shop.run("cancelled").await.error.unwrap().kind, ErrorKind::Cancelled);
    let dead = shop.client.mailbox().dead_letters(9).await.unwrap();
    assert_eq!(dead.iter().map(|letter| &letter.id).collect::<Vec<_>>(), ["new"]);
}

#[tokio::test(start_paused = true)]
async fn a_result_too_large_to_send_is_answered_as_a_dead_letter() {
    let shop = Shop::with(ScriptedModel::new().text("x".repeat(16 << 20)), 0);
    let replies = Mailbox::<Response>::new(shop.broker.clone(), "replies").unwrap();
    shop.client.submit(&Request::new(id("r"))).reply_to(&replies).await.unwrap();
    drain(shop.worker()).await;
    let reply = replies.receive(1, Duration::ZERO).await.unwrap().remove(0);
    assert!(reply.body().dead_letter.as_ref().unwrap().contains("16 MiB"));
    assert_eq!(shop.run("r").await.status, Status::Completed);
}
