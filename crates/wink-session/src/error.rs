//! What can go wrong in a session.

pub use wink_core::BoxError;

/// A dispatch, export or import that failed. The session is unchanged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// A reducer refused the event. This displays as the reducer's own words, which a model may
    /// be shown.
    #[error("{reason}")]
    #[non_exhaustive]
    Rejected {
        /// The name of the event.
        event: &'static str,
        /// What the reducer said.
        reason: BoxError,
    },
    /// Two Rust types declare one name.
    #[error("two types are stored under the name `{name}`: give each its own `Stored::NAME`")]
    #[non_exhaustive]
    NameClash {
        /// The shared name.
        name: &'static str,
    },
    /// Stored data names a type that the reducers do not know.
    #[error("no type is registered for `{name}`: add it with `Reducers::on` or `Reducers::slice`")]
    #[non_exhaustive]
    Unregistered {
        /// The unknown name.
        name: String,
    },
    /// A value does not convert to or from JSON.
    #[error("`{name}` does not convert to or from JSON: {cause}")]
    #[non_exhaustive]
    Json {
        /// What was being converted.
        name: &'static str,
        /// What serde said.
        cause: serde_json::Error,
    },
    /// An export was written by a later release.
    #[error("this export has format version {version}, which needs a newer wink")]
    #[non_exhaustive]
    NewerFormat {
        /// The version found.
        version: u64,
    },
}

impl SessionError {
    pub(crate) fn json(name: &'static str) -> impl FnOnce(serde_json::Error) -> Self {
        move |cause| Self::Json { name, cause }
    }
}
