//! A run store together with its queues.

use std::sync::Arc;

use wink_journal::{MemoryStore, Store};

use crate::{Broker, MemoryBroker};

/// A run store, and the queues that are kept with it. Cloning is cheap.
#[derive(Clone, derive_more::Debug)]
#[non_exhaustive]
#[debug("Backend")]
pub struct Backend {
    /// The runs.
    pub store: Arc<dyn Store>,
    /// The queues.
    pub broker: Arc<dyn Broker>,
}

impl Backend {
    /// The runs of `store`, whose requests are queued in `broker`.
    pub fn new(store: impl Store, broker: impl Broker) -> Self {
        Self { store: Arc::new(store), broker: Arc::new(broker) }
    }

    /// An empty store and empty queues, in this process's memory.
    pub fn in_memory() -> Self {
        Self::new(MemoryStore::new(), MemoryBroker::new())
    }
}
