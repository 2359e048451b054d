//! The store suite names what a broken store gets wrong.

use std::sync::Arc;

use futures_util::FutureExt;
use wink_core::{BoxFuture, Digest, RunId};
use wink_journal::{
    Append, Claim, Epoch, Listing, MemoryStore, Query, Read, Record, Store, StoreFuture,
};
use wink_mailbox::MemoryBroker;
use wink_testkit::{check_fencing_sequences, check_store};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    ForgetsVersions,
    IgnoresHolds,
    NeverReleases,
    AnyoneReleases,
    AlwaysSuperseded,
    IgnoresFrom,
    ForksLackBlobs,
    IgnoresParents,
    IgnoresLimits,
    DeletesForks,
    NeverFences,
    LosesRecords(&'static str),
}

struct Flawed(MemoryStore, Flaw);

impl Store for Flawed {
    fn append(&self, mut append: Append) -> StoreFuture<'_, ()> {
        match self.1 {
            Flaw::ForgetsVersions => append.records.iter_mut().for_each(|it| it.version = 1),
            Flaw::ForksLackBlobs if append.parent.is_some() => append.blobs.clear(),
            Flaw::NeverFences if append.seq > 0 => {
                return Box::pin(async { self.0.append(append).await.or(Ok(())) });
            }
            Flaw::LosesRecords(kind) if append.records[0].kind == kind => append.records.clear(),
            _ => {}
        }
        self.0.append(append)
    }

    fn claim(&self, mut claim: Claim) -> StoreFuture<'_, Epoch> {
        claim.take_over |= self.1 == Flaw::IgnoresHolds;
        self.0.claim(claim)
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        match self.1 {
            Flaw::NeverReleases => {}
            Flaw::AnyoneReleases => (1..9).for_each(|epoch| self.0.release(run, Epoch(epoch))),
            _ => self.0.release(run, epoch),
        }
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        let epoch = if self.1 == Flaw::AlwaysSuperseded { Epoch(0) } else { epoch };
        self.0.superseded(run, epoch)
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        self.0.read(if self.1 == Flaw::IgnoresFrom { Read::new(read.run) } else { read })
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        self.0.blob(run, digest)
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        self.0.blobs(run)
    }

    fn list(&self, mut query: Query) -> StoreFuture<'_, Vec<Listing>> {
        query.parent.take_if(|_| self.1 == Flaw::IgnoresParents);
        query.limit.take_if(|_| self.1 == Flaw::IgnoresLimits);
        self.0.list(query)
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        Box::pin(async {
            if self.1 == Flaw::DeletesForks {
                let mut query = Query::default();
                query.parent = Some(run.clone());
                for fork in self.0.list(query).await? {
                    self.0.release(&fork.run, Epoch::FIRST);
                    self.0.delete(&fork.run).await?;
                }
            }
            self.0.delete(run).await
        })
    }
}

#[test]
fn the_store_suite_names_what_a_broken_store_gets_wrong() {
    for (flaw, case) in [
        (Flaw::ForgetsVersions, "records_come_back_whole"),
        (Flaw::IgnoresHolds, "a_held_run_is_refused"),
        (Flaw::NeverReleases, "letting_go_frees_a_run"),
        (Flaw::AnyoneReleases, "a_takeover_fences_the_old_writer"),
        (Flaw::AlwaysSuperseded, "a_holder_is_not_superseded"),
        (Flaw::IgnoresFrom, "a_fork_begins_with_its_parent"),
        (Flaw::ForksLackBlobs, "a_fork_has_the_blobs_of_its_records"),
        (Flaw::IgnoresParents, "lineage_is_listed"),
        (Flaw::IgnoresLimits, "lists_are_newest_first"),
        (Flaw::DeletesForks, "forks_outlive_their_parents"),
    ] {
        let suite = check_store(async || Flawed(MemoryStore::new(), flaw));
        let error = suite.now_or_never().unwrap().unwrap_err();
        assert!(error.cases().contains(&case), "{flaw:?}: {error}");
        assert!(!error.cases().contains(&"a_missing_run_is_not_found"), "{flaw:?}: {error}");
        assert!(error.to_string().starts_with("the store does not conform:\n  "), "{error}");
    }
}

#[tokio::test]
async fn random_workers_name_the_invariant_that_a_broken_store_breaks() {
    for (flaw, invariant) in [
        (Flaw::NeverFences, "OneWriter"),
        (Flaw::LosesRecords("intent"), "EffectAtMostOnce"),
        (Flaw::LosesRecords("end"), "AckAfterResult"),
    ] {
        let open = async || (MemoryBroker::new(), Flawed(MemoryStore::new(), flaw));
        let error = check_fencing_sequences(open, 0..30).await.unwrap_err();
        assert!(error.cases().contains(&invariant), "{flaw:?}: {error}");
    }
}
