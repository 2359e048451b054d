//! Requests that give a run another turn.

use wink_mailbox::worker::{Request, Source};
use wink_runtime::StoredRun;

use super::{Shop, drain, id, sleep};

/// A shop whose run `a` has completed, and the request for its next turn.
async fn completed() -> (Shop, Request) {
    let shop = Shop::new(0);
    shop.submit("a").await;
    drain(shop.worker()).await;
    let request = Request::next_turn(&stored(&shop).await, "More.");
    (shop, request)
}

async fn stored(shop: &Shop) -> StoredRun {
    StoredRun::load(shop.runner.store(), &id("a")).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_later_turn_waits_for_its_workspace() {
    let ((shop, request), parent) = (completed().await, tempfile::tempdir().unwrap());
    let folder = parent.path().join("later");
    let request = request.workspace(Source::folder(&folder).unwrap());
    shop.client.submit(&request).await.unwrap();
    drain(shop.worker()).await;
    std::fs::create_dir(folder).unwrap();
    assert!(shop.client.mailbox().redrive("a").await.unwrap());
    drain(shop.worker()).await;
    shop.client.submit(&request).await.unwrap();
    drain(shop.worker()).await;
    assert_eq!((stored(&shop).await.turns(), shop.spent()), (2, (3, 1)));
}

#[tokio::test(start_paused = true)]
async fn a_later_turn_that_is_cancelled_while_it_is_prepared_never_runs() {
    let (shop, request) = completed().await;
    shop.client.submit(&request.label("comment", 7)).await.unwrap();
    let (runner, agent) = (shop.runner.clone(), shop.agent.clone());
    let slow = shop.worker().prepare(move |job| {
        let run = job.run(&runner, &agent);
        async {
            sleep(2).await;
            run
        }
    });
    let cancel = async {
        sleep(1).await;
        shop.client.cancel(&id("a")).await.unwrap();
    };
    tokio::join!(drain(slow), cancel);
    let run = stored(&shop).await;
    assert_eq!((run.turns(), shop.spent()), (1, (2, 1)));
    assert_eq!(Request::cancelled_labels(&run)["comment"], 7);
}
