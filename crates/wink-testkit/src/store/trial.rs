//! One store under test, and short ways to write to it and to check what it has.

use std::fmt::Debug;

use serde_json::value::RawValue;
use wink_core::{Digest, RunId, Timestamp};
use wink_journal::{Append, Claim, Epoch, Listing, Query, Read, Record, Store, StoreError};

use crate::verdict::{Verdict, same};

pub(crate) struct Trial {
    pub(crate) store: Box<dyn Store>,
}

pub(crate) fn id(run: &str) -> Verdict<RunId> {
    run.parse().map_err(|error| format!("{error}"))
}

pub(crate) fn json(text: &str) -> Verdict<Box<RawValue>> {
    RawValue::from_string(text.to_owned()).map_err(|error| error.to_string())
}

/// An append in the first epoch. Each of the `letters` makes a record of that kind, and a blob.
pub(crate) fn append(run: &str, seq: u32, letters: &str) -> Verdict<Append> {
    let mut append = Append::new(id(run)?, Epoch::FIRST, seq, Vec::new());
    for letter in letters.chars().map(String::from) {
        append.blobs.push((Digest::of(&letter), letter.as_bytes().into()));
        append.records.push(Record::new(letter, Timestamp::from_millis(7), json("{}")?));
    }
    Ok(append)
}

/// An append that creates `run` with the first `seq` records of `parent`.
pub(crate) fn fork(run: &str, parent: &str, seq: u32, letters: &str) -> Verdict<Append> {
    let mut fork = append(run, seq, letters)?;
    fork.parent = Some(id(parent)?);
    Ok(fork)
}

pub(crate) fn done<T>(what: &str, result: Result<T, StoreError>) -> Verdict<T> {
    result.map_err(|error| format!("{what} failed: {error}"))
}

pub(crate) fn refused<T: Debug>(
    what: &str,
    result: Result<T, StoreError>,
    expected: &StoreError,
) -> Verdict {
    match result {
        Ok(found) => Err(format!("{what} gave {found:?}, not {expected:?}")),
        Err(error) => same(what, &error, expected),
    }
}

impl Trial {
    pub(crate) async fn add(&self, append: Append) -> Verdict {
        done(&format!("an append to `{}`", append.run), self.store.append(append).await)
    }

    pub(crate) async fn claim(&self, run: &str, take_over: bool) -> Verdict<Epoch> {
        let mut claim = Claim::new(id(run)?);
        claim.take_over = take_over;
        done(&format!("a claim of `{run}`"), self.store.claim(claim).await)
    }

    /// Lets go of a run that is in its first epoch, and deletes it.
    pub(crate) async fn delete(&self, run: &str) -> Verdict {
        self.store.release(&id(run)?, Epoch::FIRST);
        done(&format!("deleting `{run}`"), self.store.delete(&id(run)?).await)
    }

    /// Checks that `run` has the records of these `letters`, from whichever it is read.
    pub(crate) async fn reads(&self, run: &str, letters: &str) -> Verdict {
        for from in (0..).take(letters.len() + 2) {
            let what = format!("reading `{run}` from {from}");
            let mut read = Read::new(id(run)?);
            read.from = from;
            let records = done(&what, self.store.read(read).await)?;
            let kinds: String = records.iter().map(|record| &*record.kind).collect();
            same(&what, &kinds, &letters.get(from as usize..).unwrap_or_default())?;
        }
        Ok(())
    }

    /// Checks that `run` has the blobs of these `letters`, which are in order, and no other.
    pub(crate) async fn has_blobs(&self, run: &str, letters: &str) -> Verdict {
        let what = format!("the blobs of `{run}`");
        let run = id(run)?;
        let mut found = Vec::new();
        for digest in done(&what, self.store.blobs(&run).await)? {
            let bytes = done(&what, self.store.blob(&run, digest).await)?;
            found.extend_from_slice(&bytes.ok_or(format!("{what}: {digest} is missing"))?);
        }
        found.sort_unstable();
        same(&what, &String::from_utf8_lossy(&found), &letters)
    }

    pub(crate) async fn lists(&self, query: Query, runs: &[&str]) -> Verdict<Vec<Listing>> {
        let what = format!("the list for {query:?}");
        let listed = done(&what, self.store.list(query).await)?;
        same(&what, &listed.iter().map(|it| it.run.as_str()).collect::<Vec<_>>(), &runs)?;
        Ok(listed)
    }

    pub(crate) async fn listing(&self, run: &str) -> Verdict<Listing> {
        let mut query = Query::default();
        query.run = Some(id(run)?);
        Ok(self.lists(query, &[run]).await?.remove(0))
    }
}
