//! Reading a store's sums, and counting the journals that came without their figures.

use futures_util::lock::Mutex;
use wink_core::{Day, RunId};
use wink_journal::{Heading, SpendCount, SpendQuery, SpendStore, SpendTotal, Store, StoreError};

use crate::children::MAX_DEPTH;
use crate::journal::Journal;
use crate::{ReadError, Summary, find_run, list_descendants};

const BATCH: u32 = 256;

/// What each agent has spent on each of the days that `query` asks for, and how its runs ended.
///
/// ```
/// # async fn example(store: &dyn wink_journal::Store) -> Result<(), wink_journal::StoreError> {
/// use wink_core::Day;
/// use wink_journal::SpendQuery;
///
/// for total in wink_runtime::daily_spend(store, SpendQuery::new(Day(0)..=Day::MAX)).await? {
///     println!("{}: {} runs failed", total.agent, total.spend.failed);
/// }
/// # Ok(())
/// # }
/// ```
///
/// # Errors
///
/// Fails if the store does, or [keeps no sums](Store::spend).
pub async fn daily_spend(
    store: &dyn Store,
    query: SpendQuery,
) -> Result<Vec<SpendTotal>, StoreError> {
    let sums = sums_of(store)?;
    count_spend(store).await?;
    sums.totals(query).await
}

/// Adds to the store's sums the runs that were imported, or stored before it kept any. Whatever reads
/// the sums does this first, so call it only to have the work done sooner.
///
/// # Errors
///
/// Fails if the store does.
pub async fn count_spend(store: &dyn Store) -> Result<(), StoreError> {
    // The runs that a worker starts together would otherwise each count the same journals.
    static COUNTING: Mutex<()> = Mutex::new(());

    let Some(sums) = store.spend() else { return Ok(()) };
    if sums.uncounted(1).await?.is_empty() {
        return Ok(());
    }
    let _turn = COUNTING.lock().await;
    loop {
        let runs = sums.uncounted(BATCH).await?;
        for run in &runs {
            count_tree(store, sums, run).await?;
        }
        if runs.len() < BATCH as usize {
            return Ok(());
        }
    }
}

pub(crate) fn sums_of(store: &dyn Store) -> Result<&dyn SpendStore, StoreError> {
    store.spend().ok_or_else(|| {
        let fault = "this store keeps no sums of what agents spend: if it is a read-only file, use a \
                     copy that can be written; if it is your own, implement `Store::spend`";
        StoreError::Misconfigured(fault.to_owned())
    })
}

/// An import stores a run after its children, which may have been counted without knowing whose they are.
async fn count_tree(
    store: &dyn Store,
    sums: &dyn SpendStore,
    run: &RunId,
) -> Result<(), StoreError> {
    let (count, has_children) = count_of(store, run).await?;
    if has_children {
        for child in readable(list_descendants(store, run).await)?.unwrap_or_default() {
            sums.count(count_of(store, &child.id).await?.0).await?;
        }
    }
    sums.count(count).await
}

/// Also says whether the run has children.
async fn count_of(store: &dyn Store, run: &RunId) -> Result<(SpendCount, bool), StoreError> {
    let mut count = SpendCount::new(run.clone());
    let Some(Journal { ledger, len, .. }) = readable(Journal::read(store, run).await)? else {
        return Ok((count, false));
    };
    let Summary { agent, started_at, .. } = &ledger.summary;
    count.heading = Some(Heading::new(agent.clone(), *started_at));
    if let Some(agents) = agents_down_to(store, ledger.summary.clone()).await? {
        count.entries = ledger.tally.entries(&agents, Day(0), len);
    }
    Ok((count, !ledger.children.is_empty()))
}

/// The agents from the root of the tree of `run` down to its own, unless a run above it is missing.
async fn agents_down_to(
    store: &dyn Store,
    mut run: Summary,
) -> Result<Option<Vec<String>>, StoreError> {
    let mut agents = Vec::new();
    // Imports could make a cycle of runs.
    for _ in 0..=MAX_DEPTH {
        agents.insert(0, run.agent.clone());
        let Some(parent) = run.child_of() else {
            return Ok(Some(run.charged_to.into_iter().chain(agents).collect()));
        };
        let Some(parent) = readable(find_run(store, parent).await)? else { break };
        run = parent;
    }
    Ok(None)
}

/// What was `read`, unless it never can be. Such a journal counts for nothing, or one damaged run would
/// stop every agent that has a daily limit. A store that is only out of reach is asked again later.
fn readable<T>(read: Result<T, ReadError>) -> Result<Option<T>, StoreError> {
    match read {
        Err(ReadError::Store(error @ (StoreError::Backend(_) | StoreError::Misconfigured(_)))) => {
            Err(error)
        }
        read => Ok(read.ok()),
    }
}
