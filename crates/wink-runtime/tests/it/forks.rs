use futures_util::FutureExt;
use insta::assert_snapshot;
use serde_json::json;
use wink_core::Effect;
use wink_journal::{MemoryStore, Query};
use wink_prompt::tool;
use wink_runtime::{Decision, Fork, Runner, Status, StoredRun, decide, list_runs};
use wink_testkit::ScriptedModel;
use wink_tools::policies::Approval;

use crate::{Note, agent_with, id, results, runner, save, send, told};

#[tokio::test]
async fn a_fork_rewinds_conversation_state_and_files_together_and_outlives_its_parent() {
    let script =
        ScriptedModel::new().call("save", json!({"text": "a"})).call("save", json!({"text": "b"}));
    let (model, store, agent) = (script.text("done"), MemoryStore::new(), agent_with(save()));
    Runner::new(model.clone(), store.clone()).run(&agent, ()).id(id("parent")).await.unwrap();

    let fork = Fork::new(id("parent"), 1).id(id("fork")).message("Stop there.").model("other");
    let made = fork.create(&store).await.unwrap();
    assert_eq!((made.status, made.steps, made.model.as_str()), (Status::Stopped, 1, "other"));
    wink_journal::Store::delete(&store, &id("parent")).await.unwrap();
    let mut children = Query::default();
    children.parent = Some(id("parent"));
    assert_eq!(list_runs(&store, children).await.unwrap().remove(0).unwrap(), made);
    assert_eq!(StoredRun::load(&store, &id("fork")).await.unwrap().summary(), &made);

    let other = ScriptedModel::new().text("stopped");
    let outcome = Runner::new(other.clone(), store).resume(&agent, id("fork")).await.unwrap();
    assert_eq!(outcome.state().slice::<Note>().len(), 1);
    assert!(outcome.workspace().exists("a") && !outcome.workspace().exists("b"));
    assert!(other.requests()[0].messages.starts_with(&model.requests()[1].messages));
    assert_eq!(told(&other), ["Do the task described above.", "Stop there."]);
}

#[tokio::test]
async fn a_fork_can_hold_from_no_step_to_all() {
    let model = ScriptedModel::new().text("first").text("second");
    let (runner, agent) = (runner(&model), agent_with(save()));
    runner.run(&agent, ()).id(id("r")).await.unwrap();
    for (step, output) in [(1, "first"), (0, "second")] {
        let fork = Fork::new(id("r"), step).create(runner.store()).await.unwrap();
        assert_eq!(runner.resume(&agent, fork.id).await.unwrap().into_output().unwrap(), output);
    }
    assert_eq!(model.requests()[0], model.requests()[1]);
    let beyond = Fork::new(id("r"), 2).create(runner.store()).await.unwrap_err();
    assert_snapshot!(beyond, @"run `r` has no step 2: choose one from 0 to 1");
}

#[tokio::test]
async fn a_fork_inherits_no_leave_to_act() {
    let (send, outbox) = send();
    let model = ScriptedModel::new().call("send", json!({"text": "a"})).text("done");
    let (runner, agent, policy) = (runner(&model), agent_with(send), Approval::always(["send"]));
    runner.run(&agent, ()).id(id("r")).policy(policy.clone()).await.unwrap();
    decide(runner.store(), &id("r"), None, Decision::AllowTool).await.unwrap();
    let fork = Fork::new(id("r"), 1).create(runner.store()).await.unwrap();
    let resumed = runner.resume(&agent, fork.id).policy(policy).await.unwrap();
    assert_eq!((resumed.summary().status, outbox.lock().unwrap().len()), (Status::Waiting, 0));
}

#[tokio::test]
async fn a_call_that_the_parent_has_under_way_is_in_doubt_in_a_fork() {
    let stuck = tool("pay", "Never ends.", async |(), _| Ok(std::future::pending::<u8>().await));
    let model = ScriptedModel::new().call("pay", json!({})).text("done");
    let (runner, agent) = (runner(&model), agent_with(stuck.with_effect(Effect::Idempotent)));
    let mut parent = runner.run(&agent, ()).id(id("r")).into_future();
    assert!((&mut parent).now_or_never().is_none());
    let fork = Fork::new(id("r"), 1).create(runner.store()).await.unwrap();
    runner.resume(&agent, fork.id).await.unwrap().into_output().unwrap();
    assert!(results(&model)[0].contains("in doubt"));
}
