//! The lifetime of a run's resources, or of one call's.

use std::any::type_name;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::ledger::{Ledger, ScopeId};
use super::{Resolver, ResourceError, Table};

/// The resources of a run, or of one call in it. Clones share them, and the last one to be dropped
/// [closes](Self::close) them. The default has no bindings, and never allocates.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Scope")]
pub struct Scope(Option<Arc<Open>>);

struct Open {
    id: ScopeId,
    shared: Arc<Shared>,
    /// Keeps the run's scope from being dropped before that of a call.
    _parent: Scope,
}

/// What a run's scope and those of its calls have in common.
pub(super) struct Shared {
    pub(super) table: Arc<Table>,
    ledger: Mutex<Ledger>,
    /// Signalled when a claim ends or a scope closes.
    pub(super) changed: Condvar,
}

impl Shared {
    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Scope {
    pub(super) fn open(table: &Arc<Table>) -> Result<Self, ResourceError> {
        let (ledger, changed) = Default::default();
        let shared = Arc::new(Shared { table: Arc::clone(table), ledger, changed });
        let open = Open::new(shared, Self::default());
        for binding in table.bindings.iter().filter(|binding| binding.eager) {
            open.resolver().resolve(binding)?;
        }
        Ok(Self(Some(open)))
    }

    /// The resource of type `T`. If another thread is making it, this waits. A failure is not
    /// remembered, so asking again tries again.
    ///
    /// # Errors
    ///
    /// Fails if it is not bound, needs itself or cannot be made, or if this scope is closed.
    pub fn get<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, ResourceError> {
        match &self.0 {
            Some(open) => open.resolver().get(),
            None => Err(ResourceError::Missing { name: type_name::<T>(), needed_by: None }),
        }
    }

    /// A scope for one tool call, with this run's singletons and its own per-call resources.
    #[must_use]
    pub fn call(&self) -> Self {
        Self(self.0.as_ref().map(|open| Open::new(Arc::clone(&open.shared), self.clone())))
    }

    /// Closes this scope's own instances, newest first, even if a hook panics. It does not wait for
    /// one that is being made: that is closed once it exists. Closing again does nothing.
    pub fn close(&self) {
        if let Some(open) = &self.0 {
            open.close();
        }
    }
}

impl Open {
    fn new(shared: Arc<Shared>, parent: Scope) -> Arc<Self> {
        let id = shared.ledger().open();
        Arc::new(Self { id, shared, _parent: parent })
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver::new(&self.shared, self.id)
    }

    fn close(&self) {
        let mut ledger = self.shared.ledger();
        let holdings = ledger.scopes.remove(&self.id);
        // Only a claim is ever waited for, and waking nobody still costs a system call.
        if !ledger.claims.is_empty() {
            self.shared.changed.notify_all();
        }
        // In this order, so that the hooks run with the lock free.
        drop((ledger, holdings));
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.close();
    }
}
