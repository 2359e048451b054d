//! Keeping reports beside their runs.
//!
//! A report is a journal of one record, which names a blob with its JSON. Its parent is one that no
//! run has, by which it is found, and by which lists of runs pass over it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;
use wink_core::{Digest, RunId, Timestamp};
use wink_journal::{Append, Epoch, Query, Read, Record, Store};

use crate::plan::discard;
use crate::{EvalError, Result};

/// One kind of report.
pub(crate) struct Documents {
    pub(crate) record_kind: &'static str,
    pub(crate) parent: &'static str,
    /// What makes one, as in "the report of an eval".
    pub(crate) maker: &'static str,
}

#[derive(Serialize, Deserialize)]
struct Body {
    blob: Digest,
}

impl Documents {
    /// Keeps `whole` in place of any with the same `id`. Lists give `outline`.
    pub(crate) async fn save<T: Serialize + Sync>(
        &self,
        store: &dyn Store,
        (id, at): (&RunId, Timestamp),
        whole: &T,
        outline: &T,
    ) -> Result<()> {
        let json = serde_json::to_vec(whole).map_err(EvalError::invalid)?;
        let blob = Digest::of(&json);
        let body = to_raw_value(&Body { blob }).map_err(EvalError::invalid)?;
        let record = Record::new(self.record_kind, at, body);
        let mut append = Append::new(id.clone(), Epoch::FIRST, 0, vec![record]);
        (append.blobs, append.release) = (vec![(blob, json.into())], true);
        append.parent = Some(self.parent.parse().map_err(EvalError::invalid)?);
        append.summary = Some(to_raw_value(outline).map_err(EvalError::invalid)?);
        discard(store, id).await?;
        Ok(store.append(append).await?)
    }

    pub(crate) async fn load<T: DeserializeOwned>(
        &self,
        store: &dyn Store,
        id: &RunId,
    ) -> Result<T> {
        let unreadable = |why: &str| EvalError::Invalid(format!("`{id}` {why}"));
        let records = store.read(Read::new(id.clone())).await?;
        let record = records.first().filter(|record| record.kind == self.record_kind);
        let record =
            record.ok_or_else(|| unreadable(&format!("is not the report of {}", self.maker)))?;
        if record.version != 1 {
            return Err(unreadable("is a report that needs a newer wink"));
        }
        let damaged =
            || unreadable("is damaged: repeat the command that made it, which reuses its runs");
        let Body { blob } = serde_json::from_str(record.body.get()).map_err(|_| damaged())?;
        let json = store.blob(id, blob).await?.filter(|json| Digest::of(json) == blob);
        serde_json::from_slice(&json.ok_or_else(damaged)?).map_err(|_| damaged())
    }

    /// The outlines, newest first.
    pub(crate) async fn list<T: DeserializeOwned>(&self, store: &dyn Store) -> Result<Vec<T>> {
        let mut query = Query::default();
        query.parent = Some(self.parent.parse().map_err(EvalError::invalid)?);
        let summaries = store.list(query).await?.into_iter().filter_map(|listing| listing.summary);
        Ok(summaries.filter_map(|json| serde_json::from_str(json.get()).ok()).collect())
    }
}
