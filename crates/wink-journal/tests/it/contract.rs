use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::value::to_raw_value;
use wink_core::Digest;
use wink_journal::{Epoch, MemoryStore, Query, Read, SqliteStore, Store, StoreError};

use crate::{append, bodies, id};

async fn on_each_store(check: impl AsyncFn(&dyn Store)) {
    check(&MemoryStore::new()).await;
    let folder = tempfile::tempdir().unwrap();
    check(&SqliteStore::open(folder.path().join("runs.db")).unwrap()).await;
}

#[tokio::test]
async fn records_come_back_whole_and_in_order() {
    on_each_store(async |store| {
        store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
        store.append(append("b", Epoch::FIRST, 0)).await.unwrap();
        let mut unknown = append("a", Epoch::FIRST, 1);
        (unknown.records[0].version, unknown.records[0].required) = (9, false);
        store.append(unknown.clone()).await.unwrap();

        assert_eq!(bodies(store, "a").await, ["0", "1"]);
        let mut tail = Read::new(id("a"));
        tail.from = 1;
        let read = store.read(tail).await.unwrap();
        assert_eq!(format!("{read:?}"), format!("{:?}", unknown.records));
        assert_eq!(
            store.read(Read::new(id("c"))).await.unwrap_err(),
            StoreError::NotFound(id("c"))
        );
    })
    .await;
}

#[tokio::test]
async fn a_second_or_stale_writer_is_refused() {
    on_each_store(async |store| {
        let fenced = Err(StoreError::Fenced(id("a")));
        store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
        assert_eq!(
            store.append(append("a", Epoch::FIRST, 0)).await,
            Err(StoreError::Exists(id("a")))
        );
        assert_eq!(store.append(append("a", Epoch::FIRST, 2)).await, fenced);

        let successor = store.claim(&id("a")).await.unwrap();
        assert_eq!(store.append(append("a", Epoch::FIRST, 1)).await, fenced);
        store.append(append("a", successor, 1)).await.unwrap();
        assert_eq!(bodies(store, "a").await, ["0", "1"]);
    })
    .await;
}

#[tokio::test]
async fn a_refused_append_leaves_nothing_and_spares_its_group() {
    on_each_store(async |store| {
        let bytes: Arc<[u8]> = Arc::from(*b"contents");
        let digest = Digest::of(&bytes);
        let mut refused = append("missing", Epoch::FIRST, 3);
        refused.blobs.push((digest, Arc::clone(&bytes)));
        let others = (0..50).map(|n| append(&format!("r{n}"), Epoch::FIRST, 0));
        let results = join_all(others.chain([refused]).map(|each| store.append(each))).await;
        assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 50);
        assert_eq!(store.blob(&id("r0"), digest).await, Ok(None));

        let mut accepted = append("r0", Epoch::FIRST, 1);
        (accepted.blobs, accepted.sync) = (vec![(digest, Arc::clone(&bytes)); 2], true);
        store.append(accepted).await.unwrap();
        assert_eq!(store.blob(&id("r0"), digest).await, Ok(Some(bytes)));
    })
    .await;
}

#[tokio::test]
async fn runs_are_listed_newest_first_with_their_latest_summary() {
    on_each_store(async |store| {
        for (run, seq, summary) in
            [("z", 0, Some(1)), ("a", 0, None), ("z", 1, Some(2)), ("z", 2, None)]
        {
            let mut next = append(run, Epoch::FIRST, seq);
            next.summary = summary.map(|n| to_raw_value(&n).unwrap());
            store.append(next).await.unwrap();
        }
        let mut query = Query::default();
        let listed = store.list(query.clone()).await.unwrap();
        let listed: Vec<_> =
            listed.iter().map(|l| (l.run.as_str(), l.summary.as_ref().map(|s| s.get()))).collect();
        assert_eq!(listed, [("a", None), ("z", Some("2"))]);
        query.limit = Some(1);
        assert_eq!(store.list(query).await.unwrap().len(), 1);
    })
    .await;
}
