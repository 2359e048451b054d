use std::sync::{Arc, Mutex};

use insta::assert_snapshot;
use serde_json::json;
use serde_json::value::to_raw_value;
use wink_core::{Digest, Effect, RunId, Timestamp};
use wink_journal::{
    Append, Epoch, Listing, MemoryStore, Query, Read, Record, Store, StoreError, StoreFuture,
};
use wink_prompt::tool;
use wink_runtime::{ErrorKind, Runner, StartError, Status, StoredRun, list_runs};
use wink_testkit::ScriptedModel;

use crate::{Note, agent_with, runner, save};

fn r1() -> RunId {
    "r1".parse().unwrap()
}

/// Notes the appends that ask to sync, and fails from one sequence number on.
#[derive(Clone)]
struct Watched {
    inner: MemoryStore,
    synced: Arc<Mutex<Vec<String>>>,
    full_at: u32,
}

impl Watched {
    fn new(full_at: u32) -> Self {
        Self { inner: MemoryStore::new(), synced: Arc::default(), full_at }
    }
}

impl Store for Watched {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        if append.seq >= self.full_at {
            return Box::pin(async { Err(StoreError::Backend("the disk is full".into())) });
        }
        self.synced.lock().unwrap().extend(append.sync.then(|| append.records[0].kind.to_string()));
        self.inner.append(append)
    }

    fn claim<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Epoch> {
        self.inner.claim(run)
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.inner.read(read)
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.inner.blob(run, digest)
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        self.inner.list(query)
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
    let runner = runner(&model);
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
    let store = Watched::new(u32::MAX);
    let synced = Arc::clone(&store.synced);
    let send =
        tool("send", "Sends.", move |(), _| std::future::ready(Ok(synced.lock().unwrap().clone())));
    let model = ScriptedModel::new().call("send", json!({})).text("done");
    Runner::new(model.clone(), store).run(&agent_with(send), ()).await.unwrap();
    assert_eq!(crate::results(&model), [r#"["tool.started"]"#]);
}

#[tokio::test]
async fn a_call_that_cannot_be_journalled_does_not_commit() {
    let store = Watched::new(4);
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("done");
    let outcome = Runner::new(model, store.clone()).run(&agent_with(save()), ()).await.unwrap();
    assert_eq!(
        (outcome.summary().status, outcome.output().unwrap_err().kind),
        (Status::Failed, ErrorKind::Store)
    );
    assert!(outcome.state().slice::<Note>().is_empty() && !outcome.workspace().exists("a"));

    let listed = list_runs(&store, Query::default()).await.unwrap().remove(0).unwrap();
    assert_eq!((listed.status, listed.steps), (Status::Running, 1));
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
        runner.store().append(Append::new(r1(), Epoch::FIRST, seq, vec![record])).await.unwrap();
        StoredRun::load(runner.store(), &r1()).await
    };
    assert_eq!(add(5, false).await.unwrap().summary().status, Status::Completed);
    assert_snapshot!(add(6, true).await.unwrap_err(), @"run `r1` has a `run.starred` record of version 1, which needs a newer wink");
}
