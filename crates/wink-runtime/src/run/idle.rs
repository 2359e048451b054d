//! What a conversation keeps in memory between its turns, so that a turn need not read the whole journal.
//!
//! It is only a cache. It is used if nobody else has claimed the run since, and holds only what a
//! resumption would build from the journal again.

use std::sync::Arc;

use parking_lot::Mutex;
use wink_core::RunId;
use wink_journal::Claim;
use wink_prompt::Fingerprint;

use super::{IfStored, Run};
use crate::driver::Driver;
use crate::journal::{Journal, Released, Writer};
use crate::state::State;
use crate::{ReadError, Status};

/// Where the turns of one run leave their state for the next. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct IdleSlot(Arc<Mutex<Option<Box<Idle>>>>);

/// A run whose latest turn has completed.
struct Idle {
    /// That of the agent whose state this is. Another agent has another allocation.
    definition: Arc<Fingerprint>,
    /// The number that the turn had, if it had one.
    turn: Option<u32>,
    writer: Released,
    state: State<'static>,
}

/// What a run had done before it was claimed.
pub(super) enum Past {
    Read(Box<Journal>),
    Kept(Box<State<'static>>),
}

impl<O> Run<O> {
    /// Takes hold of the stored run `id`.
    pub(super) async fn claim(&self, id: RunId) -> Result<(Writer<'_>, Past), ReadError> {
        let store = self.runner.store();
        let mut claim = Claim::new(id);
        claim.take_over = self.options.takes_over;
        let idle = self.options.idle.as_ref().and_then(|slot| slot.0.lock().take());
        let Some(idle) = idle.filter(|idle| self.is_next_turn(idle)) else {
            let (writer, journal) = Writer::claim(store, claim).await?;
            return Ok((writer, Past::Read(Box::new(journal))));
        };
        Ok(match Writer::claim_again(store, claim, idle.writer).await? {
            (writer, Some(journal)) => (writer, Past::Read(Box::new(journal))),
            (writer, None) => (writer, Past::Kept(Box::new(idle.state))),
        })
    }

    fn is_next_turn(&self, idle: &Idle) -> bool {
        let options = &self.options;
        options.message.is_some()
            && options.if_stored != IfStored::GiveOutcome
            && options.turn == idle.turn.and_then(|turn| turn.checked_add(1))
            && Arc::ptr_eq(&idle.definition, &self.agent.fingerprint)
    }

    /// Keeps the state of `driver`, whose run has ended, if a later turn can go on from it.
    pub(super) fn keep_idle(&self, slot: &IdleSlot, driver: Driver<'_>) {
        let Driver { journal, mut state, children, .. } = driver;
        let summary = journal.summary();
        if summary.status != Status::Completed
            || !summary.kind.has_conversation()
            || state.has_unstored
        {
            return;
        }
        if let Some(children) = children {
            let mut registry = children.parent.registry();
            state.notes = std::mem::take(&mut registry.notes);
            state.caches = std::mem::take(&mut registry.caches);
        }
        *slot.0.lock() = Some(Box::new(Idle {
            definition: Arc::clone(&self.agent.fingerprint),
            turn: self.options.turn,
            writer: journal.released(),
            state: state.detached(),
        }));
    }
}
