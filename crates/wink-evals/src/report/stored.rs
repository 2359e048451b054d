//! Keeping an eval's report in a store.

use wink_core::RunId;
use wink_journal::Store;

use super::Report;
use crate::Result;
use crate::documents::Documents;

const REPORTS: Documents =
    Documents { record_kind: Report::RECORD_KIND, parent: "wink.evals", maker: "an eval" };

impl Report {
    /// The kind of the one record in a saved report's journal, which no run has.
    pub const RECORD_KIND: &str = "eval.reported";

    /// Keeps it in `store`, where the viewer finds it, in place of any with the same id.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn save(&self, store: &dyn Store) -> Result<()> {
        REPORTS.save(store, (&self.id, self.finished_at), self, &self.outline()).await
    }

    /// Reads the report `id`.
    ///
    /// # Errors
    ///
    /// Fails if there is none, or it is damaged or was written by a newer release.
    pub async fn load(store: &dyn Store, id: &RunId) -> Result<Self> {
        REPORTS.load(store, id).await
    }

    /// The reports in `store`, newest first, with their figures but without their samples.
    ///
    /// # Errors
    ///
    /// Fails if the store does.
    pub async fn list(store: &dyn Store) -> Result<Vec<Self>> {
        REPORTS.list(store).await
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
