//! Reading a journal as it grows.

use serde::Serialize;
use serde_json::{Value, json};
use wink_core::{RunId, Timestamp};
use wink_journal::{Read, Store};

use crate::ReadError;
use crate::journal::{Decoder, Entry};
use crate::stored::annotations::PREFIX;

/// One record of a run's journal.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RunEvent {
    /// Its place in the journal, from 1.
    pub id: u32,
    /// What happened, such as `tool.finished`.
    pub kind: String,
    /// When.
    pub at: Timestamp,
    /// The record's fields, which the manual's page on the journal lists.
    pub body: Value,
}

/// Follows one run, in any process.
///
/// ```
/// # async fn example(store: wink_journal::MemoryStore) -> Result<(), Box<dyn std::error::Error>> {
/// let mut reader = wink_runtime::EventReader::new("review-1".parse()?);
/// for event in reader.read(&store).await? {
///     println!("{}: {}", event.id, event.kind);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct EventReader {
    run: RunId,
    position: u32,
}

impl EventReader {
    /// A reader at the start of `run`.
    pub fn new(run: RunId) -> Self {
        Self { run, position: 0 }
    }

    /// The events since the last call. [Annotations](crate::StoredRun::annotate) are left out.
    ///
    /// # Errors
    ///
    /// Fails if there is no such run, or it cannot be read. The reader then stays where it was.
    pub async fn read(&mut self, store: &dyn Store) -> Result<Vec<RunEvent>, ReadError> {
        let mut read = Read::new(self.run.clone());
        read.from = self.position;
        let (mut id, mut events) = (self.position, Vec::new());
        let mut decoder = Decoder::default();
        for record in store.read(read).await? {
            id += 1;
            let kind = record.kind.to_string();
            if id == 1 && kind != "run.started" {
                return Err(ReadError::NotARun { id: self.run.clone(), kind });
            }
            match decoder.decode(store, &self.run, &record).await? {
                Some(Entry::FlowNoted(note)) if note.name.starts_with(PREFIX) => {}
                Some(entry) => {
                    events.push(RunEvent { id, kind, at: record.at, body: json!(entry) });
                }
                None => {}
            }
        }
        self.position = id;
        Ok(events)
    }
}
