//! The moment by which a run must end.

use std::sync::Arc;
use std::time::Duration;

use crate::{Clock, Timestamp};

/// A moment on a [`Clock`].
#[derive(Clone, derive_more::Debug)]
#[debug("Deadline({:?})", self.at)]
pub struct Deadline {
    clock: Arc<dyn Clock>,
    at: Timestamp,
}

impl Deadline {
    /// The moment `allowed` from now.
    pub fn after(allowed: Duration, clock: Arc<dyn Clock>) -> Self {
        let clock = clock.steady().unwrap_or(clock);
        Self { at: clock.now() + allowed, clock }
    }

    /// The time left, which is zero once it has passed.
    pub fn remaining(&self) -> Duration {
        self.at.since(self.clock.now())
    }
}
