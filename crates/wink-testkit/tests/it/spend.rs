//! The suite for sums names what a broken store gets wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wink_core::{Day, Digest, RunId, Timestamp};
use wink_journal::{Append, Claim, Epoch, Listing, MemoryStore, Query, Read, Record};
use wink_journal::{Balance, Reservation, Spend, SpendCount, SpendEntry, SpendQuery};
use wink_journal::{SpendStore, SpendTotal, Store, StoreFuture};
use wink_testkit::check_spend_store;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    KeepsNoSums,
    AddsEntries,
    SkipsZeros,
    IgnoresRecords,
    IgnoresStarts,
    FoldsCase,
    CountsRefusals,
    RefundsDeletions,
    SumsFloats,
    IgnoresAgents,
    ForgetsImports,
    HidesUncounted,
    NeverReleases,
    ChecksThenReserves,
    WrapsAmounts,
    NamesNoHolders,
}

struct Flawed {
    inner: MemoryStore,
    flaw: Flaw,
    entries: AtomicU64,
}

impl Flawed {
    fn spoil(&self, entries: &mut Vec<SpendEntry>) {
        entries.retain(|entry| self.flaw != Flaw::SkipsZeros || entry.spend != Spend::default());
        for entry in entries {
            let number = self.entries.fetch_add(1, Ordering::Relaxed);
            match self.flaw {
                Flaw::AddsEntries => entry.started_at = Timestamp::from_millis(number),
                Flaw::IgnoresRecords => entry.records = 0,
                Flaw::IgnoresStarts => entry.started_at = Timestamp::default(),
                Flaw::FoldsCase => entry.agent.make_ascii_lowercase(),
                _ => {}
            }
        }
    }

    async fn put(&self, run: &RunId, entries: Vec<SpendEntry>) {
        let mut count = SpendCount::new(run.clone());
        count.entries = entries;
        self.inner.count(count).await.unwrap();
    }
}

impl Store for Flawed {
    fn append(&self, mut append: Append) -> StoreFuture<'_, ()> {
        self.spoil(&mut append.spend);
        append.is_uncounted &= self.flaw != Flaw::ForgetsImports;
        Box::pin(async {
            if self.flaw == Flaw::CountsRefusals {
                self.put(&append.run, append.spend.clone()).await;
            }
            self.inner.append(append).await
        })
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        self.inner.claim(claim)
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.inner.release(run, epoch);
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.inner.read(read)
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.inner.blob(run, digest)
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        self.inner.blobs(run)
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        Box::pin(async {
            let hides = self.flaw == Flaw::HidesUncounted && query.agent.is_some();
            let uncounted = self.inner.uncounted(u32::MAX).await?;
            let mut listed = self.inner.list(query).await?;
            listed.retain(|listing| !hides || !uncounted.contains(&listing.run));
            Ok(listed)
        })
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        Box::pin(async {
            if self.flaw == Flaw::RefundsDeletions {
                let totals = self.inner.totals(SpendQuery::new(Day(0)..=Day::MAX)).await?;
                let refund = |it: SpendTotal| {
                    SpendEntry::new(it.agent, it.day, it.day.start(), 99, Spend::default())
                };
                self.put(run, totals.into_iter().map(refund).collect()).await;
            }
            self.inner.delete(run).await
        })
    }

    fn spend(&self) -> Option<&dyn SpendStore> {
        (self.flaw != Flaw::KeepsNoSums).then_some(self)
    }
}

impl SpendStore for Flawed {
    fn totals(&self, mut query: SpendQuery) -> StoreFuture<'_, Vec<SpendTotal>> {
        query.agent.take_if(|_| self.flaw == Flaw::IgnoresAgents);
        Box::pin(async {
            let mut totals = self.inner.totals(query).await?;
            for total in totals.iter_mut().filter(|_| self.flaw == Flaw::SumsFloats) {
                let float: f64 = total.spend.cost.to_string().parse().unwrap();
                total.spend.cost = format!("{float:.0}").parse().unwrap();
            }
            Ok(totals)
        })
    }

    fn reserve(&self, mut wanted: Reservation) -> StoreFuture<'_, Balance> {
        Box::pin(async move {
            match self.flaw {
                Flaw::NeverReleases if wanted.amount == 0 => return Ok(Balance::default()),
                Flaw::WrapsAmounts if wanted.amount == u64::MAX => wanted.amount = 0,
                Flaw::ChecksThenReserves if wanted.limit.is_some() => {
                    let balance = self.inner.reserve(wanted.clone()).await?;
                    if !balance.is_granted {
                        return Ok(balance);
                    }
                    wanted.limit = None;
                    let mut undo = wanted.clone();
                    undo.amount = 0;
                    self.inner.reserve(undo).await?;
                    tokio::task::yield_now().await;
                }
                _ => {}
            }
            let mut balance = self.inner.reserve(wanted).await?;
            balance.holders.retain(|_| self.flaw != Flaw::NamesNoHolders);
            Ok(balance)
        })
    }

    fn uncounted(&self, limit: u32) -> StoreFuture<'_, Vec<RunId>> {
        self.inner.uncounted(limit)
    }

    fn count(&self, mut count: SpendCount) -> StoreFuture<'_, ()> {
        self.spoil(&mut count.entries);
        self.inner.count(count)
    }
}

#[tokio::test]
async fn the_spend_suite_names_what_a_broken_store_gets_wrong() {
    check_spend_store(async || MemoryStore::new()).await.unwrap();
    for (flaw, case) in [
        (Flaw::KeepsNoSums, "entries_outlive_their_run"),
        (Flaw::AddsEntries, "an_entry_replaces_the_last_and_sums_follow"),
        (Flaw::SkipsZeros, "an_entry_replaces_the_last_and_sums_follow"),
        (Flaw::IgnoresRecords, "an_entry_from_fewer_records_is_ignored"),
        (Flaw::IgnoresStarts, "a_reused_id_with_another_start_counts_again"),
        (Flaw::FoldsCase, "odd_names_are_kept_apart"),
        (Flaw::CountsRefusals, "a_refused_append_stores_no_entry"),
        (Flaw::RefundsDeletions, "entries_outlive_their_run"),
        (Flaw::SumsFloats, "sums_stop_at_the_largest_figure"),
        (Flaw::IgnoresAgents, "totals_are_chosen_and_ordered"),
        (Flaw::ForgetsImports, "a_run_is_uncounted_until_it_is_counted"),
        (Flaw::HidesUncounted, "a_list_by_heading_misses_no_run"),
        (Flaw::NeverReleases, "a_reservation_replaces_the_last"),
        (Flaw::ChecksThenReserves, "racing_reservations_stay_within_the_limit"),
        (Flaw::WrapsAmounts, "the_largest_amounts_do_not_overflow"),
        (Flaw::NamesNoHolders, "a_refusal_names_the_largest_holders"),
    ] {
        let open = async || Flawed { inner: MemoryStore::new(), flaw, entries: AtomicU64::new(0) };
        let error = check_spend_store(open).await.unwrap_err();
        assert!(error.cases().contains(&case), "{flaw:?}: {error}");
    }
}
