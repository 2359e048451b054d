//! Tests of the stock tools, called through a `Context` on real folders and real processes.
#![cfg(test)]

mod change;
mod command;
mod desk;
mod planning;
mod read;
mod search;
