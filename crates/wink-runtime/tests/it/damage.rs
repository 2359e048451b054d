//! A journal that is not as it was written is refused, and nothing runs on it.

use std::sync::Arc;

use serde_json::json;
use serde_json::value::to_raw_value;
use wink_core::Digest;
use wink_journal::{Append, Epoch, MemoryStore, Read, Store};
use wink_runtime::{EventReader, Fork, ReadError, Replay, Runner, StartError, StoredRun};
use wink_runtime::{delete_run, prune};
use wink_testkit::ScriptedModel;

use crate::{agent_with, id, runner, save};

/// A store whose run `r` saved the file `a` and gave a long answer, and then suffered `harm`.
async fn harmed(harm: fn(&mut Append)) -> MemoryStore {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("x".repeat(20_000));
    let (runner, run) = (runner(&model), id("r"));
    runner.run(&agent_with(save()), ()).id(run.clone()).await.unwrap();
    let records = runner.store().read(Read::new(run.clone())).await.unwrap();
    let mut copy = Append::new(run.clone(), Epoch::FIRST, 0, records);
    for digest in runner.store().blobs(&run).await.unwrap() {
        copy.blobs.push((digest, runner.store().blob(&run, digest).await.unwrap().unwrap()));
    }
    copy.release = true;
    harm(&mut copy);
    let store = MemoryStore::new();
    store.append(copy).await.unwrap();
    store
}

fn place(run: &Append, kind: &str) -> usize {
    run.records.iter().position(|record| record.kind == kind).unwrap()
}

/// Alters the blob of the file, or else the others.
fn alter(run: &mut Append, is_file: bool) {
    let blobs = run.blobs.iter_mut().filter(|blob| (blob.0 == Digest::of("a")) == is_file);
    blobs.for_each(|blob| blob.1 = Arc::from(*b"{}"));
}

type Harm = (fn(&mut Append), &'static str);

const HARMS: [Harm; 7] = [
    (|run| run.records.clear(), "its first record is missing"),
    (|run| drop(run.records.remove(place(run, "model.replied"))), "follows no call"),
    (|run| run.records.push(run.records[place(run, "tool.finished")].clone()), "follows no call"),
    (|run| run.records[1].body = to_raw_value(&7).unwrap(), "record: invalid type"),
    (|run| run.blobs.retain(|blob| blob.0 != Digest::of("a")), "the stored contents of `a`"),
    (|run| alter(run, true), "the stored contents of `a`"),
    (|run| alter(run, false), "is missing or altered"),
];

#[tokio::test]
async fn a_damaged_run_is_not_read_resumed_or_replayed() {
    let (agent, model) = (agent_with(save()), ScriptedModel::new());
    StoredRun::load(&harmed(|_| {}).await, &id("r")).await.unwrap();
    for (harm, problem) in HARMS {
        let store = harmed(harm).await;
        let error = StoredRun::load(&store, &id("r")).await.unwrap_err();
        assert!(matches!(error, ReadError::Damaged { .. }), "{error}");
        assert!(error.to_string().contains(problem), "{problem}: {error}");

        let runner = Runner::new(model.clone(), store.clone());
        let resumed = runner.resume(&agent, id("r")).message("Go on.").await;
        assert!(matches!(resumed, Err(StartError::Read(ReadError::Damaged { .. }))), "{problem}");
        let again = runner.run(&agent, ()).id(id("r")).or_resume().await;
        assert!(matches!(again, Err(StartError::Read(ReadError::Damaged { .. }))), "{problem}");
        assert!(Replay::new(&agent, id("r")).check(&store).await.is_err(), "{problem}");
    }
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn a_damaged_run_is_spared_by_pruning_and_can_be_deleted_by_name() {
    for (harm, problem) in HARMS {
        let store = harmed(harm).await;
        assert_eq!(prune(&store, |_| true).await.unwrap(), [], "{problem}");
        assert_eq!(delete_run(&store, &id("r")).await.unwrap(), [id("r")], "{problem}");
    }
}

#[tokio::test]
async fn a_journal_that_does_not_begin_as_a_run_is_neither_followed_nor_forked() {
    let store = harmed(|run| drop(run.records.remove(0))).await;
    let followed = EventReader::new(id("r")).read(&store).await;
    assert!(matches!(followed, Err(ReadError::NotARun { .. })));
    Fork::new(id("r"), 1).id(id("f")).create(&store).await.unwrap_err();
    assert!(store.read(Read::new(id("f"))).await.is_err());
}
