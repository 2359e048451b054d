//! Requests whose agent has spent its limit for the day. Each run costs two dollars here.

use std::time::Duration;

use tokio::time::Instant;
use wink_core::{Limits, Prices};
use wink_runtime::Status;

use super::outages::PausedClock;
use super::{Shop, drain, id, kill_after};

const DAY: Duration = Duration::from_hours(24);

/// A shop with five requests, and a limit that is spent after three replies.
async fn shop(began: Instant) -> Shop {
    let mut shop = Shop::new(0);
    shop.runner =
        shop.runner.with_prices(Prices::new(0.0, 200_000.0)).with_clock(PausedClock(began));
    shop.agent = shop.agent.with_limits(Limits::default().with_max_cost_usd_per_day(3.1));
    for name in ["a", "b", "c", "d", "e"] {
        shop.submit(name).await;
    }
    shop
}

#[tokio::test(start_paused = true)]
async fn a_request_is_parked_until_the_next_day_and_loses_no_attempt() {
    let began = Instant::now();
    let shop = shop(began).await;
    let worker = || shop.worker().concurrency(1).max_attempts(1);
    kill_after(600, worker()).await;
    assert_eq!((shop.spent().0, shop.client.mailbox().counts().await.unwrap().parked), (3, 4));
    assert_eq!(shop.client.response(&id("e")).await.unwrap(), None);
    let deliveries = async || shop.client.mailbox().find("e").await.unwrap().unwrap().deliveries;
    drain(worker()).await;
    assert_eq!(deliveries().await, 1);

    for day in 1..=3 {
        tokio::time::sleep_until(began + DAY * day + Duration::from_secs(1)).await;
        drain(worker()).await;
        assert_eq!(shop.spent().0, (3 + 3 * day as usize).min(10));
    }
    assert_eq!((shop.run("e").await.status, shop.spent().1), (Status::Completed, 5));
}

#[tokio::test(start_paused = true)]
async fn a_worker_with_a_raised_limit_takes_parked_requests_up_at_once() {
    let mut shop = shop(Instant::now()).await;
    drain(shop.worker()).await;
    assert_eq!(shop.spent().0, 3);
    shop.agent = shop.agent.with_limits(Limits::default().with_max_cost_usd_per_day(100.0));
    kill_after(60, shop.worker()).await;
    assert_eq!(shop.spent(), (10, 5));
}
