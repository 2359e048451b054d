//! Putting valid output to the completion checks.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::Value;
use wink_prompt::{Claim, Completion};

use super::{ContextGuard, Driver, Update};
use crate::gateway::panic_message;
use crate::journal::{CheckFinished, Entry};
use crate::{ErrorKind, Result, RunError};

impl Driver<'_> {
    /// A flow has no model to send back, so whatever is left fails it.
    pub(super) async fn check_flow(&mut self, output: Value) -> Result<Value> {
        match self.check(&output).await? {
            Some(left) => Err(RunError::new(ErrorKind::Incomplete, format!("not done: {left}"))),
            None => Ok(output),
        }
    }

    /// What the completion checks find left for the model to do.
    pub(super) async fn check(&mut self, output: &Value) -> Result<Option<String>> {
        let checks = self.completion;
        if checks.is_empty() {
            return Ok(None);
        }
        let open = ContextGuard(self.context(self.key("done"), None).build());
        let claim = Claim::new(output.clone(), open.0.clone());
        let verdict = self
            .await_serving_commands(AssertUnwindSafe(checks.check(claim)).catch_unwind())
            .await?;

        let (mut logged, _) = open.0.clone().finish();
        logged.roll_back();
        if logged.events().len() > 0 {
            let events = logged.events().cloned().collect();
            let entries = vec![Entry::CheckFinished(CheckFinished { events })];
            let update = Update { entries, staged: Some(logged.into()), ..Update::default() };
            Box::pin(self.record(update)).await?;
        }
        match verdict {
            Ok(Err(left)) if left.is_blocked() => {
                Err(RunError::new(ErrorKind::Blocked, format!("not done: {left}")))
            }
            Ok(verdict) => Ok(verdict.err().map(|left| left.to_string())),
            Err(panic) => {
                Ok(Some(format!("A completion check panicked: {}.", panic_message(&*panic))))
            }
        }
    }
}
