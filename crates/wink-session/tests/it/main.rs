//! Tests of sessions through their public API.
#![cfg(test)]

mod export;
mod reducers;
mod transactions;

use serde::{Deserialize, Serialize};
use wink_session::{BoxError, Reducers, Slice, SliceKind, Stored};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note(u8, u32);

impl Stored for Note {
    const NAME: &'static str = "note";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Audit(String);

impl Stored for Audit {
    const NAME: &'static str = "audit";
    const KIND: SliceKind = SliceKind::Log;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Spend(u32);

impl Stored for Spend {
    const NAME: &'static str = "spend";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Spent(u32);

impl Stored for Spent {
    const NAME: &'static str = "spent";
}

/// Adds up spending, and refuses to pass 10.
fn wallet() -> Reducers {
    Reducers::new().on(|total: &mut Slice<Spent>, Spend(amount): &Spend| {
        total.set(Spent(total.latest().map_or(0, |spent| spent.0) + amount));
        match total.latest() {
            Some(Spent(11..)) => Err(BoxError::from("over budget")),
            _ => Ok(()),
        }
    })
}
