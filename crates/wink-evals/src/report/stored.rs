//! Keeping reports beside their runs.
//!
//! A report is a journal of one record, which names a blob with its JSON. Its parent is one that no
//! run has, by which it is found, and by which lists of runs pass over it.

use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;
use wink_core::{Digest, RunId};
use wink_journal::{Append, Epoch, Query, Read, Record, Store};

use super::Report;
use crate::plan::discard;
use crate::{EvalError, Result};

const PARENT: &str = "wink.evals";

#[derive(Serialize, Deserialize)]
struct Body {
    blob: Digest,
}

impl Report {
    /// The kind of the one record in a saved report's journal, which no run has.
    pub const RECORD_KIND: &str = "eval.reported";

    /// Keeps it in `store`, where the viewer finds it, in place of any with the same id.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn save(&self, store: &dyn Store) -> Result<()> {
        let json = serde_json::to_vec(self).map_err(EvalError::invalid)?;
        let blob = Digest::of(&json);
        let body = to_raw_value(&Body { blob }).map_err(EvalError::invalid)?;
        let record = Record::new(Self::RECORD_KIND, self.finished_at, body);
        let mut append = Append::new(self.id.clone(), Epoch::FIRST, 0, vec![record]);
        (append.blobs, append.release) = (vec![(blob, json.into())], true);
        append.parent = Some(PARENT.parse().map_err(EvalError::invalid)?);
        append.summary = Some(to_raw_value(&self.outline()).map_err(EvalError::invalid)?);
        discard(store, &self.id).await?;
        Ok(store.append(append).await?)
    }

    /// Reads the report `id`.
    ///
    /// # Errors
    ///
    /// Fails if there is none, or it is damaged or was written by a newer release.
    pub async fn load(store: &dyn Store, id: &RunId) -> Result<Self> {
        let unreadable = |why: &str| EvalError::Invalid(format!("`{id}` {why}"));
        let records = store.read(Read::new(id.clone())).await?;
        let record = records.first().filter(|record| record.kind == Self::RECORD_KIND);
        let record = record.ok_or_else(|| unreadable("is a run, and not the report of an eval"))?;
        if record.version != 1 {
            return Err(unreadable("is a report that needs a newer wink"));
        }
        let damaged = || unreadable("is damaged: run the eval again, which calls no agent");
        let Body { blob } = serde_json::from_str(record.body.get()).map_err(|_| damaged())?;
        let json = store.blob(id, blob).await?.filter(|json| Digest::of(json) == blob);
        serde_json::from_slice(&json.ok_or_else(damaged)?).map_err(|_| damaged())
    }

    /// The reports in `store`, newest first, with their figures but without their samples.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn list(store: &dyn Store) -> Result<Vec<Self>> {
        let mut query = Query::default();
        query.parent = Some(PARENT.parse().map_err(EvalError::invalid)?);
        let summaries = store.list(query).await?.into_iter().filter_map(|listing| listing.summary);
        Ok(summaries.filter_map(|json| serde_json::from_str(json.get()).ok()).collect())
    }

    fn outline(&self) -> Self {
        let mut outline = self.clone();
        for experiment in &mut outline.experiments {
            experiment.samples.clear();
        }
        for comparison in &mut outline.comparisons {
            comparison.improved.clear();
            comparison.regressed.clear();
        }
        outline
    }
}
