//! The test doubles behave as their users expect.
#![cfg(test)]

mod broker;
mod clock;
mod conformance;
mod model;
mod spend;
mod store;
