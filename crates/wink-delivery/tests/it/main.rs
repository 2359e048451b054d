//! Tests of `wink-delivery`, on a real Gitea and real git.
#![cfg(test)]

mod agents;
mod checks;
mod interruptions;
mod kinds;
mod project;
mod proxy;
mod pull_requests;
mod reviews;
mod token;
mod turns;

use wink_core::RunId;
use wink_delivery::{Delivered, Target};

fn id(name: &str) -> RunId {
    name.parse().unwrap()
}

fn target(branch: &str) -> Target {
    Target::new(branch, "main", "Mend the notes")
}

/// The number and the commit of a pull request.
fn pushed(delivered: Delivered) -> (u64, String) {
    match delivered {
        Delivered::PullRequest { number, commit, .. } => (number, commit),
        other => panic!("{other}"),
    }
}

fn reason(delivered: Delivered) -> String {
    match delivered {
        Delivered::Nothing { reason, .. } => reason,
        other => panic!("{other}"),
    }
}

fn moved_to(delivered: Delivered) -> String {
    match delivered {
        Delivered::BranchMoved { commit, .. } => commit,
        other => panic!("{other}"),
    }
}
