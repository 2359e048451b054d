//! What is recorded about a run after it has ended, such as its proof.

use serde_json::Value;
use wink_journal::{Claim, Store};

use super::StoredRun;
use crate::ReadError;
use crate::journal::{Entry, FlowNoted, Writer};

/// Sets annotations apart from the notes of a flow's function.
pub(crate) const PREFIX: &str = "wink.";

impl StoredRun {
    /// The latest value that was [recorded](Self::annotate) under `name`.
    pub fn annotation(&self, name: &str) -> Option<&Value> {
        self.annotations.get(&format!("{PREFIX}{name}"))
    }

    /// Records `value` under `name`. It changes nothing else of the run, and is exported with it.
    ///
    /// # Errors
    ///
    /// Fails if the run is running, or the store cannot be written.
    pub async fn annotate(
        &self,
        store: &dyn Store,
        name: &str,
        value: Value,
    ) -> Result<(), ReadError> {
        let (mut writer, _) = Writer::claim(store, Claim::new(self.summary.id.clone())).await?;
        let at = writer.summary().updated_at;
        Ok(writer.close(&[entry(name, value, false)], at).await?)
    }
}

/// The record of an annotation. One that `is_intent` survives a power cut. Write it at the time of the
/// run's latest record, since the run itself is no newer for it.
pub(crate) fn entry(name: &str, value: Value, is_intent: bool) -> Entry {
    let noted = FlowNoted { is_intent, ..FlowNoted::new(format!("{PREFIX}{name}"), value) };
    Entry::FlowNoted(Box::new(noted))
}
