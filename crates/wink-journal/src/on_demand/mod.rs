//! A store that writes a run to another store only when it is asked to.
//!
//! A run is in memory, as a *draft*, while it is held or has something unsaved. Otherwise only the
//! backing store has it. A held run that has been saved is held there too, in the same epoch.

mod drafts;
mod operations;
mod spend;

use std::sync::Arc;

use parking_lot::Mutex;
use wink_core::RunId;

use self::drafts::Drafts;
use crate::{Append, Claim, Epoch, Listing, Query, Read, Record, Result, Store, StoreError};

/// Keeps runs in memory, and writes one to a backing store only on [`save`](Self::save).
///
/// The runs of the backing store can be listed, read, resumed, forked and deleted through this
/// one. Lists begin with the runs that were never saved. Clones share their runs. What a run
/// [spends](Store::spend) reaches the backing store at once, whether or not it is saved.
///
/// A crash loses whatever is unsaved, including the intent to run an external tool. A fork is saved
/// as a fork if its parent has been saved that far, and is otherwise saved whole.
#[derive(Clone, derive_more::Debug)]
#[debug("OnDemandStore")]
pub struct OnDemandStore {
    backing: Arc<dyn Store>,
    drafts: Arc<Mutex<Drafts>>,
    /// Writes take turns, since each may wait for the backing store between two looks at a draft.
    turn: Arc<futures_util::lock::Mutex<()>>,
}

impl OnDemandStore {
    /// A store with no runs of its own yet, in front of `backing`.
    pub fn new(backing: impl Store) -> Self {
        Self { backing: Arc::new(backing), drafts: Arc::default(), turn: Arc::default() }
    }

    /// Writes what the backing store lacks of `run`, all or nothing, and syncs it. The run may be
    /// running. Await this to its end: a save that is dropped may land unnoticed.
    ///
    /// # Errors
    ///
    /// Fails if there is no such run, if another writer has taken its id or added to it in the
    /// backing store, or if that store fails. The run then stays in memory.
    pub async fn save(&self, run: &RunId) -> Result<()> {
        let _turn = self.turn.lock().await;
        self.send_entries(run).await?;
        let progress = self.drafts.lock().progress.get(run).copied();
        let mut append = match progress.map(|it| (it.is_dirty, it.saved, it.inherited)) {
            None => return self.stored(run).await.map(drop),
            Some((false, ..)) => return Ok(()),
            Some((true, None, inherited)) => self.creation(run, inherited).await?,
            Some((true, Some(saved), _)) => self.drafts.lock().rest(run, saved)?,
        };
        if append.release && !self.drafts.lock().is_never_saved(run) {
            append.epoch = self.backing.claim(Claim::new(run.clone())).await?;
        }
        let epoch = append.epoch;
        let length = append.seq as usize + append.records.len();
        let saved = self.backing.append(append).await;
        let mut drafts = self.drafts.lock();
        if saved.is_ok() {
            drafts.mark_saved(run, length);
        }
        // Its writer may have let go meanwhile.
        if !drafts.is_held(run) {
            self.let_go(&mut drafts, run, epoch);
        }
        saved
    }

    /// The append that creates `run` in the backing store: as a fork, if the run under its parent's
    /// id there begins with the records that it `inherited`, or else whole.
    async fn creation(&self, run: &RunId, inherited: u32) -> Result<Append> {
        let parent = self.drafts.lock().state.run(run)?.listing.parent.clone();
        let mut seq = 0;
        if let Some(parent) = parent.clone().filter(|_| inherited > 0)
            && let Ok(theirs) = self.backing.read(Read::new(parent)).await
            && let Some(theirs) = theirs.get(..inherited as usize)
            && theirs.iter().zip(&self.drafts.lock().state.read(run, 0)?).all(|(a, b)| same(a, b))
        {
            seq = inherited;
        }
        let drafts = self.drafts.lock();
        let heading = drafts.headings.get(run).cloned();
        let is_uncounted = drafts.state.accounts.uncounted.contains(run);
        Ok(Append { parent, heading, is_uncounted, ..drafts.rest(run, seq)? })
    }

    fn let_go(&self, drafts: &mut Drafts, run: &RunId, epoch: Epoch) {
        if !drafts.is_never_saved(run) {
            self.backing.release(run, epoch);
        }
        drafts.release(run, epoch);
    }

    async fn stored(&self, run: &RunId) -> Result<Listing> {
        let query = Query { run: Some(run.clone()), ..Query::default() };
        self.backing.list(query).await?.pop().ok_or_else(|| StoreError::NotFound(run.clone()))
    }

    /// The append that would create, in `epoch`, a copy of a run of the backing store.
    async fn copy(&self, run: &RunId, epoch: Epoch) -> Result<Append> {
        let Listing { summary, parent, .. } = self.stored(run).await?;
        let records = self.backing.read(Read::new(run.clone())).await?;
        let mut blobs = Vec::new();
        for digest in self.backing.blobs(run).await? {
            blobs.extend(self.backing.blob(run, digest).await?.map(|bytes| (digest, bytes)));
        }
        Ok(Append { blobs, summary, parent, ..Append::new(run.clone(), epoch, 0, records) })
    }
}

fn same(a: &Record, b: &Record) -> bool {
    (&a.kind, a.version, a.required, a.at, a.body.get())
        == (&b.kind, b.version, b.required, b.at, b.body.get())
}
