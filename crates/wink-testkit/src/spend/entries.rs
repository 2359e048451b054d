//! The cases about entries and their sums.

use futures_util::future::try_join_all;
use wink_core::Day;
use wink_journal::StoreError::{Exists, Fenced, NotFound, TooShort};
use wink_journal::{Epoch, Spend, SpendQuery, SpendTotal};

use super::trial::{AGENT, DAY, cost, entry, entry_of, later_entry, reservation, spending};
use crate::store::trial::{Trial, append, fork, id, refused};
use crate::verdict::{Verdict, same};

/// Figures that all differ, so that two which change places show.
fn times(factor: u64) -> Spend {
    Spend::from_figures([1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map(|figure| figure * factor))
}

fn total(agent: &str, day: Day, amount: u64) -> SpendTotal {
    SpendTotal::new(agent.to_owned(), day, cost(amount))
}

pub(super) async fn an_entry_replaces_the_last_and_sums_follow(trial: &Trial) -> Verdict {
    trial.add(spending("other", 0, vec![entry(1, times(100))])?).await?;
    for (seq, factor) in (0..).zip([1, 5, 2, 0, 3]) {
        trial.add(spending("a", seq, vec![entry(seq + 1, times(factor))])?).await?;
        trial.sums_to(&format!("after append {seq}"), times(100 + factor)).await?;
    }
    trial.add(append("a", 5, "x")?).await?;
    trial.sums_to("after an append without entries", times(103)).await?;
    let mut last = spending("a", 6, vec![entry(6, times(4))])?;
    last.records.clear();
    last.blobs.clear();
    last.release = true;
    trial.add(last).await?;
    trial.sums_to("after an append without records, which lets go", times(104)).await
}

pub(super) async fn totals_are_chosen_and_ordered(trial: &Trial) -> Verdict {
    // As text, day 10 comes before day 9. In most languages, `a` comes before `Z`.
    let all = [
        total("t/b", Day(0), 1),
        total("t/Z", Day(9), 2),
        total("t/a", Day(9), 3),
        total("t/a-b", Day(9), 4),
        total("t/b", Day(9), 5),
        total("t/a", Day(10), 6),
        total("t/b", Day::MAX, 7),
    ];
    let entries = all.iter().rev().map(|it| entry_of(&it.agent, it.day, it.spend.cost));
    trial.add(spending("a", 0, entries.collect())?).await?;
    for (agent, first, last) in [
        (None, 0, u32::MAX),
        (None, 9, 10),
        (None, 9, 9),
        (None, 1, 8),
        (None, 10, 9),
        (Some("t/a"), 0, Day::MAX.0),
        (Some("t/b"), 1, Day::MAX.0),
        (Some("t/"), 0, 10),
    ] {
        let mut query = SpendQuery::new(Day(first)..=Day(last));
        query.agent = agent.map(str::to_owned);
        let mut expected = all.to_vec();
        expected.retain(|it| query.days.contains(&it.day) && agent.is_none_or(|a| a == it.agent));
        same(&format!("the totals for {query:?}"), &trial.totals(query).await?, &expected)?;
    }
    Ok(())
}

pub(super) async fn an_entry_from_fewer_records_is_ignored(trial: &Trial) -> Verdict {
    trial.add(spending("a", 0, vec![entry(10, cost(7))])?).await?;
    trial.count("a", vec![entry(9, cost(3))]).await?;
    trial.sums_to("after a count of fewer records", cost(7)).await?;
    trial.add(spending("a", 1, vec![entry(2, cost(30))])?).await?;
    trial.sums_to("after an append of an entry from fewer records", cost(7)).await?;
    for _ in 0..2 {
        trial.count("a", vec![entry(10, cost(8))]).await?;
        trial.sums_to("after a count of as many records", cost(8)).await?;
    }
    Ok(())
}

pub(super) async fn a_refused_append_stores_no_entry(trial: &Trial) -> Verdict {
    trial.add(spending("a", 0, vec![entry(1, cost(1))])?).await?;
    let mut stale = append("a", 1, "y")?;
    stale.epoch = Epoch(77);
    for (what, mut wrong, error) in [
        ("an append in another epoch", stale, Fenced(id("a")?)),
        ("an append that leaves a gap", append("a", 2, "y")?, Fenced(id("a")?)),
        ("creating a run again", append("a", 0, "y")?, Exists(id("a")?)),
        ("an append to a missing run", append("b", 1, "y")?, NotFound(id("b")?)),
        ("a fork past the end", fork("c", "a", 2, "y")?, TooShort(id("a")?, 1)),
    ] {
        wrong.spend = vec![entry(9, cost(50)), entry_of("team/b", DAY, 50)];
        refused(what, trial.store.append(wrong).await, &error)?;
        trial.sums_to(&format!("after {what}"), cost(1)).await?;
    }
    Ok(())
}

pub(super) async fn entries_outlive_their_run(trial: &Trial) -> Verdict {
    trial.add(spending("a", 0, vec![entry(1, times(2))])?).await?;
    trial.delete("a").await?;
    trial.sums_to("after deleting the run", times(2)).await?;
    trial.add(spending("a", 0, vec![entry(1, times(2))])?).await?;
    trial.sums_to("after storing the same run again", times(2)).await
}

pub(super) async fn a_reused_id_with_another_start_counts_again(trial: &Trial) -> Verdict {
    trial.add(spending("a", 0, vec![entry(5, cost(2))])?).await?;
    trial.delete("a").await?;
    trial.add(spending("a", 0, vec![later_entry(1, 1, cost(30))])?).await?;
    trial.sums_to("with a second run of that id", cost(32)).await?;
    trial.add(spending("a", 1, vec![later_entry(1, 2, cost(40))])?).await?;
    trial.sums_to("after the second run went on", cost(42)).await
}

pub(super) async fn racing_entries_all_count(trial: &Trial) -> Verdict {
    let write = async |number: u32| {
        for seq in 0..3 {
            // Half of the writers name the agents in the other order, which must not deadlock.
            let mut entries = ["t/a", "t/b"].map(|agent| entry_of(agent, DAY, u64::from(seq) + 1));
            entries.rotate_left(number as usize % 2);
            trial.add(spending(&format!("r{number}"), seq, entries.into())?).await?;
        }
        Verdict::Ok(())
    };
    try_join_all((0..20).map(write)).await?;
    let found = trial.totals(SpendQuery::new(DAY..=DAY)).await?;
    same("the totals", &found, &[total("t/a", DAY, 60), total("t/b", DAY, 60)])
}

pub(super) async fn sums_stop_at_the_largest_figure(trial: &Trial) -> Verdict {
    const LARGEST: u64 = i64::MAX.cast_unsigned();
    const FITTING: u64 = LARGEST / Spend::MAX;
    let all = |figure| Spend::from_figures([figure; 10]);
    // The sum is odd, and far above what a float holds exactly.
    let entries = (0..FITTING).map(|start| later_entry(start, 1, all(Spend::MAX - 1)));
    trial.count("a", entries.collect()).await?;
    trial.sums_to("just below the largest", all(FITTING * (Spend::MAX - 1))).await?;
    for run in ["b", "c"] {
        trial.add(spending(run, 0, vec![entry(1, all(Spend::MAX))])?).await?;
        trial.sums_to("past the largest", all(LARGEST)).await?;
    }
    trial.grants("d", 2, LARGEST, false).await
}

pub(super) async fn odd_names_are_kept_apart(trial: &Trial) -> Verdict {
    let long = "long/".repeat(100);
    let mut names = vec!["", " ", "a", "A", "a ", "a:1", "a/%", "a/_", "a/*", "{a}/}", "1", "01"];
    names.extend(["a\nb", "a\0b", "a\0c", "a'\"\\;--", "é/日本", "e\u{301}/日本", AGENT, &long]);
    names.sort_unstable();
    let all: Vec<_> =
        names.iter().zip(1..).map(|(name, amount)| total(name, DAY, amount)).collect();
    let entries = all.iter().map(|it| entry_of(&it.agent, DAY, it.spend.cost));
    trial.add(spending("a", 0, entries.collect())?).await?;
    same("the totals", &trial.totals(SpendQuery::new(DAY..=DAY)).await?, &all)?;
    for own in all {
        let mut wanted = reservation(&format!("r{}", own.spend.cost), 100, Some(199))?;
        wanted.agent.clone_from(&own.agent);
        let balance = trial.reserve(wanted).await?;
        let what = format!("the balance of {:?}", own.agent);
        same(&what, &(balance.is_granted, balance.spent), &(true, own.spend.cost))?;
        let mut query = SpendQuery::new(DAY..=DAY);
        query.agent = Some(own.agent.clone());
        same(&format!("the totals for {query:?}"), &trial.totals(query).await?, &[own])?;
    }
    Ok(())
}
