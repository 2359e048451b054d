//! What the scopes of one run hold, and which thread is making or awaiting what.
//!
//! The ledger is behind the run's one lock, so nothing here runs or drops a user's code.

use std::any::TypeId;
use std::collections::HashMap;
use std::thread::ThreadId;

use super::binding::{Instance, InstanceGuard};

pub(super) type ScopeId = u64;
pub(super) const RUN: ScopeId = 0;

/// An instance that only one thread may make at a time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Kept(ScopeId, TypeId),
    /// A prototype. No other thread waits for it, but it can still need itself.
    Fresh(ThreadId, TypeId),
}

pub(super) struct Claim {
    pub(super) slot: Slot,
    pub(super) name: &'static str,
    pub(super) thread: ThreadId,
}

/// The instances of one scope. Dropping it closes them, newest first.
#[derive(Default)]
pub(super) struct Instances {
    pub(super) kept: HashMap<TypeId, Instance>,
    pub(super) made: Vec<InstanceGuard>,
}

impl Drop for Instances {
    fn drop(&mut self) {
        // Cleared first, so that the order of `made` is also the order of the instances' `Drop`s.
        self.kept.clear();
        self.made.drain(..).rev().for_each(drop);
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The scopes that are open.
    pub(super) scopes: HashMap<ScopeId, Instances>,
    /// Oldest first, so each of a thread's claims was needed by the one before.
    pub(super) claims: Vec<Claim>,
    pub(super) waiting: HashMap<ThreadId, Slot>,
    next: ScopeId,
}

impl Ledger {
    /// Opens a scope. The first is [`RUN`].
    pub(super) fn open(&mut self) -> ScopeId {
        let id = self.next;
        self.next += 1;
        self.scopes.insert(id, Instances::default());
        id
    }

    /// The cycle that `thread` would close by waiting for `slot`. Since no thread waits if there
    /// is one, the waits never form a loop, and this ends.
    pub(super) fn cycle(&self, thread: ThreadId, mut slot: Slot) -> Option<Vec<&'static str>> {
        let mut path = Vec::new();
        loop {
            let claims = &self.claims[self.claims.iter().position(|claim| claim.slot == slot)?..];
            let maker = claims[0].thread;
            path.extend(
                claims.iter().filter(|claim| claim.thread == maker).map(|claim| claim.name),
            );
            if maker == thread {
                path.push(path[0]);
                return Some(path);
            }
            slot = *self.waiting.get(&maker)?;
        }
    }
}
