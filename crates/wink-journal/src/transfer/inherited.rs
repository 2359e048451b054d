//! The blobs that a child run shares with the runs above it.
//!
//! A child's first record may name, as `child.files`, a blob that came with a record of its parent or of
//! a run above that. The blob is a JSON object, whose `blobs` are stored with it, and whose `base` is
//! another such blob.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use wink_core::{Digest, RunId};

use crate::{Query, Result, Store, StoreError};

/// The blob `digest` of `run` or else of the nearest run above it, and the id of the run that has it.
///
/// # Errors
///
/// Fails if the store does, or none of those runs has the blob as it was written.
pub async fn inherited_blob(
    store: &dyn Store,
    run: &RunId,
    digest: Digest,
) -> Result<(RunId, Arc<[u8]>)> {
    // Imports could make a cycle of runs.
    let mut seen = HashSet::new();
    let mut next = Some(run.clone());
    while let Some(holder) = next.filter(|id| seen.insert(id.clone())) {
        match store.blob(&holder, digest).await {
            Ok(Some(bytes)) if Digest::of(&bytes) == digest => return Ok((holder, bytes)),
            Ok(_) => {}
            Err(StoreError::NotFound(_)) => break,
            Err(error) => return Err(error),
        }
        let listing = store.list(Query { run: Some(holder), ..Query::default() }).await?.pop();
        next = listing.and_then(|listing| listing.parent);
    }
    Err(StoreError::Damaged(format!(
        "run `{run}` is damaged: blob {digest}, which lists files that it took from its parent, is \
         missing or altered; import its parent, or restore the store from a backup"
    )))
}

/// The blobs that `run` reaches from `files`, each with the run that has it.
pub(super) async fn reachable(
    store: &dyn Store,
    run: &RunId,
    files: Option<Digest>,
) -> Result<BTreeMap<Digest, RunId>> {
    #[derive(Deserialize)]
    struct Links {
        base: Option<Digest>,
        blobs: Vec<Digest>,
    }
    let mut found = BTreeMap::new();
    let mut next = files.map(|digest| (run.clone(), digest));
    while let Some((below, digest)) = next {
        let (holder, bytes) = inherited_blob(store, &below, digest).await?;
        let Links { base, blobs } = serde_json::from_slice(&bytes).map_err(|cause| {
            StoreError::Damaged(format!("run `{run}` is damaged: blob {digest}: {cause}"))
        })?;
        found.extend(blobs.into_iter().chain([digest]).map(|blob| (blob, holder.clone())));
        next = base.map(|base| (holder, base));
    }
    Ok(found)
}
