//! The cases about actions and receipts.

use futures_util::future::join_all;
use wink_mailbox::Action::{Ack, Extend, Nack, Park, Release};
use wink_mailbox::State::{Dead, Delayed, InFlight, Parked, Pending};

use super::trial::{HOUR, NOW, Q, Trial, actions, done};
use crate::verdict::{Verdict, same};

pub(super) async fn an_ack_deletes(trial: &Trial) -> Verdict {
    trial.settle(&trial.hold("a", HOUR).await?, Ack).await?;
    same("the message", &trial.find("a").await?, &None)?;
    trial.counts([0; 5]).await?;
    trial.drains(&[]).await
}

pub(super) async fn a_nack_delays_and_keeps_its_error(trial: &Trial) -> Verdict {
    let mut delivery = trial.hold("a", HOUR).await?;
    for (given, kept) in [(Some("one"), "one"), (None, "one"), (Some(""), ""), (Some("2"), "2")] {
        trial.settle(&delivery, Nack { delay: NOW, error: given.map(String::from) }).await?;
        delivery = trial.lease("a", HOUR).await?;
        same(&format!("the error after {given:?}"), &delivery.error.as_deref(), &Some(kept))?;
    }
    same("the deliveries and attempts", &(delivery.deliveries, delivery.attempts), &(5, 5))?;
    trial.settle(&delivery, Nack { delay: HOUR, error: None }).await?;
    trial.has("a", (Delayed, 5, 5)).await?;
    trial.drains(&[]).await
}

pub(super) async fn an_extension_counts_from_now(trial: &Trial) -> Verdict {
    let delivery = trial.hold("a", NOW).await?;
    for _ in 0..2 {
        trial.settle(&delivery, Extend { lease: HOUR, has_progressed: false }).await?;
        trial.has("a", (InFlight, 1, 1)).await?;
        trial.drains(&[]).await?;
    }
    trial.settle(&delivery, Extend { lease: NOW, has_progressed: false }).await?;
    trial.drains(&["a"]).await
}

pub(super) async fn attempts_are_taken_back(trial: &Trial) -> Verdict {
    for (id, action, state, attempts) in [
        ("extended", Extend { lease: HOUR, has_progressed: false }, InFlight, 3),
        ("progressed", Extend { lease: HOUR, has_progressed: true }, InFlight, 1),
        ("released", Release(HOUR), Delayed, 2),
        ("parked", Park(HOUR), Parked, 0),
    ] {
        trial.hold(id, NOW).await?;
        trial.lease(id, NOW).await?;
        trial.settle(&trial.lease(id, HOUR).await?, action).await?;
        trial.has(id, (state, 3, attempts)).await?;
    }
    Ok(())
}

pub(super) async fn only_an_extension_keeps_its_receipt(trial: &Trial) -> Verdict {
    for action in [actions(NOW), actions(HOUR)].concat() {
        let delivery = trial.hold("a", HOUR).await?;
        trial.settle(&delivery, action.clone()).await?;
        match action {
            Extend { .. } => trial.settle(&delivery, Ack).await?,
            _ => trial.is_lost(&delivery, &format!("used up by {action:?}")).await?,
        }
        done("removing", trial.broker.remove(Q, "a").await)?;
    }
    Ok(())
}

pub(super) async fn a_stale_receipt_changes_nothing(trial: &Trial) -> Verdict {
    let first = trial.hold("a", NOW).await?;
    let second = trial.lease("a", HOUR).await?;
    trial.is_lost(&first, "superseded").await?;
    let mut other = trial.hold("b", HOUR).await?;
    other.receipt.clone_from(&second.receipt);
    trial.is_lost(&other, "another message's").await?;

    done("removing", trial.broker.remove(Q, "a").await)?;
    trial.is_lost(&second, "of a removed message").await?;
    trial.send(&["a"]).await?;
    trial.is_lost(&trial.has("a", (Pending, 0, 0)).await?, "empty").await?;
    let third = trial.lease("a", HOUR).await?;
    trial.is_lost(&first, "of an earlier message with this id").await?;
    trial.settle(&third, Ack).await
}

pub(super) async fn a_lapsed_lease_is_honoured(trial: &Trial) -> Verdict {
    let states = [None, Some(Delayed), Some(InFlight), Some(Delayed), Some(Parked), Some(Dead)];
    for (n, (action, state)) in actions(HOUR).into_iter().zip(states).enumerate() {
        let delivery = trial.hold(&n.to_string(), NOW).await?;
        trial.has(&delivery.id, (Pending, 1, 1)).await?;
        trial.settle(&delivery, action).await?;
        same("the state", &trial.find(&delivery.id).await?.map(|it| it.state), &state)?;
    }
    trial.counts([0, 2, 1, 1, 1]).await
}

pub(super) async fn one_of_many_racing_settlements_wins(trial: &Trial) -> Verdict {
    let delivery = trial.hold("a", HOUR).await?;
    let settled = join_all((0..8).map(|_| trial.settle(&delivery, Release(NOW)))).await;
    same("the number that succeeded", &settled.iter().flatten().count(), &1)?;
    trial.has("a", (Pending, 1, 0)).await.map(drop)
}
