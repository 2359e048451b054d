//! Tests of the launcher, and of the rules that hold without it.
#![cfg(test)]

mod launching;
mod rules;

use wink_core::RunId;

fn id(name: &str) -> RunId {
    name.parse().unwrap()
}
