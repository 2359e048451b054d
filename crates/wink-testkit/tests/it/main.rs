//! The test doubles behave as their users expect.
#![cfg(test)]

mod clock;
mod conformance;
mod model;
mod store;
