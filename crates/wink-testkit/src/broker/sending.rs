//! The cases about sending and receiving.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use futures_util::future::{join, join_all};
use wink_core::Timestamp;
use wink_mailbox::MailboxError::Full;
use wink_mailbox::{Action, Envelope, Letter, Receive, State};

use super::trial::{HOUR, NOW, Q, STATES, Trial, done, ids, letter};
use crate::verdict::{Verdict, same};

fn capped(id: &str, capacity: u64) -> Letter {
    let mut letter = letter(id);
    letter.capacity = Some(capacity);
    letter
}

pub(super) async fn a_message_comes_back_whole(trial: &Trial) -> Verdict {
    let large = "x".repeat(100_000);
    let bodies = ["", "007", "{\"n\": 1.0, \"a\": []}", "\0 ' \" \\ \r\n é 🦀", &large];
    for (id, body) in ["1", "01", "a/b:c", "A", "a"].into_iter().zip(bodies) {
        let mut letter = Letter::new(Q, id, body);
        letter.reply_to = (!body.is_empty()).then(|| "re/plies:1".to_owned());
        trial.post(letter.clone()).await?;
        let found = trial.has(id, (State::Pending, 0, 0)).await?;
        let mut expected = Envelope::new(letter.id, letter.body, found.sent_at);
        expected.reply_to = letter.reply_to;
        same("the message as found", &found, &expected)?;
        let now = Timestamp::from(SystemTime::now());
        let is_recent = now.since(found.sent_at).max(found.sent_at.since(now)) < HOUR;
        same("whether `sent_at` is within an hour of now", &is_recent, &true)?;

        let mut leased = trial.lease(id, HOUR).await?;
        leased.receipt.take().ok_or("a delivery has no receipt")?;
        (expected.state, expected.deliveries, expected.attempts) = (State::InFlight, 1, 1);
        same("the message as received", &leased, &expected)?;
        same("the message as found in flight", &trial.find(id).await?, &Some(expected))?;
    }
    Ok(())
}

pub(super) async fn messages_come_in_the_order_that_they_fell_due(trial: &Trial) -> Verdict {
    // Enough to tie on any clock, and in no order of their ids.
    let names: Vec<_> = (0..40).map(|n| (n * 17 % 40).to_string()).collect();
    let mut order: Vec<_> = names.iter().map(String::as_str).collect();
    trial.send(&order).await?;
    let nacked = trial.lease(order[0], HOUR).await?;
    same("a batch", &ids(&trial.receive(20, NOW).await?), &&order[1..21])?;
    trial.settle(&nacked, Action::Nack { delay: NOW, error: None }).await?;
    trial.send(&["last"]).await?;
    order[..21].rotate_left(1);
    order.rotate_left(21);
    order.push("last");
    trial.drains(&order).await?;
    trial.drains(&[]).await
}

pub(super) async fn an_id_is_taken_in_any_state(trial: &Trial) -> Verdict {
    let leased = trial.fill().await?;
    for (id, _) in STATES {
        let before = trial.find(id).await?;
        let mut again = capped(id, 1);
        again.body = "another".into();
        same(&format!("sending `{id}` again"), &trial.broker.send(again).await, &Ok(false))?;
        same("the message afterwards", &trial.find(id).await?, &before)?;
    }
    trial.settle(&leased, Action::Ack).await?;
    trial.send(&["leased"]).await?;
    trial.has("leased", (State::Pending, 0, 0)).await.map(drop)
}

pub(super) async fn capacity_counts_all_but_dead_letters(trial: &Trial) -> Verdict {
    let broker = &trial.broker;
    let full = Err(Full(Q.to_owned()));
    same("sending with a capacity of 0", &broker.send(capped("a", 0)).await, &full)?;
    let leased = trial.fill().await?;
    same("sending a fifth of 4", &broker.send(capped("a", 4)).await, &full)?;
    trial.post(capped("a", 5)).await?;
    trial.settle(&leased, Action::Ack).await?;
    trial.post(capped("b", 5)).await?;
    same("sending a sixth of 5", &broker.send(capped("c", 5)).await, &full)?;
    trial.post(capped("c", u64::MAX)).await
}

pub(super) async fn racing_senders_keep_to_ids_and_capacity(trial: &Trial) -> Verdict {
    for (names, expected) in [(1, 1), (16, 4)] {
        let letters = (0..16).map(|n| capped(&format!("{names}-{}", n % names), 5));
        let sent = join_all(letters.map(|letter| trial.broker.send(letter))).await;
        let added = sent.iter().filter(|it| **it == Ok(true)).count();
        same(&format!("the new messages among {sent:?}"), &added, &expected)?;
    }
    trial.counts([5, 0, 0, 0, 0]).await
}

pub(super) async fn racing_receivers_share_no_message(trial: &Trial) -> Verdict {
    let all = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
    trial.send(&all).await?;
    let batches = join_all((0..8).map(|_| trial.receive(2, HOUR))).await;
    let mut leased = batches.into_iter().collect::<Verdict<Vec<_>>>()?.concat();
    leased.sort_by(|a, b| a.id.cmp(&b.id));
    same("all that was leased", &ids(&leased), &all)
}

pub(super) async fn one_call_leases_a_message_once(trial: &Trial) -> Verdict {
    trial.send(&["a", "b"]).await?;
    for round in 1..4 {
        same("a batch with leases of no time", &ids(&trial.receive(10, NOW).await?), &["a", "b"])?;
        trial.has("a", (State::Pending, round, round)).await?;
    }
    Ok(())
}

pub(super) async fn a_waiting_receiver_gets_the_next_message(trial: &Trial) -> Verdict {
    let mut receive = Receive::new(Q, HOUR);
    (receive.max, receive.wait) = (10, Duration::from_secs(10));
    let sender = async { trial.counts([0; 5]).await.and(trial.send(&["a"]).await) };
    let (leased, sent) = join(trial.broker.receive(receive), sender).await;
    sent?;
    same("what the receiver got", &ids(&done("waiting", leased)?), &["a"])
}

pub(super) async fn receipts_never_repeat(trial: &Trial) -> Verdict {
    let mut receipts = HashSet::new();
    for round in 1..=4 {
        trial.send(&["a", "b"]).await?;
        let leased = [trial.receive(2, NOW).await?, trial.receive(2, NOW).await?].concat();
        receipts.extend(leased.iter().map(|it| (it.id.clone(), it.receipt.clone())));
        same("the number of different receipts", &receipts.len(), &(4 * round))?;
        // The queue is emptied in each way, for a broker may forget an empty queue.
        for delivery in leased.iter().skip(2) {
            match round {
                1 => trial.settle(delivery, Action::Ack).await?,
                2 => _ = done("removing", trial.broker.remove(Q, &delivery.id).await)?,
                _ => _ = done("purging", trial.broker.purge(Q).await)?,
            }
        }
    }
    Ok(())
}
