//! Asking a person about a run that has completed, as before its result is delivered.

use serde_json::Value;
use wink_journal::{Claim, Store};

use super::{Decision, Pending};
use crate::journal::{Entry, InputRequested, Writer};
use crate::{ReadError, Status, StoredRun};

impl StoredRun {
    /// Asks for the approval `name` of this completed run, and gives the decision once there is one.
    /// Until then the request is among the run's `pending`, and is [decided](crate::decide) like a call.
    ///
    /// A decision holds only for the same `about`, so put in that whatever the person agrees to. If the
    /// run goes on, a request that is still open lapses.
    ///
    /// # Errors
    ///
    /// Fails if the run is running, or the store cannot be written.
    pub async fn request_approval(
        &self,
        store: &dyn Store,
        name: &str,
        about: Value,
    ) -> Result<Option<Decision>, ReadError> {
        let id = &self.summary().id;
        let request = Pending::of_flow(id, name, about, None);
        let (mut writer, _) = Writer::claim(store, Claim::new(id.clone())).await?;
        let (decision, run) = (writer.ledger.inputs.settled(&request), writer.summary());
        if decision.is_none() && run.status == Status::Completed && !run.pending.contains(&request)
        {
            let at = run.updated_at;
            let requested = Box::new(InputRequested { index: None, request });
            writer.close(&[Entry::InputRequested(requested)], at).await?;
        }
        Ok(decision)
    }
}
