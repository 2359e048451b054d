//! Tests of the facade.
#![cfg(test)]

mod location;
