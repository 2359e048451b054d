use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;
use wink_core::{BoxFuture, Clock, ModelError, ModelErrorKind, Timestamp};
use wink_core::{Limits, Model, ModelStream, Request};
use wink_runtime::{Runner, Status, StoredRun};
use wink_testkit::{ScriptedModel, text_reply};

use super::{Shop, drain};

const HOUR: Duration = Duration::from_hours(1);

/// The time since the test began, as tokio counts it.
pub(super) struct PausedClock(pub(super) Instant);

impl Clock for PausedClock {
    fn now(&self) -> Timestamp {
        (std::time::UNIX_EPOCH + self.0.elapsed()).into()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

/// A model that takes 50 seconds over each answer.
struct Slow(ScriptedModel);

impl Model for Slow {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        Box::pin(super::sleep(50).map(move |()| self.0.stream(request)).flatten_stream())
    }
}

/// A shop with a request, whose model gives `error` for so long.
async fn out_for(time: Duration, error: ModelError) -> (Shop, Instant) {
    let began = Instant::now();
    let script =
        move |_: &_| if began.elapsed() < time { Err(error.clone()) } else { Ok(text_reply("up")) };
    let mut shop = Shop::with(ScriptedModel::from_fn(script), 0);
    shop.runner = shop.runner.with_clock(PausedClock(began));
    shop.submit("r").await;
    (shop, began)
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_through_an_outage_without_using_its_attempts() {
    let (shop, began) = out_for(HOUR, ModelError::new(ModelErrorKind::Unavailable, "down")).await;
    drain(shop.worker().max_attempts(1)).await;
    assert_eq!(shop.run("r").await.status, Status::Completed);
    assert!(began.elapsed() < HOUR + Duration::from_mins(7), "{:?}", began.elapsed());
    assert!((10..50).contains(&shop.spent().0), "{:?}", shop.spent());
}

#[tokio::test(start_paused = true)]
async fn a_request_is_not_tried_before_its_quota_resets() {
    let spent = ModelError::new(ModelErrorKind::Quota, "spent").with_retry_after(HOUR);
    let (shop, _) = out_for(HOUR, spent).await;
    drain(shop.worker()).await;
    assert_eq!((shop.run("r").await.status, shop.spent().0), (Status::Completed, 2));
}

#[tokio::test(start_paused = true)]
async fn past_the_bound_an_outage_makes_a_dead_letter() {
    let spent = ModelError::new(ModelErrorKind::Quota, "spent").with_retry_after(9 * HOUR);
    let (shop, began) = out_for(9 * HOUR, spent).await;
    drain(shop.worker().max_outage(HOUR)).await;
    let why = "attempt 5 of 5 failed: its provider has been out for 3600s: spent";
    assert_eq!((shop.dead_letter("r").await.as_str(), began.elapsed().as_secs() / 60), (why, 60));
}

#[tokio::test(start_paused = true)]
async fn slow_failures_are_no_stall_and_use_up_no_deadline() {
    let (mut shop, began) = (Shop::new(0), Instant::now());
    let down = || ModelError::new(ModelErrorKind::Unavailable, "down");
    let first = Slow(ScriptedModel::from_fn(move |_| Err(down())));
    let second = Slow((0..5).fold(ScriptedModel::new(), |it, _| it.fail(down())).text("up"));
    let runner = Runner::new(first, wink_journal::MemoryStore::new()).with_fallback(second);
    shop.runner = runner.with_clock(PausedClock(began));
    let limits = Limits::default().with_deadline(Duration::from_secs(250));
    let request = wink_mailbox::worker::Request::new(super::id("r")).limits(limits);
    shop.client.submit(&request).await.unwrap();
    drain(shop.worker().max_attempts(1).stall_after(Duration::from_secs(70))).await;
    let run = StoredRun::load(shop.runner.store(), &request.id).await.unwrap().summary().clone();
    assert_eq!((run.status, run.working_ms), (Status::Completed, 200_000));
}
