//! Tests of `wink-fs` through its public API, on real folders and with real git.
#![cfg(test)]

mod apply;
mod confinement;
mod fixture;
mod mirror;
mod mounts;
mod patch;
mod transactions;
mod visibility;
