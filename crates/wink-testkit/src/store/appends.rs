//! The cases about appending, reading and listing.

use std::sync::Arc;

use futures_util::future::join_all;
use wink_core::{Digest, Timestamp};
use wink_journal::StoreError::{Exists, Fenced, NotFound};
use wink_journal::{Claim, Epoch, Query, Read};

use super::trial::{Trial, append, done, id, json, refused};
use crate::verdict::{Verdict, same};

pub(super) async fn records_come_back_whole(trial: &Trial) -> Verdict {
    trial.add(append("a", 0, "xy")?).await?;
    trial.add(append("ab", 0, "")?).await?;
    trial.add(append("a", 2, "")?).await?;
    let mut odd = append("a", 2, "z")?;
    let record = &mut odd.records[0];
    (record.version, record.required, record.at) = (9, false, Timestamp::from_millis(u64::MAX));
    record.body = json("{\"z\": [1.0, 18446744073709551615],\n\"a\": \"東京 \\u0000\"}")?;
    odd.sync = true;
    trial.add(odd.clone()).await?;

    trial.reads("a", "xyz").await?;
    trial.reads("ab", "").await?;
    let read = done("a read", trial.store.read(Read::new(id("a")?)).await)?;
    same("the last record", &format!("{:?}", read.last()), &format!("{:?}", odd.records.last()))
}

pub(super) async fn a_wrong_append_is_refused(trial: &Trial) -> Verdict {
    trial.add(append("a", 0, "xy")?).await?;
    let mut other_epoch = append("a", 2, "z")?;
    other_epoch.epoch = Epoch(2);
    for (what, append, error) in [
        ("creating a run twice", append("a", 0, "z")?, Exists(id("a")?)),
        ("an append that is behind", append("a", 1, "z")?, Fenced(id("a")?)),
        ("an append that is ahead", append("a", 3, "z")?, Fenced(id("a")?)),
        ("an append of another epoch", other_epoch, Fenced(id("a")?)),
        ("an append to no run", append("b", 1, "z")?, NotFound(id("b")?)),
    ] {
        refused(what, trial.store.append(append).await, &error)?;
    }
    Ok(())
}

pub(super) async fn a_refused_append_leaves_nothing(trial: &Trial) -> Verdict {
    trial.add(append("a", 0, "x")?).await?;
    let mut wrong = append("a", 5, "z")?;
    (wrong.summary, wrong.release) = (Some(json("1")?), true);
    let together = [wrong, append("b", 0, "y")?, append("c", 1, "z")?];
    let results = join_all(together.map(|append| trial.store.append(append))).await;
    let accepted: Vec<_> = results.iter().map(Result::is_ok).collect();
    same("which of three appends at once were accepted", &accepted, &[false, true, false])?;

    trial.reads("a", "x").await?;
    trial.has_blobs("a", "x").await?;
    let listed = trial.lists(Query::default(), &["b", "a"]).await?.remove(1);
    same("no summary, and held", &(listed.summary.is_none(), listed.is_held), &(true, true))
}

pub(super) async fn one_of_many_racing_writers_wins(trial: &Trial) -> Verdict {
    for seq in [0, 1] {
        let append = append("a", seq, "x")?;
        let results = join_all((0..8).map(|_| trial.store.append(append.clone()))).await;
        same("the appends that won", &results.iter().flatten().count(), &1)?;
    }
    let run = id("a")?;
    trial.store.release(&run, Epoch::FIRST);
    let results = join_all((0..8).map(|_| trial.store.claim(Claim::new(run.clone())))).await;
    same("the claims that won", &results.iter().flatten().count(), &1)?;
    trial.reads("a", "xx").await
}

pub(super) async fn blobs_come_back_whole(trial: &Trial) -> Verdict {
    trial.add(append("a", 0, "xyx")?).await?;
    trial.add(append("a", 3, "x")?).await?;
    let contents: [Arc<[u8]>; 2] = [Arc::default(), (0..=255).cycle().take(100_000).collect()];
    let mut binary = append("b", 0, "z")?;
    binary.blobs = contents.iter().map(|bytes| (Digest::of(bytes), Arc::clone(bytes))).collect();
    trial.add(binary).await?;

    trial.has_blobs("a", "xy").await?;
    for bytes in contents {
        if done("a blob", trial.store.blob(&id("b")?, Digest::of(&bytes)).await)? != Some(bytes) {
            return Err("a blob came back altered, or not at all".to_owned());
        }
    }
    same("a blob never stored", &trial.store.blob(&id("a")?, Digest::of("?")).await, &Ok(None))
}

pub(super) async fn a_missing_run_is_not_found(trial: &Trial) -> Verdict {
    let store = &trial.store;
    let run = id("a")?;
    let missing = NotFound(run.clone());
    store.release(&run, Epoch::FIRST);
    refused("a read", store.read(Read::new(run.clone())).await, &missing)?;
    refused("a claim", store.claim(Claim::new(run.clone())).await, &missing)?;
    refused("its blobs", store.blobs(&run).await, &missing)?;
    refused("a blob", store.blob(&run, Digest::of("x")).await, &missing)?;
    refused("deleting", store.delete(&run).await, &missing)?;
    trial.lists(Query::default(), &[]).await.map(drop)
}

pub(super) async fn lists_are_newest_first(trial: &Trial) -> Verdict {
    for (run, seq, summary) in
        [("m", 0, Some("1")), ("z", 0, None), ("a", 0, None), ("m", 1, Some("2")), ("m", 2, None)]
    {
        let mut next = append(run, seq, "x")?;
        next.summary = summary.map(json).transpose()?;
        trial.add(next).await?;
    }
    let mut query = Query::default();
    let listed = trial.lists(query.clone(), &["a", "z", "m"]).await?;
    let summaries: Vec<_> = listed.iter().map(|it| Some(it.summary.as_ref()?.get())).collect();
    same("the summaries", &summaries, &[None, None, Some("2")])?;
    query.limit = Some(0);
    trial.lists(query.clone(), &[]).await?;
    query.limit = Some(2);
    trial.lists(query.clone(), &["a", "z"]).await?;
    query.run = Some(id("m")?);
    trial.lists(query.clone(), &["m"]).await?;
    query.run = Some(id("none")?);
    trial.lists(query, &[]).await.map(drop)
}
