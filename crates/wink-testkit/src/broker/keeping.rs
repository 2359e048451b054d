//! The cases about parked messages, dead letters, and looking after queues.

use wink_mailbox::Action::{Ack, Bury, Extend, Nack, Park};
use wink_mailbox::State::{Dead, Delayed, Parked, Pending};
use wink_mailbox::{Letter, Settle};

use super::trial::{HOUR, NOW, Q, STATES, Trial, bury, done, ids};
use crate::verdict::{Verdict, same};

async fn wakes(trial: &Trial, id: &str, expected: bool) -> Verdict {
    same(&format!("waking `{id}`"), &trial.broker.wake(Q, id).await, &Ok(expected))
}

pub(super) async fn waking_makes_a_message_due(trial: &Trial) -> Verdict {
    let leased = trial.fill().await?;
    for id in ["parked", "delayed", "leased", "pending", "parked"] {
        wakes(trial, id, true).await?;
    }
    wakes(trial, "dead", false).await?;
    wakes(trial, "missing", false).await?;
    trial.counts([3, 0, 1, 0, 1]).await?;
    trial.drains(&["pending", "parked", "delayed"]).await?;
    trial.settle(&leased, Ack).await
}

pub(super) async fn a_wake_before_the_parking_is_kept(trial: &Trial) -> Verdict {
    for (id, lease) in [("leased", HOUR), ("lapsed", NOW)] {
        let delivery = trial.hold(id, lease).await?;
        wakes(trial, id, true).await?;
        trial.settle(&delivery, Extend { lease: HOUR, has_progressed: false }).await?;
        trial.settle(&delivery, Park(HOUR)).await?;
        trial.has(id, (Pending, 1, 0)).await?;
        trial.settle(&trial.lease(id, HOUR).await?, Park(HOUR)).await?;
        trial.has(id, (Parked, 2, 0)).await?;
    }
    // It is kept for that receipt alone, and for parking alone.
    trial.hold("again", NOW).await?;
    wakes(trial, "again", true).await?;
    trial.settle(&trial.lease("again", HOUR).await?, Park(HOUR)).await?;
    trial.has("again", (Parked, 2, 0)).await?;
    let nacked = trial.hold("nacked", HOUR).await?;
    wakes(trial, "nacked", true).await?;
    trial.settle(&nacked, Nack { delay: HOUR, error: None }).await?;
    trial.has("nacked", (Delayed, 1, 1)).await.map(drop)
}

pub(super) async fn each_state_is_found_counted_and_removed(trial: &Trial) -> Verdict {
    trial.fill().await?;
    let mut counts = [1; 5];
    for (n, (id, state)) in STATES.into_iter().enumerate() {
        trial.counts(counts).await?;
        let found = trial.find(id).await?.map(|it| (it.state, it.receipt, it.died_at.is_some()));
        let what = format!("the state, receipt and death of `{id}`");
        same(&what, &found, &Some((state, None, state == Dead)))?;
        for was_there in [true, false] {
            same(&format!("removing `{id}`"), &trial.broker.remove(Q, id).await, &Ok(was_there))?;
        }
        same("the removed message", &trial.find(id).await?, &None)?;
        counts[n] = 0;
    }
    trial.counts(counts).await?;
    trial.drains(&[]).await
}

pub(super) async fn dead_letters_are_listed_as_they_died(trial: &Trial) -> Verdict {
    trial.send(&["a", "b", "c", "alive"]).await?;
    let mut leased = trial.receive(3, HOUR).await?;
    leased.sort_by_key(|delivery| "bca".find(&delivery.id));
    for delivery in &leased {
        trial.settle(delivery, Bury(format!("{} failed", delivery.id))).await?;
    }
    for (limit, expected) in [(0, &[][..]), (2, &["b", "c"]), (u32::MAX, &["b", "c", "a"])] {
        let dead = done("listing", trial.broker.dead_letters(Q, limit).await)?;
        same(&format!("at most {limit} dead letters"), &ids(&dead), &expected)?;
        for letter in dead {
            same("a dead letter", &letter, &trial.has(&letter.id, (Dead, 1, 1)).await?)?;
            same("its error", &letter.error, &Some(format!("{} failed", letter.id)))?;
        }
    }
    trial.drains(&["alive"]).await
}

pub(super) async fn a_dead_letter_is_sent_again(trial: &Trial) -> Verdict {
    trial.fill().await?;
    for id in ["pending", "delayed", "leased", "parked", "missing"] {
        same(&format!("redriving `{id}`"), &trial.broker.redrive(Q, id).await, &Ok(false))?;
    }
    for was_dead in [true, false] {
        same("redriving `dead`", &trial.broker.redrive(Q, "dead").await, &Ok(was_dead))?;
    }
    let found = trial.has("dead", (Pending, 1, 0)).await?;
    same("its error and death", &(found.error.as_deref(), found.died_at), &(Some("buried"), None))?;
    same("the dead letters", &trial.broker.dead_letters(Q, 9).await, &Ok(Vec::new()))?;
    trial.counts([2, 1, 1, 1, 0]).await?;
    trial.drains(&["pending", "dead"]).await
}

pub(super) async fn purging_spares_dead_letters(trial: &Trial) -> Verdict {
    let leased = trial.fill().await?;
    for purged in [4, 0] {
        same("purging", &trial.broker.purge(Q).await, &Ok(purged))?;
    }
    trial.counts([0, 0, 0, 0, 1]).await?;
    trial.has("dead", (Dead, 1, 1)).await?;
    trial.is_lost(&leased, "of a purged message").await?;
    trial.send(&["pending", "delayed", "leased", "parked"]).await?;
    trial.counts([4, 0, 0, 0, 1]).await
}

pub(super) async fn queues_are_apart_and_listed(trial: &Trial) -> Verdict {
    let broker = &trial.broker;
    let lists = async |expected: &[&str]| {
        same("the queues", &done("listing", broker.queues().await)?, &expected)
    };
    trial.drains(&[]).await?;
    lists(&[]).await?;
    for queue in ["q:a", "Q", "q/b"] {
        trial.post(Letter::new(queue, "a", "another")).await?;
    }
    let delivery = trial.hold("a", HOUR).await?;
    let elsewhere = broker.settle(Settle::new("Q", &delivery, Ack)).await;
    same("whether a receipt works in another queue", &elsewhere.is_ok(), &false)?;
    trial.settle(&delivery, bury()).await?;
    trial.counts([0, 0, 0, 0, 1]).await?;
    lists(&["Q", "q", "q/b", "q:a"]).await?;
    same("purging `q:a`", &broker.purge("q:a").await, &Ok(1))?;
    same("removing from `q`", &broker.remove(Q, "a").await, &Ok(true))?;
    lists(&["Q", "q/b"]).await
}
