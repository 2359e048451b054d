//! What tools need but cannot be stored, such as clients and connections, found by type.
//!
//! [`Resources`] say how to make each type. A run [opens](Resources::open) them into a [`Scope`],
//! and each tool call gets a [child](Scope::call) of that. Nothing here rolls back with a call.

mod binding;
mod error;
mod ledger;
mod resolver;
mod scope;

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

pub use binding::Binding;
use binding::{ErasedBinding, Lifetime};
pub use error::{BoxError, ResourceError};
pub use resolver::Resolver;
pub use scope::Scope;

/// A set of [`Binding`]s, one for each type. Cloning is cheap, so many runs share one set.
///
/// ```
/// use wink_prompt::resources::{Binding, Resources};
///
/// struct Address(&'static str);
/// struct Client(String);
///
/// let resources = Resources::new().instance(Address("db.internal")).bind(Binding::singleton(
///     |resolver| Ok(Client(format!("connected to {}", resolver.get::<Address>()?.0))),
/// ));
///
/// let run = resources.open()?;
/// assert_eq!(run.call().get::<Client>()?.0, "connected to db.internal");
/// # Ok::<(), wink_prompt::resources::ResourceError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Resources(Option<Arc<Table>>);

#[derive(Clone, Default)]
struct Table {
    /// In the order of binding, which is the order in which the eager ones are made.
    bindings: Vec<Arc<ErasedBinding>>,
    /// The first type that one layer bound twice.
    duplicate: Option<&'static str>,
}

impl Table {
    fn binding(&self, id: TypeId) -> Option<&Arc<ErasedBinding>> {
        self.bindings.iter().find(|binding| binding.id == id)
    }
}

impl Resources {
    /// No bindings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `binding`. If its type is bound already, [`open`](Self::open) fails: to replace a
    /// binding on purpose, use [`and`](Self::and).
    pub fn bind<T: Send + Sync + 'static>(self, binding: Binding<T>) -> Self {
        self.with(binding.into_recipe())
    }

    /// Binds a value that exists already. Every run shares it, and none closes it.
    pub fn instance<T: Send + Sync + 'static>(self, value: T) -> Self {
        self.with(ErasedBinding::shared(value))
    }

    /// Lays `other` over these: where both bind a type, `other` wins.
    pub fn and(mut self, other: &Self) -> Self {
        let Some(upper) = &other.0 else { return self };
        let Some(table) = &mut self.0 else { return other.clone() };
        let table = Arc::make_mut(table);
        table.bindings.retain(|binding| upper.binding(binding.id).is_none());
        table.bindings.extend_from_slice(&upper.bindings);
        table.duplicate = table.duplicate.or(upper.duplicate);
        self
    }

    /// Starts the scope of a run, and makes the eager resources in the order of their binding.
    ///
    /// # Errors
    ///
    /// Fails if a type is bound twice, or an eager resource is not a singleton or cannot be made.
    /// Whatever was made until then is closed.
    pub fn open(&self) -> Result<Scope, ResourceError> {
        let Some(table) = &self.0 else { return Ok(Scope::default()) };
        if let Some(name) = table.duplicate {
            return Err(ResourceError::Duplicate { name });
        }
        let mut eager = table.bindings.iter().filter(|binding| binding.eager);
        if let Some(binding) = eager.find(|binding| binding.lifetime != Lifetime::Singleton) {
            return Err(ResourceError::EagerNotSingleton { name: binding.name });
        }
        Scope::open(table)
    }

    fn with(mut self, binding: ErasedBinding) -> Self {
        let table = Arc::make_mut(self.0.get_or_insert_default());
        if table.binding(binding.id).is_some() {
            table.duplicate.get_or_insert(binding.name);
        } else {
            table.bindings.push(Arc::new(binding));
        }
        self
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.iter().flat_map(|table| &table.bindings).map(|binding| binding.name);
        f.debug_tuple("Resources").field(&names.collect::<Vec<_>>()).finish()
    }
}
