//! A store in Redis or Valkey, which the machines of a fleet can share.

mod catalogue;
pub mod link;
mod records;
mod releases;
mod runs;
mod spend;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use wink_core::{BoxFuture, Digest, RunId};

use self::link::Link;
use self::records::Contents;
use self::releases::Releases;
use self::runs::{NOTHING, Runs};
use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Result, Store, StoreError};
use crate::{SpendStore, StoreFuture};

/// Keeps journals in Redis or Valkey 7 or later, alone or in a cluster. It needs a tokio runtime.
///
/// Clones share their holds, and two connections to each node. A hold lasts as long as those do.
/// Once the server has been reached, an operation waits up to 30 seconds for it to come back, and
/// is not done twice. A server that does not sync each write is refused, and a
/// synced append also waits for the replicas.
///
/// ```
/// let store = wink_journal::RedisStore::open("rediss://:password@redis.example:6380/0")?;
/// # Ok::<(), wink_journal::StoreError>(())
/// ```
#[derive(Clone, Debug)]
pub struct RedisStore {
    runs: Runs,
    releases: Releases,
}

impl RedisStore {
    /// The store at `redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB]`, or `valkey[s]://`. It connects
    /// when it is first used.
    ///
    /// | Parameter | Gives |
    /// |---|---|
    /// | `prefix` | what every key begins with, instead of `wink` |
    /// | `durability` | `unchecked` accepts a server that can lose writes |
    /// | `ca` | a PEM file of the authorities to trust, instead of the system's |
    /// | `cert`, `key` | the PEM files of a client certificate |
    ///
    /// # Errors
    ///
    /// Fails if the URL is not of that form.
    pub fn open(url: &str) -> Result<Self> {
        let runs = Runs(Link::open(url)?);
        Ok(Self { runs, releases: Releases::default() })
    }

    #[doc(hidden)]
    pub fn link(&self) -> &Link {
        &self.runs.0
    }

    /// The runs, once the earlier releases of `run` have taken effect.
    async fn settled(&self, run: &RunId) -> &Runs {
        self.releases.finish(Some(run)).await;
        &self.runs
    }
}

impl Store for RedisStore {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let runs = self.settled(&append.run).await;
            // Whoever is told that a run has ended may drop the request for it.
            let mut replication = None;
            if append.sync || append.release {
                replication = Box::pin(runs.0.prepare_replication()).await?;
            }
            if append.seq == 0 || append.parent.is_some() {
                Box::pin(runs.create(&append)).await?;
            } else {
                let args = (append.epoch.0, append.seq, Contents(&append));
                Box::pin(runs.ask::<()>("append", &append.run, &args)).await?;
            }
            Box::pin(runs.put_entries(&append)).await?;
            if let Some(replication) = replication {
                Box::pin(runs.0.replicate(replication)).await?;
            }
            Ok(())
        })
    }

    fn claim(&self, Claim { run, take_over }: Claim) -> StoreFuture<'_, Epoch> {
        Box::pin(async move {
            let runs = self.settled(&run).await;
            let epoch = Epoch(runs.ask("claim", &run, &take_over).await?);
            runs.begin_hold(&run, epoch).await.inspect_err(|_| self.release(&run, epoch))?;
            Ok(epoch)
        })
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.releases.start(self.runs.clone(), run, epoch);
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        let runs = self.runs.clone();
        let run = run.clone();
        Box::pin(async move {
            let mut listener = runs.0.listen(run.as_str());
            let mut was_seen = false;
            loop {
                // Boxed, since this future mostly sleeps, and every run has one.
                match Box::pin(runs.ask::<()>("writes", &run, &epoch.0)).await {
                    Ok(()) => was_seen = true,
                    Err(StoreError::NotFound(_)) if !was_seen => {}
                    Err(StoreError::Backend(_) | StoreError::Misconfigured(_)) => {
                        _ = tokio::time::timeout(Duration::from_secs(5), listener.next()).await;
                        continue;
                    }
                    Err(_) => return,
                }
                listener.next().await;
            }
        })
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        Box::pin(async { self.settled(&read.run).await.read(read).await })
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        Box::pin(async move {
            let bytes: Option<Vec<u8>> = self.runs.ask("blob", run, &digest.to_string()).await?;
            Ok(bytes.map(Arc::from))
        })
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        Box::pin(async {
            let digests: BTreeSet<String> = self.runs.ask("blobs", run, NOTHING).await?;
            let damaged = |_| self.runs.damaged(run, "a digest");
            digests.iter().map(|digest| digest.parse().map_err(damaged)).collect()
        })
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        Box::pin(async {
            self.releases.finish(query.run.as_ref()).await;
            self.runs.list(query).await
        })
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        Box::pin(async { self.settled(run).await.delete(run).await })
    }

    fn spend(&self) -> Option<&dyn SpendStore> {
        Some(self)
    }
}
