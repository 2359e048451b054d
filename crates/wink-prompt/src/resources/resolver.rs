//! Finding or making an instance. Providers run outside the lock, so a slow one holds up only
//! those who want the same instance.

use std::any::{TypeId, type_name};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError};
use std::thread;

use super::ResourceError;
use super::binding::{ErasedBinding, Instance, InstanceGuard, Lifetime};
use super::ledger::{Claim, RUN, ScopeId, Slot};
use super::scope::Shared;

/// What a provider gets its own needs from.
#[derive(Clone, Copy, derive_more::Debug)]
#[debug("Resolver({:?})", self.needed_by)]
pub struct Resolver<'a> {
    shared: &'a Shared,
    scope: ScopeId,
    needed_by: Option<&'static str>,
    /// The nearest singleton that is being made.
    singleton: Option<&'static str>,
    /// Cycles are found by thread, so a provider may not hand this to another.
    on_one_thread: PhantomData<&'a Cell<()>>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(shared: &'a Shared, scope: ScopeId) -> Self {
        Self { shared, scope, needed_by: None, singleton: None, on_one_thread: PhantomData }
    }

    /// The resource of type `T`.
    ///
    /// # Errors
    ///
    /// Fails if it is not bound, needs itself, would be outlived, or cannot be made.
    pub fn get<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, ResourceError> {
        let missing =
            || ResourceError::Missing { name: type_name::<T>(), needed_by: self.needed_by };
        let binding = self.shared.table.binding(TypeId::of::<T>()).ok_or_else(missing)?;
        self.resolve(binding)?.downcast().map_err(|_| missing())
    }

    pub(super) fn resolve(&self, binding: &ErasedBinding) -> Result<Instance, ResourceError> {
        let name = binding.name;
        let mut inner = Self { needed_by: Some(name), ..*self };
        let slot = match (binding.lifetime, self.singleton) {
            (Lifetime::Singleton, _) => {
                (inner.scope, inner.singleton) = (RUN, Some(name));
                Slot::Kept(RUN, binding.id)
            }
            (Lifetime::PerCall, Some(singleton)) => {
                return Err(ResourceError::Outlives { singleton, name });
            }
            (Lifetime::PerCall, None) if self.scope == RUN => {
                return Err(ResourceError::OutsideCall { name });
            }
            (Lifetime::PerCall, None) => Slot::Kept(self.scope, binding.id),
            (Lifetime::Prototype, _) => Slot::Fresh(thread::current().id(), binding.id),
        };
        match self.claim(slot, name)? {
            ControlFlow::Break(instance) => Ok(instance),
            ControlFlow::Continue(()) => inner.settle(slot, binding, inner.make(binding)),
        }
    }

    /// Gives the instance in `slot`, or else the sole right to make it.
    fn claim(
        &self,
        slot: Slot,
        name: &'static str,
    ) -> Result<ControlFlow<Instance>, ResourceError> {
        let thread = thread::current().id();
        let mut ledger = self.shared.ledger();
        loop {
            if ![RUN, self.scope].iter().all(|scope| ledger.scopes.contains_key(scope)) {
                return Err(ResourceError::Closed { name });
            }
            if let Slot::Kept(scope, id) = slot
                && let Some(instance) = ledger.scopes.get(&scope).and_then(|s| s.kept.get(&id))
            {
                return Ok(ControlFlow::Break(Arc::clone(instance)));
            }
            if ledger.claims.iter().all(|claim| claim.slot != slot) {
                ledger.claims.push(Claim { slot, name, thread });
                return Ok(ControlFlow::Continue(()));
            }
            if let Some(path) = ledger.cycle(thread, slot) {
                return Err(ResourceError::Cycle { path });
            }
            ledger.waiting.insert(thread, slot);
            ledger = self.shared.changed.wait(ledger).unwrap_or_else(PoisonError::into_inner);
            ledger.waiting.remove(&thread);
        }
    }

    fn make(&self, binding: &ErasedBinding) -> Result<(Instance, InstanceGuard), ResourceError> {
        let result = catch_unwind(AssertUnwindSafe(|| (binding.make)(self)));
        result.unwrap_or_else(|_| Err("its provider panicked".into())).map_err(|reason| {
            // A need that failed is the cause, and keeps its own kind.
            let own = |reason| ResourceError::Provider { name: binding.name, reason };
            reason.downcast().map_or_else(own, |cause| *cause)
        })
    }

    /// Gives up the claim on `slot`, and hands what was made to this scope.
    fn settle(
        &self,
        slot: Slot,
        binding: &ErasedBinding,
        result: Result<(Instance, InstanceGuard), ResourceError>,
    ) -> Result<Instance, ResourceError> {
        let mut ledger = self.shared.ledger();
        ledger.claims.retain(|claim| claim.slot != slot);
        self.shared.changed.notify_all();
        let (instance, made) = result?;
        let Some(holdings) = ledger.scopes.get_mut(&self.scope) else {
            // The scope closed meanwhile. `made` closes the instance, which needs the lock free.
            drop((ledger, instance, made));
            return Err(ResourceError::Closed { name: binding.name });
        };
        if let Slot::Kept(..) = slot {
            holdings.kept.insert(binding.id, Arc::clone(&instance));
            holdings.made.push(made);
        } else if made.has_hook() {
            holdings.made.push(made);
        }
        Ok(instance)
    }
}
