use std::time::Duration;

use futures_util::FutureExt;
use insta::assert_snapshot;
use serde_json::json;
use wink_core::{Limits, ModelError, ModelErrorKind, Prices, Reply, ReplyPart, StopReason};
use wink_fs::Workspace;
use wink_journal::{MemoryStore, Query, StoreError};
use wink_prompt::{Section, ToolError, tool};
use wink_runtime::{
    Agent, ErrorKind, Runner, StartError, Status, StoredRun, cancel, list_runs, prune,
};
use wink_testkit::{FakeClock, ScriptedModel};

use crate::{Note, agent_with, id, prompt, results, runner, save, section, told};

fn steps(max: u32) -> Limits {
    let mut limits = Limits::default();
    limits.max_steps = Some(max);
    limits
}

#[tokio::test]
async fn limits_count_the_whole_run_and_can_be_raised() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("done");
    let (runner, agent) = (runner(&model).with_prices(Prices::new(1e5, 0.0)), agent_with(save()));
    let files = Workspace::new();
    files.write("given", "before the run").unwrap();
    runner.run(&agent, ()).id(id("r")).workspace(files).limits(steps(1)).await.unwrap();

    let again = runner.resume(&agent, id("r")).await.unwrap();
    assert_eq!((again.output().unwrap_err().kind, model.remaining()), (ErrorKind::Budget, 1));
    let dearer = runner.with_prices(Prices::new(2e5, 0.0));
    let done = dearer.resume(&agent, id("r")).limits(steps(2)).await.unwrap();
    assert_eq!((done.summary().steps, done.summary().cost_usd), (2, Some(3.0)));
    assert_eq!(done.state().latest::<Note>().unwrap().text, "a");
    assert!(done.workspace().exists("a") && done.workspace().exists("given"));
}

#[tokio::test]
async fn a_deadline_counts_working_time_alone() {
    let (clock, minute) = (FakeClock::new(), Duration::from_mins(1));
    let hand = clock.clone();
    let slow = tool("slow", "Takes a minute.", move |(), context| {
        hand.advance(minute);
        std::future::ready(Ok(context.deadline().unwrap().remaining().as_secs()))
    });
    let down = ModelError::new(ModelErrorKind::Unavailable, "down");
    let model =
        ScriptedModel::new().call("slow", json!({})).fail(down).call("slow", json!({})).text("ok");
    let (runner, agent) = (runner(&model).with_clock(clock.clone()), agent_with(slow));
    let mut limits = Limits::default();
    limits.deadline = Some(3 * minute);
    runner.run(&agent, ()).id(id("r")).limits(limits).await.unwrap();
    clock.advance(Duration::from_hours(48));
    let outcome = runner.resume(&agent, id("r")).await.unwrap();
    assert_eq!(
        (results(&model), outcome.summary().working_ms),
        (vec!["120".into(), "60".into()], 120_000)
    );
}

#[tokio::test]
async fn a_run_that_cannot_get_further_only_gives_its_outcome_again() {
    let fatal = tool("fatal", "Fails.", async |(), _| Err::<(), _>(ToolError::fatal("gone")));
    let model =
        ScriptedModel::new().text("done").calls([("fatal", json!({})), ("fatal", json!({}))]);
    let (runner, agent) = (runner(&model), agent_with(fatal));
    for name in ["completed", "failed"] {
        let first = runner.run(&agent, ()).id(id(name)).await.unwrap();
        let again = runner.resume(&agent, id(name)).await.unwrap();
        assert_eq!((again.summary(), again.output()), (first.summary(), first.output()));
    }
    assert_eq!(model.requests().len(), 2);

    let model = model.text("sorry");
    assert!(runner.resume(&agent, id("failed")).message("Why?").await.unwrap().output().is_ok());
    assert_eq!(results(&model).len(), 2, "every call has a result");
}

#[tokio::test]
async fn a_failure_of_the_provider_can_be_resumed() {
    let odd = Reply::new(vec![ReplyPart::Text("Hal".into())], StopReason::Other("glitch".into()));
    let model = ScriptedModel::new()
        .fail(ModelError::new(ModelErrorKind::Auth, "expired"))
        .then(odd)
        .text("ok");
    let (runner, agent) = (runner(&model), agent_with(save()));
    let run = runner.run(&agent, ()).id(id("r")).or_resume();
    for status in [Status::Failed, Status::Failed, Status::Completed] {
        assert_eq!(run.clone().await.unwrap().summary().status, status);
    }
    assert_eq!(model.requests()[2], model.requests()[0]);
}

#[tokio::test]
async fn a_changed_definition_is_named_and_must_be_accepted() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("done");
    let runner = runner(&model);
    runner.run(&agent_with(save()), ()).id(id("r")).limits(steps(1)).await.unwrap();

    let changed = prompt(Section::new("task", "Task", "Work harder.").tool(save())).revision("2");
    let changed = Agent::new(changed.build().unwrap()).unwrap();
    let refusal = runner.resume(&changed, id("r")).await.unwrap_err();
    assert_snapshot!(refusal, @"the definition has changed since run `r` last ran: its rules, sections");
    runner.resume(&changed, id("r")).accept_changes().await.unwrap();
    runner.resume(&changed, id("r")).limits(steps(2)).await.unwrap().into_output().unwrap();
    let [first, second] = &model.requests()[..] else { panic!("two requests") };
    assert!(second.instructions.contains("harder") && second.messages.starts_with(&first.messages));
}

/// Runs store fingerprints, so a release that computed another would call every definition changed.
#[test]
fn a_fingerprint_is_the_same_in_every_release() {
    let prompt = prompt(section().tool(save())).param_or("n", 1).output::<Note>().build().unwrap();
    assert_snapshot!(json!(prompt.fingerprint()));
}

#[tokio::test]
async fn a_live_run_is_held_until_it_is_dropped_or_cancelled() {
    let model = ScriptedModel::new().hang().hang().text("done");
    let (runner, agent) = (runner(&model), agent_with(save()));
    let status = async || {
        list_runs(runner.store(), Query::default()).await.unwrap().remove(0).unwrap().status
    };
    let mut first = runner.run(&agent, ()).id(id("r")).into_future();
    assert!((&mut first).now_or_never().is_none());
    let second = runner.resume(&agent, id("r")).await;
    assert!(matches!(second, Err(StartError::Store(StoreError::Held(_)))));
    assert_eq!(
        (status().await, prune(runner.store(), |_| true).await.unwrap()),
        (Status::Running, vec![])
    );
    drop(first);
    assert_eq!(status().await, Status::Stopped);

    let mut second = runner.resume(&agent, id("r")).into_future();
    assert!((&mut second).now_or_never().is_none());
    assert_eq!(status().await, Status::Running);
    assert!(cancel(runner.store(), &id("r")).await.unwrap().is_finished());
    assert_eq!(second.await.unwrap().output().unwrap_err().kind, ErrorKind::Cancelled);

    runner.resume(&agent, id("r")).await.unwrap().into_output().unwrap();
    assert_eq!(cancel(runner.store(), &id("r")).await.unwrap().status, Status::Completed);
    assert_eq!(prune(runner.store(), wink_runtime::Summary::is_finished).await.unwrap(), [id("r")]);
}

#[tokio::test]
async fn a_message_leaves_a_started_call_in_doubt_and_skips_the_rest() {
    let stuck = tool("send", "Never ends.", async |(), _| Ok(std::future::pending::<u8>().await));
    let model = ScriptedModel::new().calls([("send", json!({})), ("send", json!({}))]).text("ok");
    let (runner, agent) = (Runner::new(model.clone(), MemoryStore::new()), agent_with(stuck));
    assert!(runner.run(&agent, ()).id(id("r")).into_future().now_or_never().is_none());
    assert!(StoredRun::load(runner.store(), &id("r")).await.unwrap().in_doubt().is_some());

    runner.resume(&agent, id("r")).message("Stop.").await.unwrap().into_output().unwrap();
    assert_snapshot!(results(&model).join("\n"));
    assert_eq!(told(&model), ["Do the task described above.", "Stop."]);
}
