//! The runs that are in memory, and how much of each is saved.

use std::collections::HashMap;

use wink_core::RunId;

use crate::memory::MemoryState;
use crate::{Append, Epoch, Heading, Result, SpendEntry};

#[derive(Default)]
pub(super) struct Drafts {
    pub(super) state: MemoryState,
    pub(super) progress: HashMap<RunId, Progress>,
    /// Those of the runs that were never saved.
    pub(super) headings: HashMap<RunId, Heading>,
    /// The entries that the backing store has yet to get, oldest first.
    pub(super) unsent: HashMap<RunId, Vec<SpendEntry>>,
}

#[derive(Clone, Copy)]
pub(super) struct Progress {
    /// How many records the backing store has, if it has the run.
    pub(super) saved: Option<u32>,
    /// How many records a run that was never saved began with, from its parent.
    pub(super) inherited: u32,
    pub(super) is_dirty: bool,
}

impl Drafts {
    /// Applies `append`. The parent of a fork is a draft, or else comes as a `copy`.
    pub(super) fn append(&mut self, mut append: Append, copy: Option<Append>) -> Result<()> {
        let run = append.run.clone();
        let inherited = append.seq;
        let entries = std::mem::take(&mut append.spend);
        let heading = append.heading.take().filter(|_| !self.has(&run));
        let parent = copy.as_ref().map(|copy| copy.run.clone());
        copy.map(|copy| self.state.append(copy)).transpose()?;
        let appended = self.state.append(append);
        parent.map(|parent| self.state.delete(&parent)).transpose()?;
        appended?;
        self.headings.extend(heading.map(|heading| (run.clone(), heading)));
        if !entries.is_empty() {
            self.unsent.entry(run.clone()).or_default().extend(entries);
        }
        let new = Progress { saved: None, inherited, is_dirty: true };
        self.progress.entry(run).or_insert(new).is_dirty = true;
        Ok(())
    }

    pub(super) fn has(&self, run: &RunId) -> bool {
        self.progress.contains_key(run)
    }

    pub(super) fn is_never_saved(&self, run: &RunId) -> bool {
        self.progress.get(run).is_some_and(|progress| progress.saved.is_none())
    }

    pub(super) fn is_held(&self, run: &RunId) -> bool {
        self.state.run(run).is_ok_and(|run| run.listing.is_held)
    }

    /// Notes that the backing store has all the `length` records of `run`.
    pub(super) fn mark_saved(&mut self, run: &RunId, length: usize) {
        let saved = Some(u32::try_from(length).unwrap_or(u32::MAX));
        self.progress.insert(run.clone(), Progress { saved, inherited: 0, is_dirty: false });
        self.headings.remove(run);
        self.state.accounts.uncounted.remove(run);
    }

    /// Lets go of `run`, and forgets it if that leaves it neither held nor unsaved.
    pub(super) fn release(&mut self, run: &RunId, epoch: Epoch) {
        self.state.release(run, epoch);
        if self.progress.get(run).is_some_and(|it| !it.is_dirty) && self.state.delete(run).is_ok() {
            self.progress.remove(run);
        }
    }

    /// An append that adds nothing to `run` in the backing store, if that has records of it.
    pub(super) fn empty_append(&self, run: &RunId) -> Option<Append> {
        let saved = self.progress.get(run)?.saved.filter(|saved| *saved > 0)?;
        Some(Append::new(run.clone(), self.state.run(run).ok()?.epoch, saved, Vec::new()))
    }

    /// An append of what `run` has from `seq` on.
    pub(super) fn rest(&self, run: &RunId, seq: u32) -> Result<Append> {
        let draft = self.state.run(run)?;
        let mut append = Append::new(run.clone(), draft.epoch, seq, self.state.read(run, seq)?);
        append.blobs = self.state.blobs(run, seq)?.into_iter().collect();
        append.summary.clone_from(&draft.listing.summary);
        (append.sync, append.release) = (true, !draft.listing.is_held);
        Ok(append)
    }
}
