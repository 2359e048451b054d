//! A whole journal, decoded and checked.

use std::sync::Arc;

use super::Purpose::{Request, User};
use serde_json::{Map, Value};
use wink_core::{Profile, RunId, Timestamp};
use wink_fs::ChangeSet;
use wink_journal::{Read, Store};
use wink_prompt::{Bound, Narrowing, ParamError, Prompt};

use super::{Decoder, Entry, Ledger};
use crate::ReadError;

pub(crate) struct Journal {
    pub(crate) ledger: Ledger,
    pub(crate) params: Map<String, Value>,
    /// The first is the run's start. Every result follows its call.
    pub(crate) entries: Vec<Recorded>,
    /// The number of records, unknown ones included.
    pub(crate) len: u32,
}

pub(crate) struct Recorded {
    pub(crate) seq: u32,
    pub(crate) at: Timestamp,
    pub(crate) entry: Entry,
    /// Its file changes, once they are [loaded](Journal::with_files).
    pub(crate) files: ChangeSet,
}

impl Journal {
    pub(crate) async fn read(store: &dyn Store, id: &RunId) -> Result<Self, ReadError> {
        Self::read_with(store, id, &mut Decoder::default()).await
    }

    pub(super) async fn read_with(
        store: &dyn Store,
        id: &RunId,
        decoder: &mut Decoder,
    ) -> Result<Self, ReadError> {
        let records = store.read(Read::new(id.clone())).await?;
        if let Some(first) = records.first().filter(|first| first.kind != "run.started") {
            return Err(ReadError::NotARun { id: id.clone(), kind: first.kind.to_string() });
        }
        let mut entries = Vec::with_capacity(records.len());
        let mut len = 0;
        for record in records {
            if let Some(entry) = decoder.decode(store, id, &record).await? {
                let files = ChangeSet::default();
                entries.push(Recorded { seq: len, at: record.at, entry, files });
            }
            len += 1;
        }
        super::migrate::entries(&mut entries);
        Self::fold(id, entries, len)
    }

    /// The journal of `id` that `len` records with these `entries` make.
    pub(crate) fn fold(id: &RunId, entries: Vec<Recorded>, len: u32) -> Result<Self, ReadError> {
        let Some(Recorded { at, entry: Entry::RunStarted(started), .. }) = entries.first() else {
            return Err(ReadError::damaged(id, "its first record is missing"));
        };
        let mut ledger = Ledger::new(id.clone(), started, *at);
        let mut unanswered = 0..0;
        for Recorded { seq, at, entry, .. } in &entries {
            ledger.apply(entry, *at);
            match entry {
                Entry::ModelReplied(reply) => unanswered = 0..reply.calls().count(),
                Entry::ToolFinished(finished) if unanswered.next() != Some(finished.index) => {
                    return Err(ReadError::damaged(id, format!("record {seq} follows no call")));
                }
                _ => {}
            }
        }
        Ok(Self { ledger, params: started.params.clone(), entries, len })
    }

    /// The message that began each turn.
    pub(crate) fn requests(&self) -> impl Iterator<Item = &wink_core::Content> {
        self.entries.iter().filter_map(|it| match &it.entry {
            Entry::MessageAdded(added) if matches!(added.purpose, Request | User) => {
                Some(&added.content)
            }
            _ => None,
        })
    }

    pub(crate) fn profile(&self) -> Profile {
        let Some(Entry::RunStarted(started)) = self.entries.first().map(|it| &it.entry) else {
            return Profile::default();
        };
        started.profile.unwrap_or(Profile::Small)
    }

    pub(crate) fn narrowing(&self) -> Option<&Arc<Narrowing>> {
        let Entry::RunStarted(started) = &self.entries.first()?.entry else { return None };
        started.child.as_ref()?.narrowing.as_ref()
    }

    /// `prompt` with the run's params, but for any that it no longer has.
    pub(crate) fn bind<O>(&self, prompt: &Prompt<O>) -> Result<Bound, ParamError> {
        let mut params = self.params.clone();
        loop {
            match prompt.bind(&params) {
                Err(ParamError::Unknown { name, .. }) if params.shift_remove(&name).is_some() => {}
                bound => {
                    return Ok(bound?
                        .narrowed(self.narrowing().cloned())
                        .with_profile(self.profile()));
                }
            }
        }
    }
}
