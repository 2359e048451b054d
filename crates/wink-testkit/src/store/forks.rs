//! The cases about forks, lineage and deletion.

use wink_journal::StoreError::{Exists, NotFound, TooShort};
use wink_journal::{Query, Read};

use super::trial::{Trial, append, fork, id, json, refused};
use crate::verdict::{Verdict, same};

/// The runs that [`family`] makes, with their records.
const FAMILY: [(&str, &str); 5] =
    [("a", "abcd"), ("b", "abef"), ("c", "abeg"), ("d", "ah"), ("e", "abc")];

/// A run that goes on, a fork, forks of that after and before its own start, and a bare fork.
async fn family(trial: &Trial) -> Verdict {
    for next in [
        append("a", 0, "a")?,
        append("a", 1, "b")?,
        append("a", 2, "c")?,
        fork("b", "a", 2, "e")?,
        append("b", 3, "f")?,
        fork("c", "b", 3, "g")?,
        fork("d", "b", 1, "h")?,
        fork("e", "a", 3, "")?,
        append("a", 3, "d")?,
    ] {
        trial.add(next).await?;
    }
    Ok(())
}

pub(super) async fn a_fork_begins_with_its_parent(trial: &Trial) -> Verdict {
    family(trial).await?;
    for (run, letters) in FAMILY {
        trial.reads(run, letters).await?;
    }
    trial.add(append("e", 3, "z")?).await?;
    trial.reads("e", "abcz").await
}

pub(super) async fn a_fork_has_the_blobs_of_its_records(trial: &Trial) -> Verdict {
    family(trial).await?;
    for (run, letters) in FAMILY {
        trial.has_blobs(run, letters).await?;
    }
    // No one knows which record of an append names which of its blobs, so a fork has them all.
    trial.add(append("whole", 0, "xy")?).await?;
    trial.add(append("whole", 2, "zx")?).await?;
    trial.add(fork("part", "whole", 1, "x")?).await?;
    trial.delete("whole").await?;
    trial.has_blobs("part", "xy").await
}

pub(super) async fn a_wrong_fork_is_refused(trial: &Trial) -> Verdict {
    trial.add(append("a", 0, "xy")?).await?;
    trial.add(append("b", 0, "x")?).await?;
    for (what, fork, error) in [
        ("a fork of no run", fork("c", "none", 1, "z")?, NotFound(id("none")?)),
        ("a fork past the end", fork("c", "a", 3, "z")?, TooShort(id("a")?, 2)),
        ("a fork with a taken id", fork("b", "a", 1, "z")?, Exists(id("b")?)),
    ] {
        refused(what, trial.store.append(fork).await, &error)?;
    }
    trial.lists(Query::default(), &["b", "a"]).await.map(drop)
}

pub(super) async fn forks_outlive_their_parents(trial: &Trial) -> Verdict {
    for order in [[0, 1, 4, 2, 3], [1, 3, 0, 4, 2], [2, 4, 3, 1, 0]] {
        family(trial).await?;
        for (deleted, next) in order.into_iter().enumerate() {
            trial.delete(FAMILY[next].0).await?;
            for (run, letters) in order[deleted + 1..].iter().map(|left| FAMILY[*left]) {
                trial.reads(run, letters).await?;
                trial.has_blobs(run, letters).await?;
            }
        }
    }
    Ok(())
}

pub(super) async fn deleting_frees_the_id_and_spares_others(trial: &Trial) -> Verdict {
    trial.add(append("other", 0, "y")?).await?;
    let mut first = append("a", 0, "xy")?;
    first.summary = Some(json("1")?);
    trial.add(first).await?;
    trial.add(fork("b", "a", 2, "")?).await?;
    trial.delete("a").await?;
    let missing = NotFound(id("a")?);
    refused("reading a deleted run", trial.store.read(Read::new(id("a")?)).await, &missing)?;
    refused("forking a deleted run", trial.store.append(fork("c", "a", 1, "")?).await, &missing)?;
    trial.lists(Query::default(), &["b", "other"]).await?;

    trial.add(append("a", 0, "z")?).await?;
    let listed = trial.lists(Query::default(), &["a", "b", "other"]).await?;
    same("whether the new run has a summary", &listed[0].summary.is_some(), &false)?;
    trial.reads("a", "z").await?;
    trial.has_blobs("a", "z").await?;
    trial.reads("b", "xy").await?;
    trial.delete("b").await?;
    trial.has_blobs("other", "y").await
}

pub(super) async fn lineage_is_listed(trial: &Trial) -> Verdict {
    family(trial).await?;
    trial.add(fork("child", "a", 0, "x")?).await?;
    trial.add(fork("orphan", "none", 0, "x")?).await?;
    trial.reads("child", "x").await?;
    trial.delete("a").await?;
    trial.delete("c").await?;
    for (run, parent) in [("b", "a"), ("d", "b"), ("child", "a"), ("orphan", "none")] {
        let listed = trial.listing(run).await?.parent;
        same(&format!("the parent of `{run}`"), &listed, &Some(id(parent)?))?;
    }
    let mut query = Query::default();
    query.parent = Some(id("a")?);
    trial.lists(query.clone(), &["child", "e", "b"]).await?;
    (query.parent, query.limit) = (Some(id("b")?), Some(1));
    trial.lists(query.clone(), &["d"]).await?;
    query.run = Some(id("e")?);
    trial.lists(query, &[]).await.map(drop)
}
