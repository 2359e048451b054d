//! Tests of both stores against one contract, and of what only SQLite does.
#![cfg(test)]

mod contract;
mod sqlite;

use serde_json::value::to_raw_value;
use wink_core::{RunId, Timestamp};
use wink_journal::{Append, Epoch, Read, Record, Store};

fn id(text: &str) -> RunId {
    text.parse().unwrap()
}

/// An append of one record, whose body is `seq`.
fn append(run: &str, epoch: Epoch, seq: u32) -> Append {
    let record = Record::new("note", Timestamp::from_millis(7), to_raw_value(&seq).unwrap());
    Append::new(id(run), epoch, seq, vec![record])
}

async fn bodies(store: &dyn Store, run: &str) -> Vec<String> {
    let records = store.read(Read::new(id(run))).await.unwrap();
    records.iter().map(|record| record.body.get().to_owned()).collect()
}
