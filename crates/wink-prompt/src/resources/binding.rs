//! How one type is made and closed: typed for its author, erased for the scope.

use std::any::{Any, TypeId, type_name};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{BoxError, Resolver};

pub(super) type Instance = Arc<dyn Any + Send + Sync>;
type Provide<T> = Box<dyn Fn(&Resolver<'_>) -> Result<T, BoxError> + Send + Sync>;
type Prepare<T> = Box<dyn Fn(&T) -> Result<(), BoxError> + Send + Sync>;
type Close<T> = Box<dyn Fn(&T) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lifetime {
    Singleton,
    PerCall,
    Prototype,
}

/// How to make a `T`, and how long it lasts. It is made when it is first asked for.
///
/// Providers and hooks run on the thread that asks. Ask for one that blocks inside
/// [`Context::blocking`](crate::Context::blocking).
#[derive(derive_more::Debug)]
#[must_use]
#[debug("Binding({:?}, {:?})", type_name::<T>(), self.lifetime)]
pub struct Binding<T> {
    lifetime: Lifetime,
    eager: bool,
    provide: Provide<T>,
    prepare: Option<Prepare<T>>,
    close: Option<Close<T>>,
}

impl<T: Send + Sync + 'static> Binding<T> {
    /// One for each run, closed when the run ends.
    pub fn singleton(
        provider: impl Fn(&Resolver<'_>) -> Result<T, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Lifetime::Singleton, Box::new(provider))
    }

    /// One for each tool call, closed when the call ends.
    pub fn per_call(
        provider: impl Fn(&Resolver<'_>) -> Result<T, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Lifetime::PerCall, Box::new(provider))
    }

    /// A new one whenever it is asked for, closed with the call or the singleton that asked.
    pub fn prototype(
        provider: impl Fn(&Resolver<'_>) -> Result<T, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Lifetime::Prototype, Box::new(provider))
    }

    /// Makes this singleton as the run starts, so that a failure comes before any work.
    pub fn eager(self) -> Self {
        Self { eager: true, ..self }
    }

    /// Sets what runs on a new instance before anyone gets it. If that fails, the instance is
    /// closed and the error counts as the provider's.
    pub fn after_create(
        self,
        hook: impl Fn(&T) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self { prepare: Some(Box::new(hook)), ..self }
    }

    /// Sets what runs on an instance when its scope closes, even if somebody still holds it.
    pub fn on_close(self, hook: impl Fn(&T) + Send + Sync + 'static) -> Self {
        Self { close: Some(Box::new(hook)), ..self }
    }

    fn new(lifetime: Lifetime, provide: Provide<T>) -> Self {
        Self { lifetime, eager: false, provide, prepare: None, close: None }
    }

    pub(super) fn into_recipe(self) -> ErasedBinding {
        let Self { lifetime, eager, provide, prepare, close } = self;
        let close = close.map(Arc::new);
        ErasedBinding::new::<T>(lifetime, eager, move |resolver| {
            let value = Arc::new(provide(resolver)?);
            let closer = close.clone().map(|close| {
                let value = Arc::clone(&value);
                Box::new(move || close(&value)) as Closer
            });
            let made = InstanceGuard { instance: Some(Arc::clone(&value) as Instance), closer };
            prepare.as_ref().map_or(Ok(()), |prepare| prepare(&value))?;
            Ok((value, made))
        })
    }
}

/// A binding without its type.
pub(super) struct ErasedBinding {
    pub(super) id: TypeId,
    pub(super) name: &'static str,
    pub(super) lifetime: Lifetime,
    pub(super) eager: bool,
    pub(super) make: Provide<(Instance, InstanceGuard)>,
}

impl ErasedBinding {
    fn new<T: 'static>(
        lifetime: Lifetime,
        eager: bool,
        make: impl Fn(&Resolver<'_>) -> Result<(Instance, InstanceGuard), BoxError>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>(),
            lifetime,
            eager,
            make: Box::new(make),
        }
    }

    pub(super) fn shared<T: Send + Sync + 'static>(value: T) -> Self {
        let value: Instance = Arc::new(value);
        Self::new::<T>(Lifetime::Singleton, false, move |_| {
            Ok((Arc::clone(&value), InstanceGuard { instance: None, closer: None }))
        })
    }
}

type Closer = Box<dyn FnOnce() + Send>;

/// A scope's hold on an instance. Dropping it closes the instance, and never panics.
pub(super) struct InstanceGuard {
    instance: Option<Instance>,
    closer: Option<Closer>,
}

impl InstanceGuard {
    pub(super) fn has_hook(&self) -> bool {
        self.closer.is_some()
    }
}

impl Drop for InstanceGuard {
    fn drop(&mut self) {
        // The panic hook has reported a panic here, and the other instances must still close.
        let closer = self.closer.take();
        let instance = self.instance.take();
        _ = closer.map(|close| catch_unwind(AssertUnwindSafe(close)));
        _ = catch_unwind(AssertUnwindSafe(|| drop(instance)));
    }
}
