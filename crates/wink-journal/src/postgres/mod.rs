//! A store in PostgreSQL, which the machines of a fleet can share.

mod catalogue;
mod changes;
mod columns;
pub mod link;
mod read;
mod releases;
mod spend;
mod takeovers;

use std::sync::Arc;
use std::time::Duration;

use wink_core::{BoxFuture, Digest, RunId};

use self::changes::{Change, Hold};
use self::link::{Batcher, Link};
use self::releases::Releases;
use self::spend::Reserve;
use self::takeovers::IsWriter;
use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Result};
use crate::{SpendStore, Store, StoreFuture};

/// The server says nothing while it deletes a run, or waits for other deletions.
const DELETION_TIME: Duration = Duration::from_hours(1);

/// Keeps journals in PostgreSQL 14 or later, in a schema that it creates. It needs a tokio runtime.
///
/// Clones share their holds and their connections, and their concurrent appends share a commit. Once
/// the server has been reached, an operation waits up to 30 seconds for it to come back or be
/// replaced, and is not done twice. A server that can lose what it has acknowledged is refused.
///
/// ```
/// let store = wink_journal::PostgresStore::open("postgres://wink@db.example/agents")?;
/// # Ok::<(), wink_journal::StoreError>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("PostgresStore({link:?})")]
pub struct PostgresStore {
    link: Link,
    changes: Batcher<Change>,
    reservations: Batcher<Reserve>,
    questions: Batcher<IsWriter>,
    releases: Arc<Releases>,
}

impl PostgresStore {
    /// The store at `postgres[ql]://[USER[:PASSWORD]@][HOST][:PORT][,...][/DATABASE][?NAME=VALUE&...]`.
    /// The URL and the `PG*` variables mean what they do to `psql`. It connects when it is first used.
    ///
    /// | wink's own parameter | Gives |
    /// |---|---|
    /// | `schema` | the schema, instead of `wink` |
    /// | `pool_size` | the most pooled connections, instead of 8. A writer has one more. |
    /// | `durability` | `unchecked` accepts a server that can lose writes |
    ///
    /// # Errors
    ///
    /// Fails if the URL is not of that form, or if it or a variable asks for what wink cannot do.
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self::on(Link::open(url)?))
    }

    /// As [`open`](Self::open), for a program that mostly reads. A missing schema has no runs, and
    /// is created only when something is stored. An older format is refused, and is not migrated.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn open_existing(url: &str) -> Result<Self> {
        Ok(Self::on(Link::open_existing(url)?))
    }

    #[doc(hidden)]
    pub fn on(link: Link) -> Self {
        let changes = Batcher::new(link.clone());
        Self {
            releases: Arc::new(Releases::new(changes.clone())),
            changes,
            reservations: Batcher::new(link.clone()),
            questions: Batcher::new(link.clone()),
            link,
        }
    }

    #[doc(hidden)]
    pub fn link(&self) -> &Link {
        &self.link
    }

    /// The link, once the earlier releases have taken effect.
    async fn settled(&self) -> &Link {
        self.releases.finish().await;
        &self.link
    }
}

impl Store for PostgresStore {
    fn append(&self, append: Append) -> StoreFuture<'_, ()> {
        Box::pin(async {
            let (_, replication) =
                self.changes.submit(Change::append(&self.link, append)?).await??;
            Ok(replication.wait().await?)
        })
    }

    fn claim(&self, claim: Claim) -> StoreFuture<'_, Epoch> {
        Box::pin(self.releases.claim(claim))
    }

    fn release(&self, run: &RunId, epoch: Epoch) {
        self.releases.start(run, Hold::Epoch(epoch));
    }

    fn superseded(&self, run: &RunId, epoch: Epoch) -> BoxFuture<'static, ()> {
        Box::pin(takeovers::superseded(
            self.link.clone(),
            self.questions.clone(),
            run.clone(),
            epoch,
        ))
    }

    fn read(&self, read: Read) -> StoreFuture<'_, Vec<Record>> {
        Box::pin(async { read::records(self.settled().await, read).await })
    }

    fn blob<'a>(&'a self, run: &'a RunId, digest: Digest) -> StoreFuture<'a, Option<Arc<[u8]>>> {
        Box::pin(read::blob(&self.link, run, digest))
    }

    fn blobs<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, Vec<Digest>> {
        Box::pin(read::digests(&self.link, run))
    }

    fn list(&self, query: Query) -> StoreFuture<'_, Vec<Listing>> {
        Box::pin(async move { catalogue::list(self.settled().await, &query).await })
    }

    fn delete<'a>(&'a self, run: &'a RunId) -> StoreFuture<'a, ()> {
        Box::pin(async {
            let link = self.settled().await;
            let outcome =
                link.write_within(DELETION_TIME, "delete_run($1)", &[&run.as_str()]).await?;
            changes::accept(outcome, run, None).map(drop)
        })
    }

    fn spend(&self) -> Option<&dyn SpendStore> {
        Some(self)
    }
}
