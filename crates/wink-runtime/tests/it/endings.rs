//! A run that is cancelled, cut off or pruned reports no false success, and keeps its work.

use futures_util::FutureExt;
use serde_json::{Map, json};
use wink_core::{BoxFuture, Reply, ReplyPart, StopReason};
use wink_fs::Workspace;
use wink_prompt::{Claim, Completion, Context, Unfinished, tool};
use wink_runtime::{Agent, ErrorKind, Status, StoredRun};
use wink_runtime::{cancel_unstarted, find_run, prune, prune_including_unapplied};
use wink_testkit::ScriptedModel;

use crate::{agent_with, id, prompt, results, runner, save, section};

#[tokio::test]
async fn pruning_spares_changes_that_were_never_applied_unless_it_is_told_not_to() {
    let folder = tempfile::tempdir().unwrap();
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("done").text("idle");
    let (runner, agent) = (runner(&model), agent_with(save()));
    for name in ["worked", "idle"] {
        let files = Workspace::open(folder.path()).unwrap();
        runner.run(&agent, ()).id(id(name)).workspace(files).await.unwrap();
    }
    assert_eq!(prune(runner.store(), |_| true).await.unwrap(), [id("idle")]);
    assert_eq!(prune_including_unapplied(runner.store(), |_| true).await.unwrap(), [id("worked")]);
}

#[tokio::test]
async fn a_cancellation_that_comes_after_the_start_stops_the_run_but_undoes_no_result() {
    let model = ScriptedModel::new().text("done").hang();
    let (runner, agent) = (runner(&model), agent_with(save()));
    let cancel = async |name| {
        cancel_unstarted(runner.store(), &id(name), "ns/key", Map::new(), Map::new()).await.unwrap()
    };
    runner.run(&agent, ()).id(id("finished")).await.unwrap();
    assert_eq!(cancel("finished").await.status, Status::Completed);

    let mut live = runner.run(&agent, ()).id(id("live")).into_future();
    assert!((&mut live).now_or_never().is_none());
    cancel("live").await;
    assert_eq!(live.await.unwrap().output().unwrap_err().kind, ErrorKind::Cancelled);
}

#[tokio::test]
async fn replies_that_are_all_cut_off_give_no_output_and_name_the_setting() {
    let model = ScriptedModel::from_fn(|_| {
        Ok(Reply::new(vec![ReplyPart::Text("And then ".into())], StopReason::Truncated))
    });
    let outcome = runner(&model).run(&agent_with(save()), ()).await.unwrap();
    let error = outcome.output().unwrap_err();
    assert_eq!(error.kind, ErrorKind::InvalidOutput);
    assert!(error.to_string().contains("max_output_tokens"), "{error}");
}

struct BrokenBaseline;

impl Completion for BrokenBaseline {
    fn check(&self, _: Claim) -> BoxFuture<'_, Result<(), Unfinished>> {
        Box::pin(async { Ok(()) })
    }

    fn baseline(&self, _: Context) -> BoxFuture<'_, Result<Option<String>, Unfinished>> {
        Box::pin(async { panic!("no baseline") })
    }
}

#[tokio::test]
async fn a_baseline_that_panics_blocks_the_run_before_it_spends() {
    let model = ScriptedModel::new().text("done");
    let agent = Agent::new(prompt(section()).completion(BrokenBaseline).build().unwrap()).unwrap();
    let error = runner(&model).run(&agent, ()).await.unwrap().into_output().unwrap_err();
    assert_eq!((error.kind, model.requests().len()), (ErrorKind::Blocked, 0));
    assert!(error.to_string().contains("no baseline"), "{error}");
}

#[tokio::test]
async fn compacting_a_killed_run_leaves_its_call_in_doubt() {
    let stuck = tool("send", "Never ends.", async |(), _| Ok(std::future::pending::<u8>().await));
    let model = ScriptedModel::new().call("send", json!({}));
    let (runner, agent) = (runner(&model), agent_with(stuck));
    assert!(runner.run(&agent, ()).id(id("r")).into_future().now_or_never().is_none());

    _ = model.clone().text("done").text("done");
    runner.resume(&agent, id("r")).compact().await.unwrap();
    assert_eq!(find_run(runner.store(), &id("r")).await.unwrap().status, Status::Stopped);
    assert!(StoredRun::load(runner.store(), &id("r")).await.unwrap().in_doubt().is_some());
    runner.resume(&agent, id("r")).message("Stop.").await.unwrap().into_output().unwrap();
    assert_eq!(results(&model).len(), 1);
}

#[tokio::test]
async fn a_stored_answer_that_no_longer_fits_the_output_is_refused() {
    let runner = runner(&ScriptedModel::new().text("done"));
    runner.run(&agent_with(save()), ()).id(id("r")).await.unwrap();
    let counter = Agent::new(prompt(section()).output::<u8>().build().unwrap()).unwrap();
    let resumed = runner.resume(&counter, id("r")).accept_changes().await;
    assert!(matches!(resumed, Err(wink_runtime::StartError::Changed { .. })));
}
