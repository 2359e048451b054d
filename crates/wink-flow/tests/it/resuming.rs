//! A tree that goes on under other circumstances than it stopped in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::{Value, json};
use wink_core::{Limits, ModelError, ModelErrorKind};
use wink_flow::Delegation;
use wink_runtime::{Agent, ErrorKind, Status, Summary, cancel, delete_run};
use wink_testkit::ScriptedModel;
use wink_tools::policies::CallLimit;

use crate::delegation::reports;
use crate::stages::{define, go};
use crate::{World, follow, holds, id, send, staged, task, write};

fn ask() -> Value {
    json!(["ask_user", {"question": "Sure?"}])
}

#[tokio::test]
async fn a_flow_has_only_the_changes_of_the_rerun_that_completes() {
    let (world, round) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let agent = define(world.agent(), move |it| {
        let round = round.fetch_add(1, Ordering::Relaxed);
        async move {
            let script =
                json!([[write("same", &format!("{round}")), write(&format!("f{round}"), "x")]]);
            it.0.keep(&it.stage("writes", &script).await?)?;
            it.stage("asks", &if round == 0 { json!([[ask()]]) } else { json!([]) }).await?;
            Ok(Value::Null)
        }
    });
    assert_eq!(staged(&go(&world, &agent).await), [""; 0]);
    assert_eq!(staged(&go(&world, &agent).await), ["f1=x", "same=1"]);
    assert!(world.children().await.iter().all(Summary::is_finished));
}

#[tokio::test]
async fn steps_that_a_child_took_before_a_crash_count_against_the_limit() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.max_steps = Some(5);
    let agent = world.agent().with_limits(limits);
    let steps =
        json!([[send("1")], [["meet", {}], ["hang", {}]], [send("3")], [send("4")], [send("5")]]);
    let run =
        world.runner().run(&agent, ()).id(id("r")).message(json!([[task(&steps)]]).to_string());
    let run = tokio::spawn(run.into_future());
    world.gate.wait().await;
    tokio::task::yield_now().await;
    // From here on the root can journal nothing of its helper.
    cancel(&*world.store, &id("r")).await.unwrap();
    run.await.unwrap().unwrap();

    let outcome = world.runner().resume(&agent, id("r")).await.unwrap();
    assert_eq!(outcome.output().unwrap_err().kind, ErrorKind::Budget);
    assert_eq!(world.model.requests().len(), 5);
}

#[tokio::test]
async fn a_message_ends_the_helpers_that_it_replaces_and_hides_none_of_their_work() {
    let world = World::new();
    let prompt = world.prompt(Delegation::new()).policy(CallLimit::new("send", 1));
    let agent = Agent::new(prompt.build().unwrap()).unwrap();
    let tasks = [json!([[send("once")], [ask()]]), json!([[write("never", "x")]])];
    world.run(&agent, json!([tasks.iter().map(task).collect::<Value>()])).await;

    let resumed = world.runner().resume(&agent, id("r"));
    let outcome = resumed.message(json!([[send("twice")]]).to_string()).await.unwrap();
    let reports = reports(&outcome);
    assert_eq!(
        [&reports[0]["status"], &reports[0]["outside_effects"][0]["outcome"]],
        ["cancelled", "done"]
    );
    holds(reports[1].as_str().unwrap(), &["sent a message first"]);
    assert_eq!((world.sent(), staged(&outcome)), (vec!["once".into()], vec![]));
    assert!(world.children().await.iter().all(Summary::is_finished));
}

#[tokio::test]
async fn an_outage_in_a_helper_stops_the_tree_and_loses_no_work() {
    let is_down = AtomicBool::new(true);
    let model = ScriptedModel::from_fn(move |request| {
        if !request.tool_results().is_empty() && is_down.swap(false, Ordering::Relaxed) {
            return Err(ModelError::new(ModelErrorKind::Quota, "no credit"));
        }
        follow(request)
    });
    let world = World { model, ..World::new() };
    let stopped = world.run(&world.agent(), json!([[task(&json!([[write("a", "1")]]))]])).await;
    assert_eq!(stopped.output().unwrap_err().kind, ErrorKind::Quota);
    assert_eq!(staged(&world.runner().resume(&world.agent(), id("r")).await.unwrap()), ["a=1"]);
}

#[tokio::test]
async fn a_child_that_was_deleted_is_not_run_again() {
    let world = World::new();
    let agent = define(world.agent(), async |it| {
        it.stage("sends", &json!([[send("once")]])).await?;
        Ok(it.0.approve("ship", ()).await?.into())
    });
    assert_eq!(go(&world, &agent).await.summary().status, Status::Waiting);
    let child = &world.children().await[0].id;
    holds(&delete_run(&*world.store, child).await.unwrap_err().to_string(), &["needs its child"]);
    wink_journal::Store::delete(&*world.store, child).await.unwrap();
    holds(&go(&world, &agent).await.into_output().unwrap_err().message, &["is not in the store"]);
    assert_eq!(world.sent(), ["once"]);
}

#[tokio::test]
async fn a_helper_that_has_acted_and_cannot_start_again_is_not_replaced() {
    let world = World::new();
    let priced = world.runner().with_prices(wink_core::Prices::new(1.0, 1.0));
    let agent = |helpers: wink_runtime::Runner| {
        let delegation = Delegation::new()
            .with_helper("mailer", wink_flow::Helper::new("Mails.", "Mail.").on(&helpers));
        let limits = Limits::default().with_max_cost_usd(100.0);
        Agent::new(world.prompt(delegation).build().unwrap()).unwrap().with_limits(limits)
    };
    let mut mail = task(&json!([[send("a")], [ask()]]));
    mail[1]["agent"] = "mailer".into();
    let script = json!([[mail], [send("a")]]).to_string();
    priced.run(&agent(priced.clone()), ()).id(id("r")).message(script).await.unwrap();

    let halted = priced.resume(&agent(world.runner()), id("r")).await.unwrap();
    holds(&halted.output().unwrap_err().message, &["price"]);
    assert_eq!(world.sent(), ["a"]);
    let mended = priced.resume(&agent(priced.clone()), id("r")).await.unwrap();
    assert_eq!(mended.summary().status, Status::Waiting);
}
