//! A store in PostgreSQL, which the machines of a fleet can share.

pub mod link;

use self::link::Link;
use crate::Result;

/// Keeps journals in PostgreSQL 14 or later. It needs a tokio runtime.
#[derive(Clone, Debug)]
pub struct PostgresStore {
    link: Link,
}

impl PostgresStore {
    /// The store at `url`. It connects when it is first used.
    ///
    /// # Errors
    ///
    /// Fails if the URL or a `PG*` variable is unusable.
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self { link: Link::open(url)? })
    }

    #[doc(hidden)]
    pub fn link(&self) -> &Link {
        &self.link
    }
}
