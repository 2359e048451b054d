//! Records and blobs in memory, which forks share.
//!
//! Each run has a branch. Its first `start` records are those of its base, whose own `start` is
//! smaller. The branch of a deleted run stays for as long, and as far, as forks need it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use wink_core::Digest;

use crate::Record;

/// Names a branch. Later ones are greater.
pub(super) type Key = u64;
pub(super) type Blobs = BTreeMap<Digest, Arc<[u8]>>;

#[derive(Debug, Default)]
pub(super) struct Tree {
    last: Key,
    branches: HashMap<Key, Branch>,
    /// Each blob, and how many branches have it.
    blobs: HashMap<Digest, (Arc<[u8]>, usize)>,
}

#[derive(Debug, Default)]
struct Branch {
    base: Option<Key>,
    start: usize,
    records: Vec<Record>,
    /// For each blob, where the first append that brought it began.
    blobs: HashMap<Digest, usize>,
    /// The start and key of each branch whose base this is.
    forks: BTreeSet<(usize, Key)>,
    is_deleted: bool,
}

impl Tree {
    /// A new branch, which begins with the first `start` records of `from`.
    pub(super) fn branch(&mut self, from: Option<Key>, start: usize) -> Key {
        let base = self.line(from).find(|(_, branch, _)| branch.start < start).map(|(key, ..)| key);
        self.last += 1;
        if let Some(base) = base.and_then(|base| self.branches.get_mut(&base)) {
            base.forks.insert((start, self.last));
        }
        self.branches.insert(self.last, Branch { base, start, ..Branch::default() });
        self.last
    }

    pub(super) fn extend(
        &mut self,
        key: Key,
        records: Vec<Record>,
        blobs: Vec<(Digest, Arc<[u8]>)>,
    ) {
        let Some(branch) = self.branches.get_mut(&key) else { return };
        for (digest, bytes) in blobs {
            branch.blobs.entry(digest).or_insert_with(|| {
                self.blobs.entry(digest).or_insert((bytes, 0)).1 += 1;
                branch.start + branch.records.len()
            });
        }
        branch.records.extend(records);
    }

    pub(super) fn length(&self, key: Key) -> u32 {
        let length = self.branches.get(&key).map_or(0, |it| it.start + it.records.len());
        u32::try_from(length).unwrap_or(u32::MAX)
    }

    /// A branch and then its bases, each with where its share of the journal ends.
    fn line(&self, key: Option<Key>) -> impl Iterator<Item = (Key, &Branch, usize)> {
        let find = |key: Option<Key>, end| Some((key?, self.branches.get(&key?)?, end));
        std::iter::successors(find(key, usize::MAX), move |(_, fork, _)| {
            find(fork.base, fork.start)
        })
    }

    pub(super) fn records(&self, key: Key, from: usize) -> Vec<Record> {
        let line: Vec<_> = self.line(Some(key)).take_while(|(.., end)| *end > from).collect();
        let shares = line.into_iter().rev().flat_map(|(_, branch, end)| {
            branch.records.iter().take(end - branch.start).skip(from.saturating_sub(branch.start))
        });
        shares.cloned().collect()
    }

    pub(super) fn blob(&self, key: Key, digest: Digest) -> Option<Arc<[u8]>> {
        self.line(Some(key))
            .find(|(_, branch, end)| branch.blobs.get(&digest).is_some_and(|seq| seq < end))?;
        Some(Arc::clone(&self.blobs.get(&digest)?.0))
    }

    /// The blobs of the appends that began at `from` or later.
    pub(super) fn blobs(&self, key: Key, from: usize) -> Blobs {
        let line = self.line(Some(key));
        line.flat_map(|(_, it, end)| it.blobs.iter().filter(move |it| (from..end).contains(it.1)))
            .filter_map(|(digest, _)| Some((*digest, Arc::clone(&self.blobs.get(digest)?.0))))
            .collect()
    }

    /// Frees what no fork needs of a branch, and then of the deleted bases that only it needed.
    pub(super) fn delete(&mut self, mut key: Key) {
        while let Some(branch) = self.branches.get_mut(&key) {
            let needed = branch.forks.last().map_or(0, |(start, _)| *start);
            branch.is_deleted = true;
            branch.records.truncate(needed.saturating_sub(branch.start));
            for (digest, _) in branch.blobs.extract_if(|_, seq| *seq >= needed) {
                match self.blobs.get_mut(&digest) {
                    Some((_, users @ 2..)) => *users -= 1,
                    _ => drop(self.blobs.remove(&digest)),
                }
            }
            if needed > 0 {
                return branch.records.shrink_to_fit();
            }
            let Some(Branch { base: Some(next), start, .. }) = self.branches.remove(&key) else {
                return;
            };
            let Some(base) = self.branches.get_mut(&next) else { return };
            base.forks.remove(&(start, key));
            if !base.is_deleted {
                return;
            }
            key = next;
        }
    }
}
