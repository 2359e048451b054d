//! What all three stores do.

use futures_util::future::join_all;
use wink_journal::{Epoch, MemoryStore, OnDemandStore, Read, SqliteStore, Store};
use wink_testkit::{check_spend_store, check_store};

use crate::{append, fork, id, released, sqlite, takeover, with_blob};

#[tokio::test]
async fn all_three_stores_pass_the_conformance_suite() {
    let (folder, mut count) = (tempfile::tempdir().unwrap(), 0);
    let mut open = || {
        count += 1;
        SqliteStore::open(folder.path().join(format!("{count}.db"))).unwrap()
    };
    check_store(async || MemoryStore::new()).await.unwrap();
    check_store(async || open()).await.unwrap();
    check_store(async || OnDemandStore::new(open())).await.unwrap();
    check_spend_store(async || open()).await.unwrap();
    check_spend_store(async || OnDemandStore::new(open())).await.unwrap();
}

#[tokio::test]
async fn a_writer_hears_that_it_is_superseded() {
    let (_folder, _, sqlite) = sqlite();
    let on_demand = OnDemandStore::new(MemoryStore::new());
    for store in [&MemoryStore::new() as &dyn Store, &sqlite, &on_demand] {
        let before_creation = store.superseded(&id("a"), Epoch::FIRST);
        store.append(append("a", Epoch::FIRST, 0)).await.unwrap();
        let while_held = store.superseded(&id("a"), Epoch::FIRST);
        store.claim(takeover("a")).await.unwrap();
        join_all([before_creation, while_held, store.superseded(&id("a"), Epoch::FIRST)]).await;
    }
}

#[tokio::test]
async fn a_long_chain_of_forks_is_read_and_deleted_without_recursion() {
    let (_folder, _, sqlite) = sqlite();
    for (store, length) in [(&MemoryStore::new() as &dyn Store, 50_000), (&sqlite, 200)] {
        store.append(released(append("r0", Epoch::FIRST, 0))).await.unwrap();
        for seq in 1..length {
            let parent = format!("r{}", seq - 1);
            store.append(released(fork(&format!("r{seq}"), &parent, seq))).await.unwrap();
            store.delete(&id(&parent)).await.unwrap();
        }
        let last = id(&format!("r{}", length - 1));
        let records = store.read(Read::new(last.clone())).await.unwrap();
        assert!(records.iter().map(|it| it.body.get().parse::<u32>().unwrap()).eq(0..length));
        store.delete(&last).await.unwrap();
    }
}

#[tokio::test]
async fn memory_frees_a_blob_with_the_last_run_that_needs_it() {
    let store = MemoryStore::new();
    let appends = [0, 1].map(|seq| with_blob(append("a", Epoch::FIRST, seq), seq.to_string()));
    let blobs = appends.each_ref().map(|append| std::sync::Arc::downgrade(&append.blobs[0].1));
    let kept = || blobs.each_ref().map(|blob| blob.strong_count() > 0);
    for append in appends {
        store.append(append).await.unwrap();
    }
    store.append(released(fork("b", "a", 1))).await.unwrap();
    store.release(&id("a"), Epoch::FIRST);
    store.delete(&id("a")).await.unwrap();
    assert_eq!(kept(), [true, false]);
    store.delete(&id("b")).await.unwrap();
    assert_eq!(kept(), [false, false]);
}
