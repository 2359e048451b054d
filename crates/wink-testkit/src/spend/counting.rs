//! The cases about runs that are stored first and counted later.

use wink_core::Timestamp;
use wink_journal::StoreError::Exists;
use wink_journal::{Append, Heading, Query, SpendCount};

use super::trial::{AGENT, cost, entry, spending};
use crate::store::trial::{Trial, append, done, id, refused};
use crate::verdict::{Verdict, same};

fn uncounted(run: &str) -> Verdict<Append> {
    let mut append = append(run, 0, "x")?;
    append.is_uncounted = true;
    Ok(append)
}

fn heading(agent: &str, millis: u64) -> Heading {
    Heading::new(agent.to_owned(), Timestamp::from_millis(millis))
}

pub(super) async fn a_run_is_uncounted_until_it_is_counted(trial: &Trial) -> Verdict {
    trial.has_uncounted("of an empty store", &[]).await?;
    trial.add(append("plain", 0, "x")?).await?;
    trial.add(spending("live", 0, vec![entry(1, cost(1))])?).await?;
    let again = trial.store.append(uncounted("live")?).await;
    refused("creating a run again", again, &Exists(id("live")?))?;
    for run in ["a", "b", "c"] {
        trial.add(uncounted(run)?).await?;
    }
    trial.add(append("a", 1, "y")?).await?;
    trial.add(spending("b", 1, vec![entry(2, cost(20))])?).await?;
    trial.has_uncounted("at first", &["a", "b", "c"]).await?;
    let some = done("asking for two uncounted runs", trial.sums()?.uncounted(2).await)?;
    same("the number of uncounted runs with a limit of 2", &some.len(), &2)?;

    trial.count("a", vec![entry(2, cost(300))]).await?;
    trial.count("b", vec![entry(2, cost(20))]).await?;
    trial.has_uncounted("after two counts", &["c"]).await?;
    trial.count("c", Vec::new()).await?;
    trial.has_uncounted("after a count that found nothing", &[]).await?;
    trial.sums_to("after the counts", cost(321)).await
}

pub(super) async fn a_deleted_run_is_no_longer_uncounted(trial: &Trial) -> Verdict {
    trial.add(uncounted("a")?).await?;
    trial.add(uncounted("b")?).await?;
    trial.delete("a").await?;
    trial.has_uncounted("after deleting one", &["b"]).await?;
    let mut late = SpendCount::new(id("a")?);
    late.heading = Some(heading(AGENT, 1));
    late.entries = vec![entry(1, cost(4))];
    done("counting a deleted run", trial.sums()?.count(late).await)?;
    trial.sums_to("after counting a deleted run", cost(4)).await?;
    trial.lists(Query::default(), &["b"]).await?;
    trial.add(uncounted("a")?).await?;
    trial.has_uncounted("after storing it again", &["a", "b"]).await
}

pub(super) async fn a_list_by_heading_misses_no_run(trial: &Trial) -> Verdict {
    // The order in which they are stored is not that in which they started.
    for (run, agent, millis) in [("a", "t/a", 30), ("b", "t/b", 20), ("c", "t/a", 10)] {
        let mut first = append(run, 0, "x")?;
        first.heading = Some(heading(agent, millis));
        trial.add(first).await?;
        trial.add(append(run, 1, "y")?).await?;
    }
    trial.add(uncounted("unknown")?).await?;
    trial.add(uncounted("d")?).await?;
    let mut count = SpendCount::new(id("d")?);
    count.heading = Some(heading("t/a", 20));
    done("counting `d`", trial.sums()?.count(count).await)?;

    for (agent, since, until, expected) in [
        (Some("t/a"), None, None, &["d", "unknown", "c", "a"][..]),
        (None, Some(20), None, &["d", "unknown", "b", "a"]),
        (None, None, Some(21), &["d", "unknown", "c", "b"]),
        (Some("t/a"), Some(10), Some(30), &["d", "unknown", "c"]),
        (Some("t/a"), Some(0), Some(u64::MAX), &["d", "unknown", "c", "a"]),
        (Some("t/none"), Some(u64::MAX), None, &["unknown"]),
    ] {
        let mut query = Query::default();
        query.agent = agent.map(str::to_owned);
        query.since = since.map(Timestamp::from_millis);
        query.until = until.map(Timestamp::from_millis);
        let what = format!("the list for {query:?}");
        let listed = done(&what, trial.store.list(query).await)?;
        // A store may list more than was asked for.
        let found = listed.iter().map(|it| it.run.as_str()).filter(|run| expected.contains(run));
        same(&what, &found.collect::<Vec<_>>(), &expected)?;
    }
    Ok(())
}
