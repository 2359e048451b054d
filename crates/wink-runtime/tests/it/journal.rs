use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;
use serde_json::value::to_raw_value;
use wink_core::{BoxFuture, Clock, Effect, RunId, Timestamp};
use wink_journal::{Append, Claim, MemoryStore, Query, Read, Record, Store, StoreError};
use wink_prompt::tool;
use wink_runtime::{ErrorKind, Runner, StartError, Status, StoredRun, list_runs};
use wink_testkit::ScriptedModel;

use crate::faulty::Faulty;
use crate::{Note, agent_with, runner, save};

fn r1() -> RunId {
    "r1".parse().unwrap()
}

/// Never gives the same time twice.
#[derive(Default)]
struct Ticking(AtomicU64);

impl Clock for Ticking {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.fetch_add(1, Ordering::Relaxed))
    }

    fn sleep(&self, _: Duration) -> BoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }
}

#[tokio::test]
async fn the_journal_holds_every_step_in_a_stable_format() {
    let runner = runner(&ScriptedModel::new().call("save", json!({"text": "a"})).text("done"));
    let agent = agent_with(save().with_effect(Effect::External));
    runner.run(&agent, ()).id(r1()).label("ticket", 7).await.unwrap();
    let records = runner.store().read(Read::new(r1())).await.unwrap();
    let lines: Vec<_> =
        records.iter().map(|r| format!("{} v{} {}", r.kind, r.version, r.body)).collect();
    assert_snapshot!(lines.join("\n"));
}

#[tokio::test]
async fn a_stored_run_tells_what_the_live_one_did() {
    let long = "x".repeat(20_000);
    let model = ScriptedModel::new()
        .call("save", json!({"text": "a"}))
        .call("save", json!({"junk": long}))
        .text("done");
    let runner = runner(&model).with_clock(Ticking::default());
    let outcome = runner.run(&agent_with(save()), ()).id(r1()).await.unwrap();

    let stored = StoredRun::load(runner.store(), &r1()).await.unwrap();
    assert_eq!(stored.summary(), outcome.summary());
    assert_eq!(stored.changes().manifest(), outcome.workspace().staged().manifest());
    assert_eq!(stored.history().messages()[..5], model.requests()[2].messages);
    assert_eq!(
        stored.calls().iter().map(|call| (call.step, call.ok)).collect::<Vec<_>>(),
        [(1, true), (2, false)]
    );
    let records = runner.store().read(Read::new(r1())).await.unwrap();
    assert!(records.iter().all(|record| record.body.get().len() < 1000), "large bodies are blobs");
}

#[tokio::test]
async fn intent_is_synced_before_an_external_tool_runs() {
    let synced = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&synced);
    let store = Faulty::new(&MemoryStore::new(), move |inner, append| {
        noted.lock().unwrap().extend(append.sync.then(|| append.records[0].kind.to_string()));
        inner.append(append)
    });
    let send =
        tool("send", "Sends.", move |(), _| std::future::ready(Ok(synced.lock().unwrap().clone())));
    let model = ScriptedModel::new().call("send", json!({})).text("done");
    Runner::new(model.clone(), store).run(&agent_with(send), ()).await.unwrap();
    assert_eq!(crate::results(&model), [r#"["tool.started"]"#]);
}

#[tokio::test]
async fn a_call_that_cannot_be_journalled_does_not_commit() {
    let roomy = MemoryStore::new();
    let store = Faulty::new(&roomy, |inner, append| match append.seq {
        ..4 => inner.append(append),
        _ => Box::pin(async { Err(StoreError::Backend("the disk is full".into())) }),
    });
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("done");
    let outcome =
        Runner::new(model.clone(), store.clone()).run(&agent_with(save()), ()).await.unwrap();
    assert_eq!(
        (outcome.summary().status, outcome.output().unwrap_err().kind),
        (Status::Failed, ErrorKind::Store)
    );
    assert!(outcome.state().slice::<Note>().is_empty() && !outcome.workspace().exists("a"));

    let listed = list_runs(&store, Query::default()).await.unwrap().remove(0).unwrap();
    assert_eq!((listed.status, listed.steps), (Status::Stopped, 1));
    let resumed = Runner::new(model, roomy).resume(&agent_with(save()), listed.id).await.unwrap();
    assert!(resumed.output().is_ok() && resumed.workspace().exists("a"));
}

#[tokio::test]
async fn an_id_that_is_taken_starts_no_run() {
    let model = ScriptedModel::new().text("first").text("second");
    let (runner, agent) = (runner(&model), agent_with(save()));
    runner.run(&agent, ()).id(r1()).await.unwrap();
    let second = runner.run(&agent, ()).id(r1()).await;
    assert!(matches!(second, Err(StartError::Store(StoreError::Exists(_)))));
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn an_unknown_record_is_skipped_unless_it_is_required() {
    let runner = runner(&ScriptedModel::new().text("done"));
    runner.run(&agent_with(save()), ()).id(r1()).await.unwrap();
    let add = async |seq, required| {
        let mut record =
            Record::new("run.starred", Timestamp::default(), to_raw_value(&()).unwrap());
        record.required = required;
        let epoch = runner.store().claim(Claim::new(r1())).await.unwrap();
        let mut append = Append::new(r1(), epoch, seq, vec![record]);
        append.release = true;
        runner.store().append(append).await.unwrap();
        StoredRun::load(runner.store(), &r1()).await
    };
    assert_eq!(add(5, false).await.unwrap().summary().status, Status::Completed);
    assert_snapshot!(add(6, true).await.unwrap_err(), @"run `r1` has a `run.starred` record of version 1, which needs a newer wink");
}
