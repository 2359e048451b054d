//! Why a resource could not be had.

pub use wink_core::BoxError;

/// Why a resource could not be had. Each `name` is that of a Rust type.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ResourceError {
    /// Nothing binds the type.
    #[error(
        "`{name}`{} is not bound: add it to the resources of the prompt or the run",
        needed_by.map(|by| format!(", which `{by}` needs,")).unwrap_or_default()
    )]
    #[non_exhaustive]
    Missing {
        /// The type that was asked for.
        name: &'static str,
        /// The resource whose provider asked, if one did.
        needed_by: Option<&'static str>,
    },
    /// A resource needs itself.
    #[error("resources need each other: `{}`; remove one of these needs", path.join("` -> `"))]
    #[non_exhaustive]
    Cycle {
        /// Each type needs the next, and the last is the first.
        path: Vec<&'static str>,
    },
    /// One set of resources binds the type twice.
    #[error("`{name}` is bound twice: remove one binding, or replace it with `Resources::and`")]
    #[non_exhaustive]
    Duplicate {
        /// The type.
        name: &'static str,
    },
    /// A provider or an after-creation hook failed or panicked.
    #[error("`{name}` could not be made: {reason}")]
    #[non_exhaustive]
    Provider {
        /// The type that it was making.
        name: &'static str,
        /// Its error.
        reason: BoxError,
    },
    /// A singleton needs a per-call resource, which it would keep after that call had closed it.
    #[error(
        "the singleton `{singleton}` would outlive the per-call `{name}` that it needs: give both \
         the same lifetime"
    )]
    #[non_exhaustive]
    Outlives {
        /// The singleton.
        singleton: &'static str,
        /// The per-call type.
        name: &'static str,
    },
    /// A per-call resource was asked of the run's scope.
    #[error("`{name}` is made for each call: ask the scope of a call for it")]
    #[non_exhaustive]
    OutsideCall {
        /// The per-call type.
        name: &'static str,
    },
    /// A per-call or prototype binding is marked eager.
    #[error("`{name}` is eager, which only a singleton can be: remove `eager`")]
    #[non_exhaustive]
    EagerNotSingleton {
        /// The type.
        name: &'static str,
    },
    /// The call or the run is over.
    #[error("`{name}` was asked for after its call or run had ended")]
    #[non_exhaustive]
    Closed {
        /// The type that was asked for.
        name: &'static str,
    },
}
