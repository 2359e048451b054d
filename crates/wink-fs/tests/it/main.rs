//! Tests of `wink-fs` through its public API, on real folders and with real git.
#![cfg(test)]

mod apply;
mod apply_faults;
mod branches;
mod confinement;
mod fixture;
mod mirror;
mod mounts;
mod packed;
mod patch;
mod refusals;
mod revisions;
mod transactions;
mod visibility;
