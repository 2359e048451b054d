//! Parting contents from the versions that came before them, which a packed chain would give away.

use std::collections::HashMap;
use std::sync::Arc;

use wink_core::Digest;

use super::unpacker::version_of;
use super::{Blobs, Packed};
use crate::version::Large;
use crate::{ChangeSet, FileChange, MissingBlob, Version, Workspace};

/// Packs contents anew, in chains that hold only what it has been given.
#[derive(Default, derive_more::Debug)]
#[debug("Repacker({} versions)", self.packed.len())]
pub struct Repacker {
    /// By the hash of their contents.
    packed: HashMap<Digest, Arc<Packed>>,
    /// For each path, its latest version as it was given and as it is now. The next is one delta from each.
    latest: HashMap<String, [Version; 2]>,
}

impl Repacker {
    /// The same changes, with their contents in the new chains. Give changes in the order of their making.
    ///
    /// # Errors
    ///
    /// When some contents do not match their digest.
    pub fn changes(&mut self, mut changes: ChangeSet) -> Result<ChangeSet, MissingBlob> {
        for FileChange { path, before, after } in changes.files.values_mut() {
            if let Some(before) = before {
                *before = self.version(path, before)?;
            }
            if let Some(after) = after.as_mut().filter(|it| it.large().is_some()) {
                let given = std::mem::replace(after, self.version(path, after)?);
                self.latest.insert(path.to_string(), [given, after.clone()]);
            }
        }
        Ok(changes)
    }

    fn version(&mut self, path: &str, given: &Version) -> Result<Version, MissingBlob> {
        if given.large().is_none() {
            return Ok(given.clone());
        }
        if let Some(packed) = self.packed.get(&given.digest) {
            return Ok(version_of(packed).with_mode(given.mode));
        }
        let missing = || MissingBlob { path: path.into(), digest: given.digest };
        let new = given.without_history().ok_or_else(missing)?;
        // The blobs are gathered when it is stored.
        new.pack(self.latest.get(path).map(|[_, it]| it), |_| true, &mut Blobs::new());
        let packed = new.large().and_then(|large| large.packed.get());
        self.packed.extend(packed.map(|it| (new.digest, Arc::clone(it))));
        self.latest.insert(path.into(), [given.clone(), new.clone()]);
        Ok(new)
    }
}

impl Version {
    /// The same large contents, not yet packed. There are none if they are small, or not intact.
    fn without_history(&self) -> Option<Self> {
        self.large().filter(|_| self.is_intact())?;
        let large = Large { bytes: self.shared_bytes().into(), ..Large::default() };
        Some(Self::of_large(Arc::new(large), self.digest).with_mode(self.mode))
    }
}

/// Storing.
impl Workspace {
    /// A [fork](Self::fork) whose staged files are stored without their earlier versions, as are its
    /// later changes. Its time follows the number of staged files.
    #[must_use]
    pub fn fork_without_history(&self) -> Self {
        let fork = self.fork();
        let renewed = |version: &Option<Version>| {
            version.as_ref().map(|it| it.without_history().unwrap_or_else(|| it.clone()))
        };
        let mut state = fork.state();
        for (path, FileChange { before, after, .. }) in &state.staged.clone() {
            if before.iter().chain(after).any(|it| it.large().is_some()) {
                let (before, after) = (renewed(before), renewed(after));
                let change = FileChange { path: Arc::clone(path), before, after };
                state.staged.insert_mut(Arc::clone(path), change);
            }
        }
        drop(state);
        fork
    }
}
