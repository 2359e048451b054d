//! The cases about reserving part of a day's limit.

use futures_util::future::try_join_all;
use wink_journal::{Balance, SpendQuery};

use super::trial::{AGENT, DAY, cost, entry, entry_of, reservation, spending};
use crate::store::trial::{Trial, id};
use crate::verdict::{Verdict, same};

pub(super) async fn what_is_spent_and_reserved_counts_against_the_limit(trial: &Trial) -> Verdict {
    let mut spend = cost(30);
    spend.delegated_cost = 10;
    spend.output_tokens = 500;
    let others = [entry_of("team/b", DAY, 900), entry_of(AGENT, DAY.next(), 900)];
    trial.add(spending("a", 0, [[entry(1, spend)].as_slice(), &others].concat())?).await?;
    for other in others {
        let mut elsewhere = reservation("elsewhere", 900, None)?;
        elsewhere.agent = other.agent;
        elsewhere.day = other.day;
        trial.reserve(elsewhere).await?;
    }
    let refusal = trial.reserve(reservation("b", 61, Some(100))?).await?;
    same("the balance for too much", &refusal, &Balance::new(false, 40, Vec::new()))?;
    let grant = trial.reserve(reservation("b", 50, Some(100))?).await?;
    same("the balance for what fits", &grant, &Balance::new(true, 40, Vec::new()))?;
    trial.grants("c", 11, 100, false).await?;
    trial.grants("c", 10, 100, true).await?;
    trial.grants("d", 0, 99, false).await?;
    let unlimited = trial.reserve(reservation("d", 1000, None)?).await?;
    same("the balance without a limit", &unlimited, &Balance::new(true, 40, Vec::new()))?;
    trial.grants("e", 1, 1100, false).await
}

pub(super) async fn a_reservation_replaces_the_last(trial: &Trial) -> Verdict {
    trial.grants("a", 60, 100, true).await?;
    trial.grants("a", 90, 100, true).await?;
    trial.grants("b", 11, 100, false).await?;
    trial.grants("a", 20, 100, true).await?;
    // A refusal leaves the 20.
    trial.grants("a", 101, 100, false).await?;
    trial.grants("b", 81, 100, false).await?;
    trial.grants("b", 80, 100, true).await?;
    for run in ["a", "a", "never"] {
        trial.reserve(reservation(run, 0, None)?).await?;
    }
    trial.grants("c", 21, 100, false).await?;
    trial.grants("c", 20, 100, true).await?;
    let totals = trial.totals(SpendQuery::new(DAY..=DAY)).await?;
    same("the totals of a day with only reservations", &totals, &[])
}

pub(super) async fn the_largest_amounts_do_not_overflow(trial: &Trial) -> Verdict {
    trial.grants("a", 1, u64::MAX, true).await?;
    trial.grants("b", u64::MAX, 100, false).await?;
    for run in ["b", "c", "d"] {
        trial.reserve(reservation(run, u64::MAX, None)?).await?;
        trial.grants("e", 1, 100, false).await?;
    }
    for run in ["b", "c", "d"] {
        trial.reserve(reservation(run, 0, None)?).await?;
    }
    trial.grants("e", 100, 100, false).await?;
    trial.grants("e", 99, 100, true).await
}

pub(super) async fn racing_reservations_stay_within_the_limit(trial: &Trial) -> Verdict {
    trial.add(spending("a", 0, vec![entry(1, cost(25))])?).await?;
    let ask = async |number: u32, amount, limit| {
        trial.reserve(reservation(&format!("r{number}"), amount, limit)?).await
    };
    for round in 1..=2 {
        let balances = try_join_all((0..40).map(|number| ask(number, 10, Some(100)))).await?;
        let granted = balances.iter().filter(|balance| balance.is_granted).count();
        same(&format!("how many were granted 10 of 75 in round {round}"), &granted, &7)?;
        try_join_all((0..40).map(|number| ask(number, 0, None))).await?;
    }
    Ok(())
}

pub(super) async fn a_refusal_names_the_largest_holders(trial: &Trial) -> Verdict {
    // As text, 9 is more than 12.
    for amount in [3, 12, 1, 9, 10, 5, 2, 11, 4, 8, 6, 7] {
        trial.grants(&format!("r{amount}"), amount, 100, true).await?;
    }
    trial.reserve(reservation("r10", 0, None)?).await?;
    let mut holders = trial.reserve(reservation("r11", 99, Some(100))?).await?.holders;
    holders.sort();
    let expected = ["r12", "r3", "r4", "r5", "r6", "r7", "r8", "r9"].map(id);
    same("the holders", &holders, &expected.into_iter().collect::<Verdict<Vec<_>>>()?)
}
