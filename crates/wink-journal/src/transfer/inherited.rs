//! The blobs that a child run shares with the runs above it.
//!
//! A child's first record may name, as `child.files`, a blob that came with a record of its parent or of
//! a run above that. The blob is a JSON object, whose `blobs` are stored with it, and whose `base` is
//! another such blob.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use wink_core::{Digest, RunId};

use super::TransferError;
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

/// The blobs that `run` reaches from its `first` record, each with the run that has it.
///
/// It fails if those of other runs may hold contents that were replaced before `run` began.
pub(super) async fn reachable(
    store: &dyn Store,
    run: &RunId,
    first: &Value,
) -> Result<BTreeMap<Digest, RunId>, TransferError> {
    let mut found = BTreeMap::new();
    let mut paths: HashSet<_> = files(&first["changes"]).map(|(path, _)| path.clone()).collect();
    // The record does not list the bases of its own packed files.
    let mut has_history = !first["changes"]["packed"].is_null();
    let top = first["child"]["files"].as_str().and_then(|it| it.parse().ok());
    let mut next = top.map(|digest| (run.clone(), digest));
    while let Some((below, digest)) = next {
        let (holder, bytes) = inherited_blob(store, &below, digest).await?;
        let layer: Layer = serde_json::from_slice(&bytes).map_err(|cause| {
            StoreError::Damaged(format!("run `{run}` is damaged: blob {digest}: {cause}"))
        })?;
        has_history |= layer.has_history(&mut paths);
        if has_history && holder != *run {
            return Err(TransferError::Superseded { run: run.clone() });
        }
        found.extend(layer.blobs.into_iter().chain([digest]).map(|blob| (blob, holder.clone())));
        next = layer.base.map(|base| (holder, base));
    }
    Ok(found)
}

#[derive(Deserialize)]
struct Layer {
    base: Option<Digest>,
    changes: Value,
    #[serde(default)]
    reverted: Vec<String>,
    blobs: Vec<Digest>,
}

impl Layer {
    /// Whether it reverts a file, has one of the `paths` of the layers above it, or has more blobs
    /// than contents. It adds its own paths.
    fn has_history(&self, paths: &mut HashSet<String>) -> bool {
        let versions = files(&self.changes).flat_map(|(_, file)| [&file["before"], &file["after"]]);
        let contents: HashSet<_> = versions.filter_map(|it| it["digest"].as_str()).collect();
        !self.reverted.is_empty()
            || !files(&self.changes).all(|(path, _)| paths.insert(path.clone()))
            || self.blobs.len() > contents.len()
    }
}

fn files(changes: &Value) -> impl Iterator<Item = (&String, &Value)> {
    changes["files"].as_object().into_iter().flatten()
}
