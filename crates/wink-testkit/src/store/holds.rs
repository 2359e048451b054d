//! The cases about a run's one writer.

use futures_util::FutureExt;
use wink_journal::StoreError::{Fenced, Held};
use wink_journal::{Claim, Epoch};

use super::trial::{Trial, append, id, refused};
use crate::verdict::{Verdict, same};

async fn is_held(trial: &Trial, when: &str) -> Verdict {
    let store = &trial.store;
    let run = id("a")?;
    let held = Held(run.clone());
    same(&format!("`is_held` {when}"), &trial.listing("a").await?.is_held, &true)?;
    refused(&format!("a claim {when}"), store.claim(Claim::new(run.clone())).await, &held)?;
    refused(&format!("deleting {when}"), store.delete(&run).await, &held)
}

pub(super) async fn a_held_run_is_refused(trial: &Trial) -> Verdict {
    trial.add(append("a", 0, "x")?).await?;
    is_held(trial, "after creation").await?;
    trial.add(append("a", 1, "y")?).await?;
    is_held(trial, "after an append").await
}

pub(super) async fn letting_go_frees_a_run(trial: &Trial) -> Verdict {
    let mut epoch = Epoch::FIRST;
    for (seq, with_append) in [(0, true), (1, false), (2, true)] {
        let mut next = append("a", seq, "x")?;
        (next.epoch, next.release) = (epoch, with_append);
        trial.add(next).await?;
        if !with_append {
            trial.store.release(&id("a")?, epoch);
        }
        same("`is_held` after letting go", &trial.listing("a").await?.is_held, &false)?;
        epoch = trial.claim("a", false).await?;
        is_held(trial, "after a claim").await?;
    }
    trial.reads("a", "xxx").await
}

pub(super) async fn a_takeover_fences_the_old_writer(trial: &Trial) -> Verdict {
    trial.add(append("a", 0, "x")?).await?;
    let mut next = append("a", 1, "y")?;
    for _ in 0..2 {
        let stale = next.clone();
        next.epoch = trial.claim("a", true).await?;
        trial.store.release(&stale.run, stale.epoch);
        refused("the old writer's append", trial.store.append(stale).await, &Fenced(id("a")?))?;
        is_held(trial, "after the old writer let go").await?;
    }
    trial.add(next).await?;
    trial.reads("a", "xy").await
}

pub(super) async fn a_holder_is_not_superseded(trial: &Trial) -> Verdict {
    let early = trial.store.superseded(&id("a")?, Epoch::FIRST);
    trial.add(append("a", 0, "x")?).await?;
    trial.add(append("b", 0, "x")?).await?;
    let late = trial.store.superseded(&id("a")?, Epoch::FIRST);
    let successor = trial.store.superseded(&id("b")?, trial.claim("b", true).await?);
    trial.add(append("a", 1, "y")?).await?;
    let completed = [early, late, successor].map(|watch| watch.now_or_never().is_some());
    same("which watches completed", &completed, &[false; 3])
}
