use std::time::Duration;

use tokio::time::Instant;
use wink_core::{BoxFuture, Clock, ModelError, ModelErrorKind, Timestamp};
use wink_runtime::Status;
use wink_testkit::{ScriptedModel, text_reply};

use super::{Shop, drain};

const HOUR: Duration = Duration::from_hours(1);

/// The time since the test began, as tokio counts it.
struct PausedClock(Instant);

impl Clock for PausedClock {
    fn now(&self) -> Timestamp {
        (std::time::UNIX_EPOCH + self.0.elapsed()).into()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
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
